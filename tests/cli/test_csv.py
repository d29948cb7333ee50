"""CSV files as R, pandas and spreadsheets write them."""

import gzip
import json

from harness import ProgramTest
from test_glmm import BRIEF, COLUMNS, joined, trial_rows

ROWS = trial_rows()


class Csv(ProgramTest):
    def save(self, content):
        data = content.encode() if isinstance(content, str) else content
        (self.folder / "trial.csv").write_bytes(data)

    def fit(self, content, *options):
        self.save(content)
        process = self.start("glmm", "fit", "trial.csv", "--json", *COLUMNS, *BRIEF, *options)
        output, self.errors = process.communicate()
        self.assertEqual(process.returncode, 0, self.errors)
        return json.loads(output)

    def refused(self, message, content, *options):
        self.save(content)
        self.assert_refused(message, "glmm", "fit", "trial.csv", *COLUMNS, *options)

    def assert_clean(self, content, *options, rows=ROWS):
        clean = self.fit(joined(rows))["parameters"]
        self.assertEqual(self.fit(content, *options)["parameters"], clean)

    def test_a_gzipped_file_is_read_only_if_it_is_whole(self):
        packed = gzip.compress(joined(ROWS).encode())
        self.assert_clean(packed)
        self.refused("cannot unpack trial.csv: unexpected end of file", packed[:-4])
        self.refused("incorrect data check", packed[:-8] + bytes(4) + packed[-4:])

    def test_a_named_encoding_is_read(self):
        for name in ("windows-1252", "latin1", "UTF-16", "UTF-16BE"):
            with self.subTest(name):
                self.refused("with --encoding NAME", joined(ROWS).encode(name))
                self.assert_clean(joined(ROWS).encode(name), "--encoding", name)
        self.refused('--encoding: "runes" is unknown', joined(ROWS), "--encoding", "runes")
        cut = joined(ROWS).encode("utf-16") + b"1"
        self.refused("trial.csv:122: this is not UTF-16 text", cut, "--encoding", "UTF-16")

    def test_characters_and_lines_are_whole_across_blocks(self):
        text = joined([ROWS[0], *([*row[:4], "€" * 1000] for row in ROWS[1:])], newline="\r\n")
        self.assert_clean(text)
        self.assert_clean(text.encode("cp1252"), "--encoding", "cp1252")
        self.refused("trial.csv:122: this is not UTF-8", text.encode() + b"\xff")

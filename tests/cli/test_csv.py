"""CSV files as R, pandas and spreadsheets write them."""

import gzip
import json

from harness import ProgramTest
from test_glmm import BRIEF, COLUMNS, joined, trial_rows

ROWS = trial_rows()


def as_r_writes(rows, delimiter=",", row_names=False):
    """The header and text are quoted, and numbers are not. None is a missing value."""
    lines = [[f'"{name}"' for name in rows[0]]]
    for number, row in enumerate(rows[1:], 1):
        text = ["NA" if cell is None else f'"{cell}"' for cell in row[2:]]
        lines.append([f'"{number}"'] * row_names + row[:2] + text)
    return joined(lines, delimiter)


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

    def test_rs_tables_are_read_with_or_without_row_names(self):
        rows = [row[:4] for row in ROWS]
        for delimiter in ("\t", ",", ";", " ", "   "):
            for row_names in (False, True):
                with self.subTest(delimiter=delimiter, row_names=row_names):
                    self.assert_clean(as_r_writes(rows, delimiter, row_names))
                    self.assertEqual("the row's name" in self.errors, row_names)
        unquoted = [rows[0], *([str(i), *row] for i, row in enumerate(rows[1:]))]
        self.assert_clean(joined(unquoted, "\t"))
        self.refused(
            "10: the header has 4 cells, and this row has 1 after its name",
            joined([*unquoted[:9], ["8", "1"]]),
        )
        self.refused(
            'The columns are "Blood Level", "dose"',
            as_r_writes(rows, " ", True).replace("site", "place"),
        )

    def test_another_extra_cell_is_not_taken_for_a_row_name(self):
        header, *rows = (row[:4] for row in ROWS)
        self.assert_clean(joined([header]) + joined(rows, newline=",\n"))
        message = "2: the header has 4 cells, and this row has 5"
        self.refused(message, joined([header, *([*row, "remark"] for row in rows)]))
        self.refused(message, joined([header, *(row[0].split(".") + row[1:] for row in rows)]))
        numbered = [[str(i), *row[0].split("."), "7", *row[2:]] for i, row in enumerate(rows, 1)]
        self.refused(
            "2: the header has 5 cells, and this row has 6", joined([["id", *header], *numbered])
        )

    def test_composed_and_decomposed_accents_are_one_label(self):
        self.assert_clean(joined(ROWS[:60]) + joined(ROWS[60:]).replace("ü", "u\u0308"))
        report = self.fit(joined(ROWS).replace("ü", "u\u0308"))
        self.assertEqual(report["parameters"][6]["name"], "u[Zu\u0308rich 0]")
        text = (
            joined(ROWS)
            .replace("remark", "a\u0302ge")
            .replace(",\n", ",x\n", 9)
            .replace(",\n", ",y\n")
        )
        self.assertEqual(
            self.fit(text, "--predictors", "âge")["parameters"][4]["name"], "a\u0302ge[y]"
        )

    def test_a_no_break_space_is_a_space(self):
        self.assert_clean(joined(ROWS[:60]).replace(" ", "\u00a0") + joined(ROWS[60:]))

    def test_pandas_missing_value_is_missing(self):
        self.assert_clean(
            joined([*ROWS, ["150.5", "15", "<NA>", "a", ""], ["<NA>", "15", "x", "a", ""]])
        )
        self.assertIn("dropped 2 of 122 rows", self.errors)

    def test_na_is_a_label_where_it_is_quoted_as_r_quotes_text(self):
        def renamed(site, arm):
            new = {"Zürich 3": site, "a": arm}
            return [[new.get(cell, cell) for cell in row] for row in ROWS]

        gap = ["150.5", "15", None, "b", ""]
        report = self.fit(as_r_writes([*renamed("NA", "Na"), gap]))
        self.assertEqual((report["observations"], report["dropped_rows"]), (120, 1))
        self.assertEqual(report["parameters"][6]["name"], "u[NA]")
        other = self.fit(joined(renamed("NB", "Nb")))
        self.assertEqual(*([p["mean"] for p in r["parameters"]] for r in (report, other)))

        gaps = [["150.5", "15", "NA", "b", ""], ["NA", "15", "x", "b", ""]]
        self.assert_clean(joined([[f'"{cell}"' for cell in row] for row in ROWS + gaps]))
        self.assert_clean(joined(ROWS) + '150.5,15,"NA",b,\n')
        doses = [
            [row[0], f'"{row[1]}"', *row[2:]] for row in [*ROWS, ["150.5", "NA", "x", "b", ""]]
        ]
        self.assert_clean(joined(doses))

    def test_gross_outliers_are_named_by_line(self):
        def outliers(rows):
            return [text for text in self.fit(joined(rows))["warnings"] if "far from" in text]

        sums = [f"{sum(float(row[i]) for row in ROWS[1:]):.2f}" for i in (0, 1)]
        response, dose = outliers([*ROWS, [*sums, "Total", "a", ""]])
        self.assertIn(f'trial.csv:122: column "Blood Level": "{sums[0]}" is far', response)
        self.assertIn('trial.csv:122: column "dose"', dose)
        self.assertIn(f"bk: warning: {response}", self.errors)

        codes = [["-999", *row[1:]] if i in (4, 50, 99) else row for i, row in enumerate(ROWS)]
        self.assertRegex(outliers(codes)[0], "includes lines 5, 51, 100$")
        self.assertEqual(outliers(ROWS), [])
        # A long tail, and an indicator that is nearly always 0.
        skewed = [[f"{1.2**i:.3f}", str(int(i == 7)), *row[2:]] for i, row in enumerate(ROWS[1:])]
        self.assertEqual(outliers([ROWS[0], *skewed]), [])

    def test_a_response_of_counts_or_of_0_and_1_gets_a_note(self):
        for response, expected in [
            (lambda i: i % 2, ["is only 0 or 1"]),
            (lambda i: i % 7, ["looks like counts"]),
            (lambda i: i % 7 - 1, []),
            (lambda i: i % 7 / 2, []),
            (lambda i: i % 7 + 1500, []),
        ]:
            rows = [ROWS[0], *([str(response(i)), *row[1:]] for i, row in enumerate(ROWS[1:]))]
            notes = [note for note in self.fit(joined(rows))["notes"] if "Gaussian" in note]
            for note, text in zip(notes, expected, strict=True):
                self.assertIn(text, note)

    def test_an_empty_column_and_a_spreadsheets_error_are_named(self):
        self.refused('column "remark" has none', joined(ROWS), "--predictors", "remark")
        self.refused('"#DIV/0!" is not a number', joined([*ROWS, ["#DIV/0!", "15", "x", "a", ""]]))

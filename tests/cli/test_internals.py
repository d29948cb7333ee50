"""The listings of docs/internals.md are what the library prints for its example."""

import re
import subprocess
from pathlib import Path

from harness import BUILD, ProgramTest

PAGE = Path(__file__).parents[2] / "docs/internals.md"
LISTINGS = dict(re.findall(r"^```listing\n== (\w+)\n(.*?)^```", PAGE.read_text(), re.M | re.S))


class Internals(ProgramTest):
    def dumped(self, stage, **variables):
        """The first listing of a stage, which is that of the compiled function."""
        done = subprocess.run(
            [BUILD / "examples/internals"],
            env=self.environment | {"BK_DUMP": stage} | variables,
            capture_output=True,
            text=True,
            check=True,
        )
        self.assertEqual(done.stdout, "1.0\n")
        return done.stderr.split(f"== {stage}\n")[1]

    def assert_is_excerpt(self, excerpt, whole):
        position = 0
        for piece in excerpt.split("...\n"):
            self.assertIn(piece, whole[position:])
            position = whole.index(piece, position) + len(piece)

    def test_the_page_shows_every_stage(self):
        self.assertEqual(
            " ".join(LISTINGS), "trace inlining grouping kernel memory tiles llvm cuda"
        )

    def test_the_stages_up_to_tiles_are_shown_whole(self):
        for stage in ("trace", "inlining", "grouping", "kernel", "memory", "tiles"):
            with self.subTest(stage):
                self.assertEqual(LISTINGS[stage], self.dumped(stage, BK_NATIVE_CODE="false"))

    def test_llvm(self):
        if not (BUILD / "lib/libbk_llvm.so").exists():
            self.skipTest("the LLVM module is not built")
        # The width of a vector, and with it the numbers of the registers, follow the processor.
        shown, dumped = (
            re.sub(r"(?<=[<v])\d+", "N", text) for text in (LISTINGS["llvm"], self.dumped("llvm"))
        )
        self.assert_is_excerpt(shown, dumped)

    def test_cuda(self):
        if not (BUILD / "simulator").is_dir():
            self.skipTest("the CUDA simulator is not built")
        self.assert_is_excerpt(LISTINGS["cuda"], self.dumped("cuda", BK_BACKEND="cuda"))

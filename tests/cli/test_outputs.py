"""A command tries its output paths before the work, and replaces all of the files or none."""

import resource
from pathlib import Path

from harness import ProgramTest, npy_bytes

FIT = ("glmm", "fit", "--groups", "3")
# It has four outputs, of which the second is float64 and the first float32.
MODEL = Path(__file__).parents[1] / "model/samples/defaults_13.onnx"


def files_of_at_most(size):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


class Outputs(ProgramTest):
    def contents(self):
        return {path: path.is_file() and path.read_bytes() for path in self.folder.rglob("*")}

    def assert_nothing_changes(self, message, *arguments, **options):
        before = self.contents()
        self.assert_refused(message, *arguments, **options)
        self.assertEqual(self.contents(), before)

    def test_a_bad_path_is_refused_before_the_work(self):
        """The work of each would fail with another message."""
        commands = {
            "d_4.csv": (*FIT, "--backend", "abacus", "--out", "d.csv"),
            "fit.svg": (*FIT, "--backend", "abacus", "--plot", "fit.svg"),
            "r.png": ("radar", "--backend", "abacus", "--out", "r.png"),
            "m.svg": ("matrix", "--backend", "abacus", "--plot", "m.svg"),
            "c.npy": ("matrix", "absent.npy", "absent.npy", "--op", "add", "--out", "c.npy"),
            "s.npz": ("scatter", "stats", "absent.npy", "--out", "s.npz"),
            "s.png": ("scatter", "synthesize", "absent.npy", "--out", "s.png"),
            "r.xml": ("conform", "--backend", "abacus", "--junit", "r.xml"),
            "output_1.npy": ("model", "run", MODEL, "absent.npy", "--out", "."),
        }
        for name, command in commands.items():
            with self.subTest(name):
                (self.folder / name).mkdir()
                self.assert_nothing_changes(f"{name}: it is not a regular file", *command)

        (self.folder / "file").touch()
        command = ("model", "run", MODEL, "absent.npy", "--out", "file/new")
        self.assert_nothing_changes("cannot make the folder file/new: Not a directory", *command)

    def test_a_plot_that_fails_leaves_the_old_draws(self):
        (self.folder / "d_1.csv").write_text("old")
        command = (*FIT, "--chains=2", "--warmup=20", "--draws=4", "--out=d.csv", "--plot=fit.svg")
        process = self.start(*command, **files_of_at_most(2000))
        self.assertIn("cannot write fit.svg: File too large", process.communicate()[1])
        self.assertEqual(self.contents(), {self.folder / "d_1.csv": b"old"})

    def test_a_second_output_that_fails_leaves_the_old_first_and_no_new_folder(self):
        for name, code, size in (("x", b"f4", 4), ("wide", b"f8", 8), ("narrow", b"f2", 2)):
            header = npy_bytes([], (3,)).replace(b"f8", code)
            (self.folder / f"{name}.npy").write_bytes(header + bytes(3 * size))
        (self.folder / "output_0.npy").write_text("old")
        for folder in (".", "new/folder"):
            command = ("model", "run", MODEL, "x.npy", "wide.npy", "narrow.npy", "--out", folder)
            limit = files_of_at_most(128 + 3 * 4)
            self.assert_nothing_changes("output_1.npy: File too large", *command, **limit)

    def test_draws_never_replace_the_data(self):
        (self.folder / "d_2.csv").write_text("y,g\n1.5,a\n2,b\n4,b\n")
        command = ("glmm", "fit", "d_2.csv", "--response", "y", "--group", "g", "--out", "d.csv")
        self.assert_nothing_changes("would replace the data in d_2.csv", *command)

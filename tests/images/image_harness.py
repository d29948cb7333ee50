"""Judges a reader by the statistics of what it reads, which any wrong pixel changes."""

import shutil

import numpy as np
from harness import BUILD, ProgramTest

SHAPE = (37, 43)
QUICK = ("--scales=1", "--orientations=2", "--no-edge")
LUMINANCE = [0.2126, 0.7152, 0.0722]


def levels(top=255, shape=SHAPE, dtype=np.uint8):
    return np.random.default_rng(1).integers(0, top, shape, dtype, endpoint=True)


def noise(shape=SHAPE, dtype=np.float32):
    return np.random.default_rng(2).normal(3, 2, shape).astype(dtype)


class ImageTest(ProgramTest):
    def stats(self, *arguments):
        self.bk("scatter", "stats", *arguments, *QUICK, "--out=stats.npz")
        with np.load(self.folder / "stats.npz") as archive:
            return dict(archive)

    def assert_reads(self, name, expected, *options, shared=()):
        """`shared` are options for the expected pixels too."""
        np.save(self.folder / "expected.npy", np.asarray(expected, np.float64))
        found, wanted = self.stats(name, *options, *shared), self.stats("expected.npy", *shared)
        for member, values in wanted.items():
            np.testing.assert_allclose(found[member], values, 1e-9, err_msg=name, strict=True)

    def assert_unreadable(self, name, cause, *options):
        self.assert_refused(cause, "scatter", "stats", name, *options)

    def rewritten(self, name, change):
        """The name of a copy whose bytes have gone through `change`."""
        (self.folder / f"new {name}").write_bytes(change((self.folder / name).read_bytes()))
        return f"new {name}"

    def synthesize(self, name, out):
        self.bk("scatter", "synthesize", name, "--levels=1", "--iterations=2", f"--out={out}")
        return self.folder / out

    def hide_modules(self):
        """The program finds them beside libbk, so it is given a libbk that stands alone."""
        shutil.copy(BUILD / "lib/libbk.so.0", self.folder)
        self.environment |= {"LD_LIBRARY_PATH": str(self.folder), "BK_BACKEND": "reference"}

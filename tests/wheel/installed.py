"""The installed wheel at work. It needs only NumPy, so that it can run in a bare system."""

import ctypes
import json
import os
import re
import subprocess
import sys
import tempfile
import unittest
from importlib.metadata import distribution
from pathlib import Path

import numpy as np

import bktensor as bk

PACKAGE = Path(bk.__file__).parent
LAYER = Path(__file__).parents[1] / "model/samples/layer"


def program(*arguments):
    return subprocess.check_output([Path(sys.executable).with_name("bk"), *arguments], text=True)


class Jobs(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def test_the_radar_job_runs_in_native_code(self):
        self.assertIn("launches on native code: 1", program("radar", "--explain"))
        sources = [(3, 4, 0.5), (20, 9, 2)]
        options = [f"--source={y},{x},{phase}" for y, x, phase in sources]
        program("radar", "--size=40x30", "--time=0.7", "--out", self.folder / "a.npy", *options)
        row, column = np.ogrid[:30, :40]
        expected = sum(
            np.cos(2 * np.pi * (np.hypot(row - y, column - x) + 0.7) + 0.7 * phase)
            for y, x, phase in sources
        )
        np.testing.assert_allclose(np.load(self.folder / "a.npy"), expected, atol=1e-12)

    def test_it_draws_pictures(self):
        program("radar", "--size=32x32", "--out", self.folder / "field.gif")
        self.assertTrue((self.folder / "field.gif").read_bytes().startswith(b"GIF8"))
        # This one has labels, and so needs the font.
        program("radar", "image", "--size=32", "--out", self.folder / "scene.png")
        self.assertTrue((self.folder / "scene.png").read_bytes().startswith(b"\x89PNG"))

    def test_a_balanced_mixed_model_has_the_estimates_of_its_analysis_of_variance(self):
        random = np.random.default_rng(1)
        y = 5 + 2 * random.normal(size=(12, 1)) + random.normal(size=(12, 6))
        rows = [f"{value},g{group}" for (group, _), value in np.ndenumerate(y)]
        (self.folder / "a.csv").write_text("\n".join(["y,g", *rows]))
        options = ["--formula=y ~ 1 + (1 | g)", "--method=reml", "--json"]
        fit = json.loads(program("glmm", "fit", self.folder / "a.csv", *options))
        within = y.var(axis=1, ddof=1).mean()
        between = y.mean(axis=1).var(ddof=1) - within / 6
        found = [row["estimate"] for row in fit["parameters"] + fit["variance_components"]]
        np.testing.assert_allclose(found, [y.mean(), between**0.5, within**0.5], 1e-4)

    def test_an_onnx_model_gives_its_recorded_outputs(self):
        self.assertIn("1 passed, 0 failed, 0 skipped", program("model", "test", LAYER))

    def test_the_program_keeps_its_exit_status(self):
        with self.assertRaises(subprocess.CalledProcessError):
            program("model", "info", self.folder / "absent.onnx")

    def test_blas_lapack_and_fftw(self):
        a = np.random.default_rng(1).normal(size=(300, 300))
        x = bk.asarray(a)
        np.testing.assert_allclose(x @ x, a @ a, atol=1e-11)
        np.testing.assert_allclose(bk.linalg.svdvals(x), np.linalg.svdvals(a), atol=1e-11)
        np.testing.assert_allclose(bk.fft.rfftn(x), np.fft.rfftn(a), atol=1e-10)


class Contents(unittest.TestCase):
    def test_each_module_loads(self):
        for name in ("llvm", "matio", "fits", "jpeg", "tiff"):
            ctypes.CDLL(PACKAGE / f"lib/libbk_{name}.so", os.RTLD_NOW)

    def test_the_notices_start_with_fftw_and_each_has_its_text(self):
        wheel = distribution("bktensor")
        self.assertRegex(wheel.metadata["License-Expression"], "^GPL-2.0-or-later AND .*MIT")
        for name in wheel.metadata.get_all("License-File"):
            self.assertGreater(len(wheel.read_text(f"licenses/{name}")), 500, name)
        notice = wheel.read_text("licenses/NOTICE.txt")
        rows = re.findall(r"^(\S+) \S+ \((?:Debian|PyPI)\): (.+)", notice, re.M)
        self.assertEqual(rows[0], ("fftw3", "GPL-2.0-or-later"))
        for name, licence in rows:
            self.assertIsNotNone(wheel.read_text(f"licenses/bundled/{name}.txt"), name)
            for term in licence.split(" AND "):
                self.assertIn(term, wheel.metadata["License-Expression"])


if __name__ == "__main__":
    unittest.main()

"""Runs the bk program in a folder of its own."""

import array
import ast
import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ["BK_BUILD_DIR"])
BK = BUILD / "bin/bk"
SAMPLES = Path(__file__).parents[1] / "io/samples"
DATA = Path(os.environ["BK_TEST_DATA"]) if os.environ.get("BK_TEST_DATA") else None
SANITIZED = os.environ.get("BK_SANITIZED") == "ON"


def npy_bytes(values, shape):
    header = repr({"descr": "<f8", "fortran_order": False, "shape": shape}).ljust(117) + "\n"
    return b"\x93NUMPY\1\0v\0" + header.encode() + array.array("d", values).tobytes()


def complex_npy_bytes(values, shape, descr="<c8", fortran_order=False):
    """`values` are in the order of the file."""
    header = repr({"descr": descr, "fortran_order": fortran_order, "shape": shape})
    parts = array.array(
        "f" if descr == "<c8" else "d", (x for z in values for x in (z.real, z.imag))
    )
    return b"\x93NUMPY\1\0v\0" + (header.ljust(117) + "\n").encode() + parts.tobytes()


class ProgramTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith("BK_")}
        self.environment["BK_CACHE_DIR"] = os.environ["BK_CACHE_DIR"]
        self.environment["BK_VERIFY_KERNELS"] = "1"
        self.environment["XDG_CONFIG_HOME"] = folder.name

    def start(self, *arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        return subprocess.Popen([BK, *arguments], cwd=self.folder, env=self.environment, **options)

    def bk(self, *arguments):
        process = self.start(*arguments)
        output, errors = process.communicate()
        self.assertEqual((process.returncode, errors), (0, ""))
        return output

    def json(self, *arguments):
        return json.loads(self.bk(*arguments, "--json"))

    def assert_refused(self, text, *arguments, **options):
        process = self.start(*arguments, **options)
        _, errors = process.communicate()
        self.assertIn(process.returncode, (1, 2), errors)
        self.assertEqual(len(errors.splitlines()), 1, errors)
        self.assertIn(text, errors)

    def read_npy(self, name):
        """The header, and the elements with complex ones as pairs."""
        data = (self.folder / name).read_bytes()
        start = 10 + int.from_bytes(data[8:10], "little")
        header = ast.literal_eval(data[10:start].decode())
        code = {"<f4": "f", "<f8": "d", "<c16": "d"}[header["descr"]]
        return header, list(array.array(code, data[start:]))

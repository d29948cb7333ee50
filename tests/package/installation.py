"""The package, installed in a folder of its own and then moved."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(__file__).parents[2]


def run(*command, **variables):
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("BK_", "GIT_"))}
    environment["BK_CACHE_DIR"] = os.environ["BK_CACHE_DIR"]
    done = subprocess.run(command, env=environment | variables, capture_output=True, text=True)
    if done.returncode != 0:
        raise AssertionError(f"{command} failed:\n{done.stdout[-4000:]}{done.stderr[-4000:]}")
    return done.stdout


class Installed(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.folder = Path(folder.name)
        run("cmake", "--install", os.environ["BK_BUILD_DIR"], "--prefix", cls.folder / "installed")
        cls.prefix = (cls.folder / "installed").rename(cls.folder / "moved here")

"""Times FOSCAT's scripts on bktensor beside torch, and writes its part of the manual."""

import contextlib
import os
import subprocess
import sys
import tempfile

import numpy as np

from contests import Contest, run_contests
from timing import BENCH, Outcome, Way


def in_a_process(*arguments: str) -> Way:
    """With an empty cache of code."""

    def run(_: int) -> Outcome:
        with tempfile.TemporaryDirectory() as empty:
            command = [sys.executable, "-W", "ignore", str(BENCH / "foscat_job.py"), *arguments]
            environment = os.environ | {"BK_CACHE_DIR": empty}
            subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)
        with np.load("outcome.npz") as outcome:
            return Outcome(float(outcome["seconds"]), outcome["result"])

    return run


def beside_torch(job: str, domain: str, side: int, target: float) -> Contest:
    def start() -> tuple[Way, Way]:
        arguments = job, domain, str(side)
        return in_a_process("bktensor", *arguments), in_a_process("torch", *arguments)

    tolerance = {"step": 1e-4, "synthesis": 0.05, "levels": 1e-8}[job]
    return Contest(f"{job}_{domain}_{side}", "torch", target, start, tolerance)


CONTESTS = [
    beside_torch("step", "image", 256, 12),
    beside_torch("step", "sphere", 64, 12),
    beside_torch("synthesis", "image", 256, 4),
    beside_torch("synthesis", "sphere", 32, 4),
    beside_torch("levels", "image", 256, 4),
]

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        run_contests("foscat", __doc__, CONTESTS)

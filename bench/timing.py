"""The ways to run a job once and time it. They work in the current folder."""

import json
import os
import statistics
import subprocess
import tempfile
import time
import timeit
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from peers import Array, Job

BENCH = Path(__file__).resolve().parent
PROGRAMS = BENCH.parent / "build/bin"
SECONDS_A_REPEAT = 0.1


@dataclass(frozen=True)
class Outcome:
    seconds: float
    result: Array
    """One vector of all the numbers, or None from a loop that only moves memory."""


Way = Callable[[int], Outcome]
"""It takes the number of the round, from 1."""


def in_turns(
    ours: Way, theirs: Way, rounds: int, tolerance: float
) -> tuple[list[float], list[float]]:
    """Each side's times. The results must agree to this share of the peer's largest element."""
    own_times, other_times = [], []
    for number in range(rounds):
        own, other = ours(number), theirs(number)
        allowed = tolerance * abs(other.result).max()
        np.testing.assert_allclose(own.result, other.result, 0, allowed)
        own_times.append(own.seconds)
        other_times.append(other.seconds)
    return own_times, other_times


def bk(*arguments: str) -> Any:  # noqa: ANN401
    command = [str(PROGRAMS / "bk"), *arguments, "--backend=cpu", "--json"]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def in_cpp(name: str) -> Way:
    """Each gets a process, so that no plan or cache is shared. Of variants, the fastest counts."""
    options = [f"filter=^{name}/", "format=json", f"min_time={SECONDS_A_REPEAT}", "repetitions=3"]
    command = [str(PROGRAMS / "bk_bench"), *(f"--benchmark_{option}" for option in options)]

    def run(_: int) -> Outcome:
        result = Path("result.npy")
        result.unlink(missing_ok=True)
        runs = json.loads(subprocess.check_output(command))["benchmarks"]
        seconds = min(r["real_time"] for r in runs if r.get("aggregate_name") == "median") / 1e9
        return Outcome(seconds, None if name.endswith("/bandwidth") else np.load(result))

    return run


def in_python(job: Job, results_a_call: int = 1) -> Way:
    def run(_: int) -> Outcome:
        parts = job()
        result = np.concatenate(
            [np.ravel(np.asarray(x)) for x in (parts if isinstance(parts, tuple) else [parts])]
        )
        timer = timeit.Timer(job)
        calls = 1
        while (seconds := timer.timeit(calls)) < SECONDS_A_REPEAT / 2:
            calls *= 2
        calls = max(1, round(calls * SECONDS_A_REPEAT / seconds))
        median = statistics.median(timer.repeat(3, calls)) / calls
        time.sleep(0.1)  # The peer's threads spin for a while before they sleep.
        return Outcome(median / results_a_call, result)

    return run


def from_cold(command: Sequence[str]) -> Way:
    """A whole process with empty caches of code, which writes frame.npy."""

    def run(_: int) -> Outcome:
        Path("frame.npy").unlink(missing_ok=True)
        with tempfile.TemporaryDirectory() as empty:
            variables = {
                "BK_CACHE_DIR": empty,
                "TORCHINDUCTOR_CACHE_DIR": empty,
                "PYTHONPATH": str(BENCH),
            }
            start = time.perf_counter()
            subprocess.run(command, env=os.environ | variables, capture_output=True, check=True)
            return Outcome(time.perf_counter() - start, np.load("frame.npy").ravel())

    return run


def peak_megabytes(*program: str) -> float:
    # A child's peak counts the memory that it was forked with, so a small program starts it.
    command = ["time", "--format=%M", "env", "BK_BACKEND=cpu", *program]
    return int(subprocess.run(command, capture_output=True, check=True).stderr) * 1024 / 1e6

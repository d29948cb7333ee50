"""Times each job in bktensor and in its peers, in alternating rounds, and prints the ratios."""

import argparse
import fnmatch
import json
import os
import statistics
import subprocess
import time
import timeit
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import table
from peers import Job, arrays, radar

PROGRAMS = Path(__file__).parents[1] / "build/bin"
SECONDS_A_ROUND = 0.3


@dataclass(frozen=True)
class Comparison:
    job: str
    peer: str
    target: float | None
    """The least that the peer's time over ours should be."""
    make: Callable[[], Job] | None = None
    """Absent for a peer that is called from C++."""


COMPARISONS = [
    Comparison("radar_f64", "Numba parallel", 5, partial(radar.with_numba, 200, 5)),
    Comparison("radar_f64", "torch.compile", 1, partial(radar.with_torch, 200, 5, "f8")),
    Comparison("radar_f32", "torch.compile", None, partial(radar.with_torch, 200, 5, "f4")),
    Comparison("radar_large", "torch.compile", None, partial(radar.with_torch, 2048, 64, "f8")),
    Comparison("double_8", "NumPy", 4, partial(arrays.double, 8)),
    Comparison("add_128", "NumPy", None, partial(arrays.add, 128)),
    Comparison("add_4096", "NumPy", 1.3, partial(arrays.add, 4096)),
    Comparison("sgemm_2048", "OpenBLAS", 0.9),
    Comparison("dgemm_2048", "OpenBLAS", 0.9),
    Comparison("fft_4096", "FFTW", None),
    Comparison("fft_512x512", "FFTW", 0.9),
    Comparison("fft_1048576", "FFTW", 0.9),
    Comparison("sparse_stencil", "torch", 1, partial(arrays.sparse_product, True)),
    Comparison("sparse_random", "torch", 1, partial(arrays.sparse_product, False)),
    Comparison("conv2d_few", "torch", 1, partial(arrays.convolution, 256, 5, 4, 8)),
    Comparison("conv2d_many", "torch", None, partial(arrays.convolution, 56, 3, 64, 64)),
]


def time_in_cpp(name: str) -> float:
    """Each gets a process of its own, so that no plan or cache is shared."""
    options = [f"filter=^{name}/", "format=json", f"min_time={SECONDS_A_ROUND}", "repetitions=3"]
    command = [str(PROGRAMS / "bk_bench"), *(f"--benchmark_{option}" for option in options)]
    runs = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["benchmarks"]
    return float(next(r["real_time"] for r in runs if r.get("aggregate_name") == "median")) / 1e9


def time_in_python(job: Job) -> float:
    timer = timeit.Timer(job)
    calls, seconds = timer.autorange()
    calls = max(1, round(calls * SECONDS_A_ROUND / seconds))
    median = statistics.median(timer.repeat(3, calls)) / calls
    time.sleep(0.1)  # The peer's threads spin for a while before they sleep.
    return median


def compare(comparison: Comparison, rounds: int) -> str:
    job = comparison.make() if comparison.make else None
    ours, theirs = [], []
    for _ in range(rounds):
        ours.append(time_in_cpp(f"{comparison.job}/bktensor"))
        theirs.append(
            time_in_python(job) if job else time_in_cpp(f"{comparison.job}/{comparison.peer}")
        )
    return table.row(comparison.job, ours, comparison.peer, theirs, comparison.target)


def peak_megabytes_of_large_radar() -> float:
    # A child's peak counts the memory that it was forked with, so a small program starts it.
    job = [str(PROGRAMS / "bk"), "radar", "--size=2048", "--array=64", "--frames=3"]
    done = subprocess.run(["time", "--format=%M", *job], capture_output=True, check=True)
    return int(done.stderr) * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="?", default="*", help="a pattern, such as 'radar*'")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", "Sparse")

    print(f"{len(os.sched_getaffinity(0))} cores. {table.HEADER}")
    for comparison in COMPARISONS:
        if fnmatch.fnmatch(comparison.job, arguments.jobs):
            print(compare(comparison, arguments.rounds), flush=True)
    if fnmatch.fnmatch("radar_large", arguments.jobs):
        print(
            f"\nradar_large peaks at {peak_megabytes_of_large_radar():.0f} MB. Target: under 150."
        )


if __name__ == "__main__":
    main()

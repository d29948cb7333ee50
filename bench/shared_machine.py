"""Times the default threads beside one thread, on a machine that has other work."""

import argparse
import contextlib
import fnmatch
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

import table
from manual import echoed, rewrite, rounds_on_machine
from timing import PROGRAMS


@dataclass(frozen=True)
class Job:
    name: str
    command: list[str]
    timed: list[str]
    endless: list[str]
    """Further arguments, with which it runs for about a second, or until it is stopped."""
    seconds: Callable[[str], float]
    """From what it prints."""


def library_job(name: str, kind: str, operands: dict[str, np.ndarray]) -> Job:
    os.mkdir(name)
    np.savez(f"{name}/operands.npz", allow_pickle=False, **operands)
    options = [f"filter=^{kind}/bktensor", "format=json"]
    return Job(
        name,
        [str(PROGRAMS / "bk_bench"), *(f"--benchmark_{option}" for option in options)],
        ["--benchmark_min_time=0.7"],
        ["--benchmark_min_time=1000"],
        lambda output: float(json.loads(output)["benchmarks"][0]["real_time"]) / 1e9,
    )


def sampler_job(name: str, groups: int, chains: int, warmup: int, draws: int) -> Job:
    os.mkdir(name)
    random = np.random.default_rng(1)
    group, x = np.arange(12 * groups) // 12, random.standard_normal(12 * groups)
    y = 0.8 * x + random.standard_normal(groups)[group] + random.standard_normal(len(x)) / 3
    rows = np.stack([y, x, group], 1)
    np.savetxt(f"{name}/data.csv", rows, "%.8g", ",", header="y,x,g", comments="")
    model = ["data.csv", "--response=y", "--predictors=x", "--group=g", "--json"]
    return Job(
        name,
        [str(PROGRAMS / "bk"), "glmm", "fit", *model, f"--chains={chains}"],
        [f"--warmup={warmup}", f"--draws={draws}"],
        ["--warmup=2000000000"],
        lambda output: float(json.loads(output)["seconds"]),
    )


def make_jobs() -> list[Job]:
    """Each has a folder of its name, with its input."""
    normal = np.random.default_rng(1).standard_normal
    square, grid = normal((256, 256), np.float32), normal((512, 512), np.float32)
    os.mkdir("radar")
    return [
        Job(
            "radar",
            [str(PROGRAMS / "bk"), "radar", "--json"],
            ["--frames=2500"],
            ["--frames=100000000"],
            lambda output: 1 / float(json.loads(output)["frames_per_second"]),
        ),
        library_job("stencil_512", "stencil", {"a": grid}),
        library_job("gemm_f32_256", "gemm", {"a": square, "b": square}),
        library_job("fft_256x256", "fft", {"a": square.astype("c8")}),
        sampler_job("nuts_4_chains", 32, 4, 1000, 5000),
        sampler_job("nuts_1_chain", 4096, 1, 100, 50),
    ]


def environment(threads: int) -> dict[str, str]:
    """0 is the default."""
    plain = {k: v for k, v in os.environ.items() if not k.startswith(("OMP_", "GOMP_"))}
    return plain | {"BK_BACKEND": "cpu", "BK_THREADS": str(threads)}


@contextlib.contextmanager
def beside(situation: str, job: Job, threads: int) -> Iterator[None]:
    if situation == "idle":
        yield
        return
    busy = [sys.executable, "-c", "while True: pass"]
    command = busy if situation == "busy" else [*job.command, *job.endless]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        command, cwd=job.name, env=environment(threads), stdout=quiet, stderr=quiet
    ) as other:
        try:
            time.sleep(0.3)
            yield
            if other.poll() is not None:
                raise SystemExit(f"{job.name}: the other process ended early")
        finally:
            other.kill()


def measure(job: Job, situation: str, threads: int) -> float:
    with beside(situation, job, threads):
        done = subprocess.run(
            [*job.command, *job.timed],
            cwd=job.name,
            env=environment(threads),
            capture_output=True,
            check=True,
        )
    return job.seconds(done.stdout.decode())


def lines(patterns: list[str], rounds: int) -> Iterator[table.Line]:
    yield f"{rounds_on_machine(rounds)}.\n"
    yield table.HEADER
    for job in make_jobs():
        for situation, target in [("idle", None), ("busy", 0.9), ("twice", 0.9)]:
            row = table.Row(f"{job.name}_{situation}", [], "one thread", [], target)
            if not any(fnmatch.fnmatch(row.job, pattern) for pattern in patterns):
                continue
            for _ in range(rounds):
                row.ours.append(measure(job, situation, 0))
                row.theirs.append(measure(job, situation, 1))
            yield row.line()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help="patterns. With none, it rewrites the manual")
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        found = list(echoed(lines(arguments.rows or ["*"], arguments.rounds)))
    if not arguments.rows:
        rewrite("shared machine", found)


if __name__ == "__main__":
    main()

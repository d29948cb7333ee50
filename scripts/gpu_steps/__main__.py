"""Builds the reference and cuda backends, then tests and times cuda on a GPU."""

import argparse
import os
import shlex
import signal
import sys
from pathlib import Path

from .build import FOLDER, ROOT
from .record import record
from .running import Options, interrupted, run_steps
from .steps import LIMIT, STEPS

NAMES = [step.name for step in STEPS]
PAGE = ROOT / "docs/cuda.md"
SIMULATOR = ROOT / "build/simulator"
MOST_JOBS = 16


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "scripts/test-gpu",
        description=__doc__,
        epilog="--prepare, alone and on Debian 12, puts the dependencies other than CUDA, and the "
        "tests' expected values, in .gpu-dependencies/, to take to a machine with no network.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("steps", nargs="*", metavar="STEP", help=f"any of {', '.join(NAMES)}; by default all")
    add("--results", type=Path, metavar="FOLDER", help="default: build/gpu/results")
    add("--limit", type=positive, metavar="SECONDS", help=f"for the whole run; default: {LIMIT}")
    add("--jobs", type=positive, metavar="N", help=f"default: the cores, up to {MOST_JOBS}")
    add("--rehearse", action="store_true", help="on the simulator, which scripts/test builds")
    add("--record", type=Path, nargs="+", metavar="FOLDER", help="write results into docs/cuda.md")
    return parser


def options_of(arguments: argparse.Namespace) -> Options:
    repeat = ["scripts/test-gpu"]
    # A sample on a card would be recorded as the whole.
    environment = {"BK_CACHE_DIR": str(FOLDER / "code"), "BK_TEST_SAMPLE": "1"}
    if arguments.rehearse:
        sample = os.environ.get("BK_TEST_SAMPLE")
        environment |= {"LD_LIBRARY_PATH": str(SIMULATOR), "BK_TEST_SAMPLE": sample or "16"}
        repeat = [*([f"BK_TEST_SAMPLE={sample}"] if sample else []), *repeat, "--rehearse"]
    for name in ("results", "limit", "jobs"):
        if value := getattr(arguments, name):
            repeat += [f"--{name}", str(value)]
    return Options(
        results=arguments.results or FOLDER / ("rehearsal" if arguments.rehearse else "results"),
        limit=arguments.limit or (7200 if arguments.rehearse else LIMIT),
        jobs=arguments.jobs or min(len(os.sched_getaffinity(0)), MOST_JOBS),
        rehearsal=arguments.rehearse,
        environment=environment,
        repeat=shlex.join(repeat),
    )


def main() -> int:
    parser = make_parser()
    arguments = parser.parse_intermixed_args()
    if unknown := [name for name in arguments.steps if name not in NAMES]:
        parser.error(f"there is no step {unknown[0]}. The steps are {', '.join(NAMES)}")
    if arguments.record:
        record(arguments.record, NAMES, PAGE)
        print(f"Wrote the figures into {PAGE}. See that the text around them agrees.")
        return 0
    if arguments.rehearse:
        if not (SIMULATOR / "libbk_cuda_simulator.so").exists():
            raise ValueError("the simulator is not built: run scripts/test")
        print("A rehearsal on the simulator. Its times say nothing about a GPU.", flush=True)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: interrupted.set())
    chosen = [step for step in STEPS if step.name in (arguments.steps or NAMES)]
    return run_steps(chosen, options_of(arguments))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (OSError, ValueError) as error:
        sys.exit(f"scripts/test-gpu: {error}")

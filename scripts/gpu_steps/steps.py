"""The steps, the most telling first."""

import importlib.util
import json
import os
import re
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .build import BK, BUILD, EXPECTED, FOLDER, ROOT, build
from .results import COULD_NOT_RUN, FAILED, NOT_RUN, PASSED, UNFINISHED
from .running import Command, Context, Ending, Step
from .sharing import run_tests, tally

TESTS = BUILD / "bin/bk_tests"
WORKLOAD_TESTS = "Workloads.*cuda*:Glmm.*cuda*:Scatter*cuda*:Models.*cuda*"
# One asks for all of the card's memory, which would starve a process beside it.
LONE_TESTS = "CudaDevice.*"
Report = dict[str, Any]


def size(context: Context, on_card: int, in_rehearsal: int) -> int:
    return in_rehearsal if context.options.rehearsal else on_card


def cuda_tests(context: Context, title: str, pattern: str, alone: bool = False) -> None:
    one_in = int(context.options.environment["BK_TEST_SAMPLE"])
    run_tests(context, title, TESTS, pattern, 1 if alone else context.options.jobs, one_in)


def job(
    context: Context, name: str, judge: Callable[[Report], tuple[bool, str]], *words: object
) -> None:
    """Runs the bk program. `judge` says whether its report is good, and gives the figures."""
    ending = context.run([BK, *map(str, words), "--backend", "cuda", "--json"])
    if ending.state != PASSED:
        context.conclude(name, ending)
        return
    # Warnings may stand around the report.
    text = "\n".join(ending.output)
    good, figures = judge(json.JSONDecoder().raw_decode(text, text.index("{"))[0])
    context.check(name, PASSED if good else FAILED, figures)


def judge_field(report: Report) -> tuple[bool, str]:
    bounds = {"float64": 1e-11, "float32": 1e-3}
    ways = [way for way in report["ways"] if way["backend"].startswith("cuda")]
    # JSON has null for a NaN.
    errors = [
        float("nan" if way["largest_error"] is None else way["largest_error"]) for way in ways
    ]
    pairs = list(zip(ways, errors, strict=True))
    return bool(ways) and all(error < bounds[way["precision"]] for way, error in pairs), "; ".join(
        f"{way['way']} {way['precision']} in {way['seconds'] * 1e6:.0f} us, error {error:.1e}"
        for way, error in pairs
    )


def radar(context: Context) -> None:
    if not build(context):
        return
    side, frames = size(context, 200, 40), size(context, 10000, 2)
    job(context, f"a frame of {side} x {side}", judge_field, "radar", "--compare", "--size", side)
    job(
        context,
        f"{frames} frames",
        lambda report: (report["frames"] == frames, f"{report['frames_per_second']:.0f} a second"),
        *("radar", "--size", side, "--frames", frames),
    )


def conformance(context: Context) -> None:
    if not build(context, "bk_tests", "bk_random_programs"):
        return
    if not EXPECTED.exists():
        reason = "there is no SciPy, and no values that are current: run scripts/test-gpu --prepare"
        context.check("agreement with NumPy", COULD_NOT_RUN, reason)
    cuda_tests(context, "conformance, by op", "Conformance.*cuda*")
    cuda_tests(context, "transfers and memory", LONE_TESTS, alone=True)
    others = f"*cuda*:*Cuda*-Conformance.*:*Huge*:{LONE_TESTS}:{WORKLOAD_TESTS}"
    cuda_tests(context, "other tests", others)
    count = size(context, 20, 1)

    def programs(first: int) -> None:
        ending = context.run([BUILD / "bin/bk_random_programs", "cuda", str(first), str(count)])
        context.conclude(f"random programs {first} to {first + count - 1}", ending)

    context.at_once(programs, range(0, size(context, 8, 2) * count, count))


def workloads(context: Context) -> None:
    if not build(context, "bk_tests"):
        return
    cuda_tests(context, "the workloads' tests", WORKLOAD_TESTS)
    context.conclude("matrix jobs", context.run([BK, "matrix", "--backend", "cuda"]))
    draws = size(context, 200, 4)
    job(
        context,
        f"a chain of {draws} + {draws} transitions",
        lambda report: (report["draws"] == draws, f"{report['seconds']:.2f} s"),
        *("glmm", "fit", "--chains", 1, "--warmup", draws, "--draws", draws),
    )
    side, iterations, image = size(context, 128, 16), size(context, 50, 2), FOLDER / "field.npy"
    ending = context.run([BK, "radar", "--backend=reference", f"--size={side}", "--out", image])
    name = f"{iterations} iterations of synthesis at {side} x {side}"
    if ending.state != PASSED:
        context.conclude(name, ending)
        return
    job(
        context,
        name,
        lambda report: (
            report["loss"] < report["noise_loss"],
            f"{report['seconds']:.2f} s, loss {report['noise_loss']:.3g} to {report['loss']:.3g}",
        ),
        *("scatter", "synthesize", image, "--levels", 1, "--iterations", iterations),
        *("--out", FOLDER / "synthesis.npy"),
    )


def time_jobs(context: Context, command: Command) -> None:
    def read(line: str) -> None:
        print(line, flush=True)
        if line.startswith("|"):
            context.add_row(line)

    context.conclude("timings", context.run(command, read))
    rows = [[cell.strip() for cell in row.split("|")[1:-1]] for row in context.findings.table]
    judged = {f"{row[0]} beside {row[2]}": row[5] for row in rows[2:] if row[5]}
    missed = [name for name, verdict in judged.items() if verdict.endswith("MISSED")]
    if context.options.rehearsal:
        context.check("targets", NOT_RUN, "the simulator's times mean nothing")
    elif missed:
        context.check("targets", FAILED, f"missed: {', '.join(missed)}")
    elif "radar_large beside torch.compile" not in judged:
        context.check("targets", COULD_NOT_RUN, "radar_large was not timed beside torch.compile")
    else:
        context.check("targets", PASSED, f"{len(judged)} met")


def speed(context: Context) -> None:
    if not build(context, "bk_bench_gpu"):
        return
    small = ["--side=128", "--rounds=1", "--peer-device=cpu"] if context.options.rehearsal else []
    program = BUILD / "bin/bk_bench_gpu"
    time_jobs(context, [sys.executable, "-B", ROOT / "bench/compare_gpu.py", program, *small])


DID_NOT_ATTACH = re.compile(
    "Device not supported|before first instrumented API call|No attachable process"
    "|Unable to find injection library|Failed to initialize"
)


def judge_sanitizer(context: Context, name: str, ending: Ending) -> None:
    own = [line.strip("= ") for line in ending.output if line.startswith("=========")]
    refusal = next(filter(DID_NOT_ATTACH.search, own), "")
    summary = next((line for line in own if "SUMMARY: " in line), "")
    if refusal or (ending.state == PASSED and not summary):
        context.check(name, COULD_NOT_RUN, refusal or "compute-sanitizer gave no summary")
    elif ending.state == PASSED and "SUMMARY: 0 " not in summary:
        context.conclude(name, Ending(FAILED, "", ending.line, ending.output), summary)
    else:
        context.conclude(name, ending, summary)


def sanitizer(context: Context) -> None:
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "bin")
    program = shutil.which("compute-sanitizer") or shutil.which("compute-sanitizer", path=toolkit)
    if program is None:
        context.check("compute-sanitizer", COULD_NOT_RUN, f"it is not on the PATH or in {toolkit}")
        return
    if not build(context, "bk_tests"):
        return
    conform: Command = [BK, "conform", "--backend", "cuda", "--filter"]
    large: Command = [TESTS, "--gtest_filter=CudaLargeWork.*"]
    runs: dict[str, Command] = {
        "memcheck of conformance": [*conform, "[!b]*/float32/odd"],
        "memcheck of large work": large,
        "racecheck of conformance": [*conform, "[cs][ou][rm]*/float32/prime"],
        "racecheck of large work": large,
        "synccheck of large work": large,
    }

    def run(name: str) -> None:
        options = ["--tool", name.split()[0], "--error-exitcode", "1", "--report-api-errors", "no"]
        judge_sanitizer(context, name, context.run([program, *options, *runs[name]]))

    context.at_once(run, runs)


def run_pytest(context: Context, title: str, command: Command) -> None:
    states: list[str] = []

    def read(line: str) -> None:
        if mark := re.search(r"::(\S+) (PASSED|FAILED|ERROR|SKIPPED)", line):
            states.append({"PASSED": PASSED, "SKIPPED": NOT_RUN}.get(mark[2], FAILED))
            if states[-1] == FAILED:
                context.check(mark[1], FAILED)
            context.check(title, UNFINISHED, tally(states), quiet=True)

    ending = context.run(command, read)
    if ending.state == PASSED and set(states) != {PASSED}:
        reasons = {line.split(": ", 1)[-1] for line in ending.output if line.startswith("SKIPPED")}
        context.check(title, NOT_RUN, "; ".join([tally(states), *sorted(reasons)]))
    else:
        context.conclude(title, ending, tally(states))


def python(context: Context) -> None:
    lacking = [
        name for name in ("nanobind", "numpy", "pytest") if not importlib.util.find_spec(name)
    ]
    if lacking:
        context.check("Python", COULD_NOT_RUN, f"it lacks {', '.join(lacking)}")
        return
    if not build(context, "bk_python"):
        return
    path = os.pathsep.join(filter(None, [str(BUILD / "python"), os.environ.get("PYTHONPATH")]))
    settings = [f"PYTHONPATH={path}", "BK_BACKEND=cuda", "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1"]
    interpreter = ["env", *settings, sys.executable, "-B", "-u"]
    code = "import bktensor as bk; assert int(bk.sum(bk.arange(5))) == 10"
    context.conclude("the package", context.run([*interpreter, "-c", code]))
    pytest = ["-m", "pytest", "-v", "-rfEs", "--tb=short", "--noconftest", "-p", "no:cacheprovider"]
    tests = ROOT / "tests/python/test_gpu_exchange.py"
    run_pytest(context, "DLPack with PyTorch and CuPy", [*interpreter, *pytest, tests])


STEPS = [
    Step("radar", 80, radar),
    Step("conformance", 150, conformance),
    Step("workloads", 50, workloads),
    Step("speed", 130, speed),
    Step("sanitizer", 60, sanitizer),
    Step("python", 100, python),
]
LIMIT = sum(step.share for step in STEPS)

"""One build of the reference and cuda backends, to which each step adds its targets."""

import json
import resource
import sys
import time
from pathlib import Path

from .mirror import contents, mirror
from .results import PASSED
from .running import Context

ROOT = Path(__file__).resolve().parents[2]
FOLDER = ROOT / "build/gpu"
SOURCE, BUILD = FOLDER / "source", FOLDER / "ninja"
BK = BUILD / "bin/bk"
EXPECTED = BUILD / "tests/expected.npz"
SOURCES = (
    "CMakeLists.txt LICENSE backends bench cli cmake examples include ops python src tests "
    "workloads .gpu-dependencies"
).split()


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def prepared_oracle(root: Path) -> Path | None:
    """The expected values that --prepare made, unless tests/oracle has changed since."""
    values = root / ".gpu-dependencies/oracle/expected.npz"
    scripts = (root / "tests/oracle").glob("*.py")
    current = all(contents(file) == contents(values.with_name(file.name)) for file in scripts)
    return values if current and values.exists() else None


def build(context: Context, *targets: str) -> bool:
    """Builds the bk program and `targets`, and learns the card's name from the first."""
    start, used = time.monotonic(), processor_seconds()
    mirror([ROOT / name for name in SOURCES if (ROOT / name).exists()], SOURCE)
    settings = {
        "CMAKE_PREFIX_PATH": SOURCE / ".gpu-dependencies/usr",
        "BK_BUILD_CPU": "OFF",
        "BK_BUILD_FITS": "OFF",
        "BK_BUILD_JPEG": "OFF",
        "BK_BUILD_TIFF": "OFF",
        "BK_BUILD_MATIO": "OFF",
        "BK_BUILD_MPI": "OFF",
        "BK_BUILD_CUDA": "ON",
        "BK_SIMULATE_CUDA": "OFF",
        "BK_BUILD_TESTS": "ON",
        "BK_BUILD_BENCHMARKS": "ON",
        "BK_ORACLE_FILE": prepared_oracle(SOURCE) or "",
        # Only where it is needed, so that the other steps work without nanobind.
        "BK_BUILD_PYTHON": "ON" if "bk_python" in targets else "OFF",
        "Python_EXECUTABLE": sys.executable,
    }
    definitions = [f"-D{name}={value}" for name, value in settings.items()]
    ending = context.run(["cmake", "-S", SOURCE, "-B", BUILD, "-GNinja", *definitions])
    if ending.state == PASSED:
        jobs = f"-j{context.options.jobs}"
        ending = context.run(["ninja", "-C", BUILD, jobs, "bk_program", *targets])
    cost = f"{time.monotonic() - start:.0f} s, {processor_seconds() - used:.0f} CPU seconds"
    if not context.conclude("build", ending, cost):
        return False

    ending = context.run([BK, "devices", "--backend", "cuda", "--json"])
    if ending.state == PASSED:
        (backend,) = json.loads("".join(ending.output))["backends"]
        context.findings.card = backend["devices"][0]["name"]
    return context.conclude("card", ending, context.findings.card)

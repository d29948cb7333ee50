"""Times the programs of programs/ beside their peers, and writes their part of the manual.

In each round the libraries take turns, each in a new process with an empty cache of code. A time is
the least of all calls in all rounds, with the inputs already in the library's arrays. Answers are
checked against NumPy's, or JAX's for gradients.
"""

import argparse
import fnmatch
import math
import os
import pickle
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

import manual
import table
from peers import Array
from programs import PROGRAMS, SINGLE, Program, first_set, second_set
from programs.libraries import LIBRARIES, InexpressibleError, Namespace
from timing import BENCH

LEAST_CALLS, LEAST_SECONDS = 8, 0.25
OURS = "bktensor"


@dataclass(frozen=True)
class Outcome:
    seconds: float
    first_seconds: float
    answer: list[Array]


Outcomes = dict[str, Outcome]
"""By program. One that the library cannot express is left out."""


def leaves(result: Array) -> list[Array]:
    if isinstance(result, tuple):
        return [leaf for part in result for leaf in leaves(part)]
    return [np.asarray(result).copy()]


def outwait_fft_planner() -> bool:
    """Whether it was measuring, on a core that this program and the next would lack."""
    command = ["pgrep", "--parent", str(os.getpid()), "bk_fft_planner"]
    quiet = polls = 0
    while quiet < 2:  # One plan may follow another.
        quiet = quiet + 1 if subprocess.run(command, capture_output=True).returncode else 0
        polls += 1
        time.sleep(0.01)
    return polls > 2


def measure(xp: Namespace, chosen: Program) -> Outcome:
    function = xp.program(chosen.function)
    inputs = [xp.asarray(values) for values in chosen.inputs()]

    def timed() -> float:
        start = time.perf_counter()
        function(*inputs)
        return time.perf_counter() - start

    def fastest() -> float:
        least, calls = math.inf, 0
        while calls < LEAST_CALLS or calls * least < LEAST_SECONDS:
            least, calls = min(least, timed()), calls + 1
        return least

    first, least = timed(), fastest()
    if outwait_fft_planner():
        least = min(least, fastest())
    return Outcome(least, first, leaves(function(*inputs)))


def work(library: str, file: str, *names: str) -> None:
    """Measures the programs in this process."""
    xp = LIBRARIES[library]()
    xp.compile(lambda x: x + 1)(xp.asarray(np.ones(4096)))  # No program pays to load the compiler.
    outcomes = {}
    for name in names:
        try:
            outcomes[name] = measure(xp, PROGRAMS[name])
        except InexpressibleError:
            continue
    Path(file).write_bytes(pickle.dumps(outcomes))


def run_apart(library: str, names: list[str]) -> Outcomes:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "outcomes")
        script = "import ordinary, sys; ordinary.work(*sys.argv[1:])"
        caches = dict.fromkeys(["BK_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR"], f"{folder}/code")
        environment = os.environ | caches | {"BK_BACKEND": "cpu", "JAX_PLATFORMS": "cpu"}
        command = [sys.executable, "-B", "-c", script, library, str(file), *names]
        subprocess.run(command, cwd=BENCH, env=environment, check=True)
        outcomes: Outcomes = pickle.loads(file.read_bytes())
        return outcomes


def check(results: dict[str, Outcomes]) -> None:
    expected = results.get("JAX", {}) | results.get("NumPy", {})
    for library, outcomes in results.items():
        for name, outcome in outcomes.items():
            for a, b in zip(outcome.answer, expected.get(name, outcome).answer, strict=True):
                allowed = (1e-4 if b.dtype == SINGLE else 1e-9) * np.max(np.abs(b))
                if (a.shape, a.dtype) != (b.shape, b.dtype) or not np.max(np.abs(a - b)) <= allowed:
                    raise SystemExit(f"{name}: the result of {library} is wrong")


def best_of(rounds: list[Outcomes]) -> Outcomes:
    return {
        name: replace(
            outcome,
            seconds=min(one[name].seconds for one in rounds),
            first_seconds=min(one[name].first_seconds for one in rounds),
        )
        for name, outcome in rounds[0].items()
    }


def summary(results: dict[str, Outcomes]) -> Iterator[tuple[str, float, float | None]]:
    """Each measure, with its value and its target."""
    ours, jax, numpy = (results.get(library, {}) for library in (OURS, "JAX", "NumPy"))

    def ratios(peer: Outcomes) -> dict[str, float]:
        return {name: peer[name].seconds / ours[name].seconds for name in ours if name in peer}

    for title, module in [("first", first_set), ("second", second_set)]:
        if chosen := [ratio for name, ratio in ratios(jax).items() if hasattr(module, name)]:
            yield f"Geometric mean over JAX, {title} set", statistics.geometric_mean(chosen), 2.5
    for library in results:
        if library != OURS and (found := ratios(results[library])):
            mean = statistics.geometric_mean(found.values())
            yield f"Geometric mean over {library}, all {len(found)}", mean, None
    for title, peer, target in [("JAX", jax, 0.95), ("NumPy", numpy, 1.0)]:
        if found := ratios(peer):
            worst = min(found, key=found.__getitem__)
            yield f"Worst beside {title}: {worst}", found[worst], target
    if firsts := [jax[name].first_seconds / ours[name].first_seconds for name in ratios(jax)]:
        yield "First call, geometric mean over JAX", statistics.geometric_mean(firsts), 3.0


def figures(results: dict[str, Outcomes]) -> Iterator[table.Line]:
    peers = [library for library in results if library != OURS]
    yield f"| Program | {OURS} | First call | {' | '.join(peers)} |"
    yield "|---" * (3 + len(peers)) + "|"
    for name, own in results[OURS].items():
        cells = [table.readable(own.seconds), table.readable(own.first_seconds)]
        for outcomes in (results[peer] for peer in peers):
            cells.append(f"{outcomes[name].seconds / own.seconds:.2f}" if name in outcomes else "")
        yield f"| {name} | {' | '.join(cells)} |"
    yield f"\n{table.MEASURES_HEADER}"
    for title, value, target in summary(results):
        yield table.Judged(f"| {title} | {value:.2f} |", table.at_least(value, target))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="patterns. With none, it rewrites the manual")
    parser.add_argument("--rounds", type=int, default=3)
    peers = [library for library in LIBRARIES if library != OURS]
    parser.add_argument("--peers", nargs="*", choices=peers, default=peers)
    options = parser.parse_args()
    patterns = options.names or ["*"]
    names = [name for name in PROGRAMS if any(fnmatch.fnmatch(name, p) for p in patterns)]
    libraries = [OURS, *options.peers]
    rounds = [{one: run_apart(one, names) for one in libraries} for _ in range(options.rounds)]
    for results in rounds:
        check(results)
    best = {library: best_of([one[library] for one in rounds]) for library in libraries}
    head = f"{manual.rounds_on_machine(options.rounds)}. A peer's column is its time over ours.\n"
    lines = list(manual.echoed([head, *figures(best)]))
    if not options.names and options.peers == peers:
        manual.rewrite("ordinary programs", lines)


if __name__ == "__main__":
    main()

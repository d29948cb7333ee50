"""Times programs with loops beside JAX, SciPy and C, and writes their part of the manual."""

import ctypes
import functools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import scipy.sparse.linalg

import bktensor as bk
import loop_programs as programs
import manual
import table
from contests import run_benchmark
from loop_programs import Library
from peers import Array, Job
from timing import BENCH, in_python, in_turns

OURS = Library(bk, bk, bk.grad, bk.compile)
FIRST_CALL_SECONDS, WORKSPACE_MEGABYTES = 0.3, 100


def in_jax(contest: "Contest", operands: list[Array]) -> Job:
    import jax

    jax.config.update("jax_enable_x64", True)
    function = contest.compiled(Library(jax.numpy, jax.lax, jax.grad, jax.jit))
    arrays = [jax.numpy.asarray(x) for x in operands]
    return lambda: function(*arrays).block_until_ready()


def in_c(_: "Contest", operands: list[Array]) -> Job:
    with tempfile.NamedTemporaryFile(suffix=".so") as file:
        options = ["-O3", "-march=native", "-shared", "-fPIC", "-o", file.name]
        subprocess.run(["cc", *options, BENCH / "peers/garch.c", "-lm"], check=True)
        garch = ctypes.CDLL(file.name).garch
    garch.restype = ctypes.c_double
    p, returns = operands
    return functools.partial(garch, p.ctypes, returns.ctypes, ctypes.c_long(len(returns)))


def in_scipy(_: "Contest", operands: list[Array]) -> Job:
    return lambda: scipy.sparse.linalg.cg(*operands, rtol=1e-8)[0]


PEERS = {"JAX": in_jax, "a C loop": in_c, "SciPy": in_scipy}


@dataclass(frozen=True)
class Contest:
    name: str
    program: Callable[..., Array]
    operands: Callable[[int], list[Array]]
    size: int
    targets: dict[str, float | None]
    """By peer."""
    differentiated: bool = False
    longest: int | None = 1_000_000
    """The steps of the long run whose first call is timed."""

    def compiled(self, library: Library, **options: bool) -> Any:  # noqa: ANN401
        function = functools.partial(self.program, library, **options)
        return library.compile(library.grad(function) if self.differentiated else function)


MARKOV = programs.hidden_markov, programs.hidden_markov_operands, 2000
GARCH = programs.garch, programs.garch_operands, 100_000
RUNGE_KUTTA = programs.runge_kutta, programs.runge_kutta_operands, 10_000
POISSON = programs.conjugate_gradients, programs.poisson_operands
WAVE = Contest(
    "wave_gradient", programs.wave, programs.wave_operands, 500, {"JAX": 1.5}, True, 5000
)
CONTESTS = [
    Contest("markov", *MARKOV, {"JAX": 2}),
    Contest("markov_gradient", *MARKOV, {"JAX": 2}, True),
    Contest("garch", *GARCH, {"JAX": None, "a C loop": 1 / 1.5}),
    Contest("garch_gradient", *GARCH, {"JAX": 2}, True),
    Contest("rk4_gradient", *RUNGE_KUTTA, {"JAX": 2}, True),
    WAVE,
    Contest("cg_64", *POISSON, 64, {"SciPy": 1.5}, longest=None),
    Contest("cg_512", *POISSON, 512, {"SciPy": 1.5}, longest=None),
]


def as_ours(operands: list[Array]) -> list[Any]:
    return [
        bk.SparseMatrix.from_scipy(x) if scipy.sparse.issparse(x) else bk.asarray(x)
        for x in operands
    ]


def ratios(contest: Contest, rounds: int) -> Iterator[table.Row]:
    operands = contest.operands(contest.size)
    ours = in_python(functools.partial(contest.compiled(OURS), *as_ours(operands)))
    for peer, target in contest.targets.items():
        theirs = in_python(PEERS[peer](contest, operands))
        own, other = in_turns(ours, theirs, rounds, 1e-7)
        yield table.Row(contest.name, own, peer, other, target)


def compile_seconds(name: str, size: int) -> float:
    """In this process: all of a first call but running it."""
    contest = next(c for c in CONTESTS if c.name == name)
    operands = as_ours(contest.operands(size))
    start = time.perf_counter()
    contest.compiled(OURS).report(*operands)
    return time.perf_counter() - start


def from_cold(contest: Contest, size: int | None) -> float | None:
    """The best of three new processes with no cache of code."""
    if size is None:
        return None
    script = f"import control_flow; print(control_flow.compile_seconds('{contest.name}', {size}))"
    command, variables = [sys.executable, "-B", "-c", script], {"BK_CACHE_DIR": os.devnull}
    environment = os.environ | variables
    return min(
        float(subprocess.check_output(command, cwd=BENCH, env=environment)) for _ in range(3)
    )


def figures(contests: list[Contest], rounds: int) -> Iterator[table.Line]:
    yield f"{manual.rounds_on_machine(rounds)}.\n\n{table.HEADER}"
    for contest in contests:
        yield from (row.line() for row in ratios(contest, rounds))

    yield "\n| Job | Compiling as above | For 10 steps | For many |\n|---|---|---|---|"
    for contest in contests:
        sizes = [contest.size, contest.longest and 10, contest.longest]
        times = [from_cold(contest, size) for size in sizes]
        cells = [table.readable(seconds) if seconds else "" for seconds in times]
        cells[2] += f", for {contest.longest:,}" if contest.longest else ""
        verdict = table.at_most(max(filter(None, times)), FIRST_CALL_SECONDS)
        yield table.Judged(f"| {contest.name} | {' | '.join(cells)} |", verdict)

    if WAVE in contests:
        operands = as_ours(WAVE.operands(WAVE.size))
        plain, lean = WAVE.compiled(OURS), WAVE.compiled(OURS, checkpoint=True)
        whole, part = (function.report(*operands).workspace_bytes for function in (plain, lean))
        seconds = in_python(functools.partial(lean, *operands))(0).seconds
        yield table.Judged(
            f"\n`wave_gradient` has {whole / 1e6:.0f} MB of workspace. With `checkpoint` it has "
            f"{part / 1e6:.0f} MB, and takes {table.readable(seconds)}.",
            table.at_most(part / 1e6, WORKSPACE_MEGABYTES),
        )


if __name__ == "__main__":
    run_benchmark("loops", __doc__, ((c.name, c) for c in CONTESTS), figures)

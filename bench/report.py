"""Writes a whole run into the manual: its setting, its table and its chart."""

import itertools
import math
import subprocess
from importlib.metadata import version

import table
from manual import DOCS, rewrite, rounds_on_machine
from peers import stan

PYTHON_PEERS = ["NumPy", "Numba", "torch", "JAX", "NumPyro", "FOSCAT", "onnxruntime"]
YARDSTICKS = ["bandwidth", "analytic loop", "scalar tape", "two halves apart"]
"""Loops of our own, which the chart leaves out."""


def output_of(*command: str) -> str:
    return subprocess.check_output(command, text=True).strip()


def setting(rounds: int) -> str:
    versions = [
        f"GCC {output_of('g++', '-dumpfullversion')}",
        f"LLVM {output_of('llvm-config-19', '--version')}",
        f"OpenBLAS {output_of('pkg-config', '--modversion', 'openblas')}",
        f"FFTW {output_of('pkg-config', '--modversion', 'fftw3f')}",
        *(f"{name} {version(name)}" for name in PYTHON_PEERS),
        f"CmdStan {stan.version()}",
    ]
    return f"{rounds_on_machine(rounds)}.\n{', '.join(versions)}."


def chart(rows: list[table.Row]) -> str:
    """Each job beside its fastest peer, on a logarithmic axis."""
    libraries = [row for row in rows if row.peer not in YARDSTICKS]
    hardest = [
        min(group, key=lambda row: row.ratio)
        for _, group in itertools.groupby(libraries, lambda row: row.job)
    ]
    top, pitch = 50, 18
    bottom = top + pitch * len(hardest)

    def x_of(ratio: float) -> float:
        return 330 + 48 * math.log2(min(max(ratio, 0.25), 256))

    def text(x: float, y: float, anchor: str, words: str) -> str:
        return f'<text x="{x:.0f}" y="{y}" text-anchor="{anchor}">{words}</text>'

    parts = [text(10, 20, "start", "The speed of bktensor, as a multiple of the fastest peer's")]
    for tick in (0.25, 1, 4, 16, 64, 256):
        parts += [
            f'<path d="M{x_of(tick):.0f} {top - 4}V{bottom}" stroke="#ccc"/>',
            text(x_of(tick), top - 9, "middle", f"{tick:g}"),
        ]
    for y, row in zip(range(top, bottom, pitch), hardest, strict=True):
        bar = f"M{x_of(1):.0f} {y + 8}H{x_of(row.ratio):.1f}"
        colour = "#3d6fb4" if row.ratio >= 1 else "#c8553d"
        parts += [
            text(10, y + 12, "start", row.job),
            text(226, y + 12, "end", row.peer),
            f'<path d="{bar}" stroke="{colour}" stroke-width="13"/>',
            text(x_of(max(row.ratio, 1)) + 5, y + 12, "start", f"{row.ratio:.2f}"),
        ]
    size = f'width="770" height="{bottom + 10}"'
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="11">'
    )
    return "\n".join([head, f'<rect {size} fill="white"/>', *parts, "</svg>\n"])


def write(rows: list[table.Row], rounds: int, notes: str) -> None:
    (DOCS / "performance.svg").write_text(chart(rows))
    lines = [row.line().text for row in rows]
    rewrite("figures", [setting(rounds), "", table.HEADER, *lines, notes])

"""Times each job in bktensor and its peers in turn, checks the results, and prints the ratios."""

import argparse
import contextlib
import fnmatch
import sys
import tempfile
import warnings
from collections.abc import Iterator

import numpy as np

import manual
import report
import table
from jobs import CONTESTS, Contest, normal
from timing import BENCH, PROGRAMS, Outcome, bk, peak_megabytes


def check(contest: Contest, peer: str, ours: Outcome, theirs: Outcome) -> None:
    if theirs.result is None:
        return
    if ours.result.shape != theirs.result.shape:
        raise SystemExit(f"{contest.name}: the result of {peer} has another size")
    difference = np.abs(ours.result - theirs.result).max() / np.abs(theirs.result).max()
    if not difference <= contest.tolerance:
        raise SystemExit(f"{contest.name}: the result of {peer} differs by {difference:.2g}")


def run(contest: Contest, rounds: int) -> list[table.Row]:
    operands = contest.operands()
    np.savez("operands.npz", **operands)
    ours, ways = contest.ours(), [peer.start(operands) for peer in contest.peers]
    rows = [table.Row(contest.name, [], peer.name, [], peer.target) for peer in contest.peers]
    for number in range(1, min(rounds, contest.max_rounds) + 1):
        own = ours(number)
        for row, way in zip(rows, ways, strict=True):
            other = way(number)
            check(contest, row.peer, own, other)
            row.ours.append(own.seconds)
            row.theirs.append(other.seconds)
    return rows


def eager_tape_overtakes() -> str:
    for groups in (2**power for power in range(5, 15)):
        times = bk("glmm", "check", f"--groups={groups}")["sizes"][0]
        if times["eager_tape"]["seconds"] < times["scalar_tape"]["seconds"]:
            return f"Among powers of 2, the eager tape overtakes the scalar one at {groups} groups."
    return "The eager tape does not overtake the scalar one."


def memory() -> Iterator[table.Line]:
    def row(name: str, peak: float, limit: float | None) -> table.Judged:
        verdict = "" if limit is None else table.at_most(peak, limit)
        return table.Judged(f"| {name} | {peak:.0f} MB |", verdict)

    def peak_of(command: str) -> tuple[str, float]:
        return f"`bk {command}`", peak_megabytes(str(PROGRAMS / "bk"), *command.split())

    np.save("image.npy", normal(x=(2048, 2048))["x"])
    yield "| Command, where the image is 2048 x 2048 | Peak memory |\n|---|---|"
    yield row(*peak_of("radar --size 2048 --array 64 --frames 3"), 150)
    name, smaller = peak_of("glmm check --groups 100000")
    yield row(name, smaller, None)
    yield row(*peak_of("glmm check --groups 400000"), 4 * smaller)
    yield row(*peak_of("scatter stats image.npy"), 1650)
    synthesis = "scatter synthesize image.npy --levels 1 --iterations 12 --out new.npy"
    yield row(*peak_of(synthesis), 1650)
    peak = peak_megabytes(sys.executable, "-B", str(BENCH / "large_gradient.py"))
    yield row("The scattering loss and gradient alone, in float32", peak, 1650)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "jobs",
        nargs="*",
        help="patterns, such as 'radar*'. With none, it runs all and rewrites the manual's figures",
    )
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", "Sparse")
    warnings.filterwarnings("ignore", category=FutureWarning)
    chosen = [
        c for c in CONTESTS if any(fnmatch.fnmatch(c.name, p) for p in arguments.jobs or ["*"])
    ]
    if not chosen:
        parser.error(f"the jobs are: {', '.join(contest.name for contest in CONTESTS)}")

    rows = []
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        print(table.HEADER)
        for contest in chosen:
            for row in run(contest, arguments.rounds):
                print(row.line(), flush=True)
                rows.append(row)
        if not arguments.jobs:
            notes = "\n".join(manual.echoed(["", eager_tape_overtakes(), "", *memory()]))
            report.write(rows, arguments.rounds, notes)


if __name__ == "__main__":
    main()

"""The command line of a benchmark, and its table if it times each job beside one peer."""

import argparse
import fnmatch
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import manual
import table
from timing import Way, in_turns

T = TypeVar("T")


@dataclass(frozen=True)
class Contest:
    name: str
    peer: str
    target: float | None
    start: Callable[[], tuple[Way, Way]]
    """Gives our way and the peer's."""
    tolerance: float = 1e-9


def run_benchmark(
    part: str,
    description: str | None,
    jobs: Iterable[tuple[str, T]],
    figures: Callable[[list[T], int], Iterable[table.Line]],
) -> None:
    """Times the jobs that the command line names, or else all, for that `part` of the manual.

    `jobs` come with their names. `figures` takes the chosen ones and the number of rounds.
    """
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("jobs", nargs="*", help="patterns. With none, it rewrites the manual")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    patterns = arguments.jobs or ["*"]
    chosen = [job for name, job in jobs if any(fnmatch.fnmatch(name, p) for p in patterns)]
    lines = list(manual.echoed(figures(chosen, arguments.rounds)))
    if not arguments.jobs:
        manual.rewrite(part, lines)


def ratios(contests: list[Contest], rounds: int) -> Iterator[table.Line]:
    yield f"{manual.rounds_on_machine(rounds)}.\n\n{table.HEADER}"
    for contest in contests:
        own, other = in_turns(*contest.start(), rounds, contest.tolerance)
        yield table.Row(contest.name, own, contest.peer, other, contest.target).line()


def run_contests(part: str, description: str | None, contests: Iterable[Contest]) -> None:
    run_benchmark(part, description, ((c.name, c) for c in contests), ratios)

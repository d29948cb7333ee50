"""The command line of a benchmark that times each job beside one peer."""

import argparse
import fnmatch
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import manual
import table
from timing import Way, in_turns


@dataclass(frozen=True)
class Contest:
    name: str
    peer: str
    target: float | None
    start: Callable[[], tuple[Way, Way]]
    """Gives our way and the peer's."""


def measured(contest: Contest, rounds: int) -> table.Row:
    own, other = in_turns(*contest.start(), rounds, 1e-9)
    return table.Row(contest.name, own, contest.peer, other, contest.target)


def run_contests(part: str, description: str | None, contests: Iterable[Contest]) -> None:
    """Times those that the command line names, or else all, for that `part` of the manual."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("jobs", nargs="*", help="patterns. With none, it rewrites the manual")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    patterns = arguments.jobs or ["*"]
    chosen = [c for c in contests if any(fnmatch.fnmatch(c.name, p) for p in patterns)]
    head = f"{arguments.rounds} rounds on {manual.machine()}.\n\n{table.HEADER}"
    lines = [head, *manual.echoed(str(measured(c, arguments.rounds)) for c in chosen)]
    if not arguments.jobs:
        manual.rewrite(part, lines)

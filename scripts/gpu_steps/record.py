"""Writes saved results into the manual."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from .results import NOT_RUN, PASSED, UNFINISHED, Findings, load

BEGINNING, END = "<!-- figures -->\n", "\n<!-- end of figures -->"


def lines_of(card: str, steps: dict[str, Findings | None]) -> Iterator[str]:
    yield from [f"On one {card}:", "", "| Step | Check | Result |", "|---|---|---|"]
    for step, findings in steps.items():
        checks = dict(findings.checks) if findings else {}
        for routine in ("build", "card"):
            if routine in checks and checks[routine][0] == PASSED:
                del checks[routine]
        if findings and findings.state == UNFINISHED:
            checks["the rest"] = UNFINISHED, ""
        for name, (state, details) in (checks or {"all": (NOT_RUN, "")}).items():
            result = f"{state}: {details}" if details else state
            yield f"| `{step}` | {name} | {result} |"
    for findings in steps.values():
        if findings and findings.table:
            yield from ["", "A ratio is the peer's time over ours.", "", *findings.table]


def record(folders: Sequence[Path], names: Sequence[str], page: Path) -> None:
    """A step's findings in a later folder replace those in an earlier one."""
    steps: dict[str, Findings] = {}
    for folder in folders:
        found = load(folder)
        if any(each.rehearsal or "simulated" in each.card for each in found.values()):
            raise ValueError(f"{folder} holds results from the simulator, not from a GPU")
        steps |= {name: each for name, each in found.items() if each.checks}
    cards = sorted({findings.card for findings in steps.values()} - {""})
    if len(cards) != 1:
        raise ValueError(
            f"the results must be of one card, and name {' and '.join(cards) or 'none'}"
        )
    before, _, rest = page.read_text().partition(BEGINNING)
    if END not in rest:
        raise ValueError(f"{page} has no part between {BEGINNING.strip()} and {END.strip()}")
    text = "\n".join(lines_of(cards[0], {name: steps.get(name) for name in names}))
    page.write_text(before + BEGINNING + text + rest[rest.index(END) :])

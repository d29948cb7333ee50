"""The table of times and ratios, in Markdown."""

import statistics
from dataclasses import dataclass

HEADER = "| Job | bktensor | Peer | Its time | Ratio (range) |\n|---|---|---|---|---|"
MEASURES_HEADER = "| Measure | Value |\n|---|---|"


@dataclass(frozen=True)
class Judged:
    """A line of figures, and how it stands to its target. The manual gets only the line."""

    text: str
    verdict: str

    def __str__(self) -> str:
        return f"{self.text}  {self.verdict}".rstrip()


Line = str | Judged


def verdict(target: str, met: bool) -> str:
    return f"{target}: {'met' if met else 'MISSED'}"


def at_least(value: float, target: float | None) -> str:
    return "" if target is None else verdict(f"at least {target:.3g}", value >= target)


def at_most(value: float, limit: float) -> str:
    return verdict(f"at most {limit:g}", value <= limit)


def readable(seconds: float) -> str:
    scale, unit = next(
        pair
        for pair in [(1e9, "ns"), (1e6, "us"), (1e3, "ms"), (1, "s")]
        if seconds * pair[0] < 999.5 or pair[0] == 1
    )
    return f"{seconds * scale:.3g} {unit}"


def measure(name: str, values: list[float], limit: float, unit: str = "") -> Judged:
    """A row under MEASURES_HEADER, from a value for each round."""
    value = statistics.median(values)
    spread = f" ({min(values):.2f} to {max(values):.2f})" if len(values) > 1 else ""
    return Judged(f"| {name} | {value:.3g}{unit}{spread} |", at_most(value, limit))


@dataclass(frozen=True)
class Row:
    """`ours` and `theirs` hold a time for each round."""

    job: str
    ours: list[float]
    peer: str
    theirs: list[float]
    target: float | None

    @property
    def ratios(self) -> list[float]:
        return [other / own for own, other in zip(self.ours, self.theirs, strict=True)]

    @property
    def ratio(self) -> float:
        return statistics.median(self.ratios)

    def line(self) -> Judged:
        cells = [
            self.job,
            readable(statistics.median(self.ours)),
            self.peer,
            readable(statistics.median(self.theirs)),
            f"{self.ratio:.2f} ({min(self.ratios):.2f} to {max(self.ratios):.2f})",
        ]
        return Judged(f"| {' | '.join(cells)} |", at_least(self.ratio, self.target))

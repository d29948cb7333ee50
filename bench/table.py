"""The table of times and ratios, in Markdown."""

import statistics
from dataclasses import dataclass

HEADER = (
    "A ratio is the peer's time over ours.\n\n"
    "| Job | bktensor | Peer | Its time | Ratio (range) | Target |\n|---|---|---|---|---|---|"
)
LIMITS_HEADER = "| Measure | Value (range) | At most |\n|---|---|---|"


def readable(seconds: float) -> str:
    scale, unit = next(
        pair
        for pair in [(1e9, "ns"), (1e6, "us"), (1e3, "ms"), (1, "s")]
        if seconds * pair[0] < 999.5 or pair[0] == 1
    )
    return f"{seconds * scale:.3g} {unit}"


def limited(name: str, ratios: list[float], most: float) -> str:
    """A row under LIMITS_HEADER."""
    ratio = statistics.median(ratios)
    spread = f" ({min(ratios):.2f} to {max(ratios):.2f})" if len(ratios) > 1 else ""
    return f"| {name} | {ratio:.3g}{spread} | {most}: {'met' if ratio <= most else 'MISSED'} |"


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

    def __str__(self) -> str:
        verdict = "met" if self.ratio >= (self.target or 0) else "MISSED"
        cells = [
            self.job,
            readable(statistics.median(self.ours)),
            self.peer,
            readable(statistics.median(self.theirs)),
            f"{self.ratio:.2f} ({min(self.ratios):.2f} to {max(self.ratios):.2f})",
            "" if self.target is None else f"{self.target:.2g}: {verdict}",
        ]
        return f"| {' | '.join(cells)} |"

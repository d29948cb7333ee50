"""The table of times and ratios, in Markdown."""

import statistics

HEADER = (
    "A ratio is the peer's time over ours.\n\n"
    "| Job | bktensor | Peer | Its time | Ratio (range) | Target |\n|---|---|---|---|---|---|"
)


def readable(seconds: float) -> str:
    scale, unit = next(
        pair
        for pair in [(1e9, "ns"), (1e6, "us"), (1e3, "ms"), (1, "s")]
        if seconds * pair[0] < 999.5 or pair[0] == 1
    )
    return f"{seconds * scale:.3g} {unit}"


def row(job: str, ours: list[float], peer: str, theirs: list[float], target: float | None) -> str:
    """`ours` and `theirs` hold a time for each round."""
    ratios = [other / own for own, other in zip(ours, theirs, strict=True)]
    ratio = statistics.median(ratios)
    verdict = "" if target is None else f"{target}: {'met' if ratio >= target else 'MISSED'}"
    cells = [
        job,
        readable(statistics.median(ours)),
        peer,
        readable(statistics.median(theirs)),
        f"{ratio:.2f} ({min(ratios):.2f} to {max(ratios):.2f})",
        verdict,
    ]
    return f"| {' | '.join(cells)} |"

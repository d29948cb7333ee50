"""The parts of docs/performance.md that the benchmarks write."""

from collections.abc import Iterable, Iterator

from table import Judged, Line
from timing import BENCH, bk

DOCS = BENCH.parent / "docs"


def machine() -> str:
    device = next(b for b in bk("devices")["backends"] if b["name"] == "cpu")["devices"][0]
    return f"{device['threads']} threads of {device['name']} ({device['capability']})"


def rounds_on_machine(count: int) -> str:
    return f"{count} {'round' if count == 1 else 'rounds'} on {machine()}"


def echoed(lines: Iterable[Line]) -> Iterator[str]:
    """Prints the lines with their verdicts, and gives them without."""
    for line in lines:
        print(line, flush=True)
        yield line.text if isinstance(line, Judged) else line


def rewrite(part: str, lines: Iterable[str]) -> None:
    """Replaces what stands between the comments that name `part`."""
    page = DOCS / "performance.md"
    start, end = f"<!-- {part} -->", f"<!-- end of {part} -->"
    before, rest = page.read_text().split(start)
    _, after = rest.split(end)
    page.write_text("\n".join([before + start, *lines, end + after]))

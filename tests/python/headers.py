"""The names of the ops that the C++ headers declare."""

import re
from pathlib import Path

FOLDER = Path(__file__).parents[2] / "include/bk/ops"
DECLARATION = r"(?m)^BK_API (?:Tensor|TopKResult|std::vector<Tensor>) (\w+)\("


def rows_of(table):
    """The ops in one of the tables of elementwise.hpp, each of which ends at a blank line."""
    rows = (FOLDER / "elementwise.hpp").read_text().split(f"#define {table}(")[1]
    names = re.findall(r"OP\((\w+),", rows.split("\n\n")[0])
    assert names, f"{table} has no rows"
    return names


UNARY_OPS = rows_of("BK_UNARY_OPS")
BINARY_OPS = rows_of("BK_BINARY_OPS")
OTHER_OPS = {
    name for file in FOLDER.glob("*.hpp") for name in re.findall(DECLARATION, file.read_text())
}

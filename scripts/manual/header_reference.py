"""The reference for C and C++: a page for each public header."""

import itertools
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

from declarations import Declaration, read_declarations

WIDTH = 88
"""Of a signature, in characters."""
LISTED = ("variable", "enumerator")
"""The kinds of members that are items of a list, with no heading."""


def page_of(header: Path) -> str:
    """From a path such as bk/ops/fft.hpp."""
    return "reference/c.md" if header.suffix == ".h" else f"reference/{header.with_suffix('.md')}"


def _introduction(source: str) -> str:
    """The comment that opens a C header, or stands before a C++ header's namespace."""
    if found := re.match(r"/\* (.*?)\*/", source, re.S):
        return re.sub(r"(?m)^ \* *(\w+:)?", lambda m: f"\n**{m[1]}**" if m[1] else "", found[1])
    found = re.search(r"(?m)((?:^///.*\n)+)namespace bk\b(?!::detail)", source)
    return re.sub(r"(?m)^/// ?", "", found[1]) if found else ""


def _is_helper(declaration: Declaration, source: str) -> bool:
    """A macro that its header takes back, or an include guard."""
    name = declaration.name
    return declaration.kind == "define" and bool(re.search(rf"#(undef|ifndef) {name}\b", source))


def _wrapped(code: str) -> str:
    """With line breaks between parameters alone."""
    lines = [
        textwrap.fill(
            re.sub(r"(?<!,) ", "\0", line), WIDTH, subsequent_indent="    ", break_long_words=False
        )
        for line in code.splitlines()
    ]
    return "\n".join(lines).replace("\0", " ")


def _item(member: Declaration) -> str:
    description = " ".join(member.description.split())
    return f"- `{member.code}`: {description}" if description else f"- `{member.code}`"


def _entries(declarations: list[Declaration], level: int) -> Iterator[str]:
    """Overloads share a heading."""
    overloads: dict[str, list[Declaration]] = {}
    for declaration in declarations:
        # The heading of a member needs no scope, since it is under that of its class.
        whole = f"{declaration.scope}::" * bool(declaration.scope and level == 2) + declaration.name
        overloads.setdefault(whole.removeprefix("bk::"), []).append(declaration)
    for title, same in overloads.items():
        yield f"{'#' * level} `{title}`"
        for declaration in same:
            yield f"```cpp\n{_wrapped(declaration.code)}\n```"
            yield declaration.description
            members = declaration.members
            yield "\n".join(_item(member) for member in members if member.kind in LISTED)
            yield from _entries([m for m in members if m.kind not in LISTED], level + 1)


def _undescribed(declaration: Declaration, introduction: str) -> Iterator[Declaration]:
    """A field may be described in its struct's comment, or in backticks in the introduction."""
    if not declaration.description and not declaration.speaks_for_itself:
        yield declaration
    words = set(re.findall(r"\w+", declaration.description) + re.findall(r"`(\w+)`", introduction))
    for member in declaration.members:
        if member.kind != "variable" or member.name not in words:
            yield from _undescribed(member, introduction)


def header_pages(include: Path) -> tuple[dict[Path, str], list[str]]:
    """The Markdown for each header under `include`, and the declarations that lack a comment."""
    pages, faults = {}, []
    for header, group in itertools.groupby(read_declarations(include), key=lambda d: d.header):
        source = (include / header).read_text()
        introduction = _introduction(source)
        declarations = [d for d in group if not _is_helper(d, source)]
        # A row of a table such as BK_UNARY_OPS declares a function, and ends with its description.
        rows = dict(re.findall(r'(?m)^ +[A-Z_]+\((\w+),[^"()]*"(.*)"\)', source))
        for declaration in declarations:
            if declaration.name in rows:
                declaration.description = rows[declaration.name].replace("*", r"\*")
            faults += [
                f"{header}:{fault.line}: `{fault.name}` has no comment"
                for fault in _undescribed(declaration, introduction)
            ]
        parts = [f"# {header}", introduction, *_entries(declarations, 2)]
        pages[header] = "\n\n".join(filter(None, parts)) + "\n"
    return pages, faults

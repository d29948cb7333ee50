"""The reference for Python: a page for each public module, which mkdocstrings fills."""

import ast
import json
import re
from collections.abc import Iterator
from pathlib import Path

import griffe
from nanobind_stubs import NanobindStubs

IMITATIONS = ("bktensor.foscat.Tensor",)
"""Classes whose methods are those of another library's, whose own manual describes them."""


def _public_modules(module: griffe.Module) -> Iterator[griffe.Module]:
    yield module
    for name, child in sorted(module.modules.items()):
        if not name.startswith("_") and not child.is_alias:
            yield from _public_modules(child)


def _exports(module: griffe.Module) -> set[str]:
    """By the rules of type checkers: `__all__`, or what it defines or imports to export."""
    if module.exports:
        return set(map(str, module.exports))
    names = {name for name, member in module.members.items() if not member.is_alias}
    assert isinstance(module.filepath, Path)
    for statement in ast.parse(module.filepath.read_text()).body:
        if isinstance(statement, ast.ImportFrom):
            for imported in statement.names:
                if imported.name == "*":
                    names |= _exports(module.modules_collection[statement.module or ""])
                elif imported.asname == imported.name:
                    names.add(imported.name)
    return {name for name in names if not name.startswith("_") and not module[name].is_module}


def _undescribed(owner: griffe.Object | griffe.Alias, names: set[str]) -> Iterator[str]:
    """The docstring of a class or a module describes each attribute that it names."""
    words = re.findall(r"\w+", owner.docstring.value) if owner.docstring else []
    for member in (owner.members[name] for name in sorted(names)):
        if not member.docstring and not (member.is_attribute and member.name in words):
            yield f"`{member.path}` has no docstring"
        if member.is_class and member.path not in IMITATIONS:
            yield from _undescribed(member, {n for n in member.members if not n.startswith("_")})


def _directive(path: str, **options: object) -> str:
    return f"::: {path}\n    options: {json.dumps(options)}\n\n"


def module_pages(folder: Path, package: str) -> tuple[dict[str, str], list[str]]:
    """The Markdown for each module of a package in `folder`, and the names with no docstring."""
    root = griffe.load(
        package,
        search_paths=[folder],
        extensions=griffe.load_extensions(NanobindStubs),
        allow_inspection=False,
        resolve_aliases=True,
    )
    assert isinstance(root, griffe.Module)
    pages: dict[str, str] = {}
    faults: list[str] = []
    for module in _public_modules(root):
        names = _exports(module)
        faults += _undescribed(module, names)
        bare = [module[name].path for name in sorted(names) if module[name].path in IMITATIONS]
        whole = [name for name in sorted(names, key=str.lower) if module[name].path not in bare]
        pages[module.path] = _directive(module.path, members=whole) + "".join(
            _directive(path, members=False, heading_level=2) for path in bare
        )
    return pages, faults

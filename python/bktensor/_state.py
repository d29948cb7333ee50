"""What the objects given to a compiled function hold, so that a change can cause a new trace."""

import array
import collections
import functools
import hashlib
import io
import logging
import threading
import types
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from bktensor._core import Tensor
from bktensor._reads import EVERYTHING, Reads
from bktensor._transformed import Transformed
from bktensor._trees import PLAIN, Attribute, Path

Roots: TypeAlias = list[tuple[Path, Any]]
Parts: TypeAlias = Iterable[tuple[Any, Any]]
"""What is within a value, each with its index, key or Attribute."""

_OPAQUE = (type, types.ModuleType, logging.Logger, threading.Thread, io.IOBase)
"""These lead to the whole program, or change by themselves."""

_MISSING = object()


class _Rule(NamedTuple):
    """How the instances of one class are compared."""

    mark: Callable[[Any], object]
    """What stands for the value itself, without its parts."""
    parts: Callable[[Any], Parts] | None = None
    has_attributes: bool = False


def _itself(value: Any) -> object:
    return value


def _can_be_written(values: Any) -> bool:
    return isinstance(values, np.ndarray) and (
        values.flags.writeable or _can_be_written(values.base)
    )


def _digest(values: Any) -> object:
    if values.dtype.hasobject:
        return values.shape
    if not _can_be_written(values):
        return id(values)
    dense = np.ascontiguousarray(values).reshape(-1).view(np.uint8)
    return values.shape, values.dtype, hashlib.sha1(dense.data, usedforsecurity=False).digest()


def _writes(values: Any) -> object:
    """PyTorch counts the writes to a tensor, except to one made in its inference mode."""
    try:
        return id(values), getattr(values, "_version", None)
    except RuntimeError:
        return id(values)


def _wrapped_values(wrapper: Any) -> Parts:
    """What an array of the user's own class holds. A library's caches and flags are left alone."""
    own = getattr(wrapper, "__dict__", {})
    return [(Attribute(n), v) for n, v in own.items() if isinstance(v, Tensor | np.ndarray | float)]


def _linked(*names: str) -> Callable[[Any], Parts]:
    """For Python's own callables, which keep what they call in these attributes."""
    keys = [Attribute(name) for name in names]
    return lambda value: [(key, getattr(value, key)) for key in keys if hasattr(value, key)]


@functools.lru_cache(maxsize=256)
def _rule(kind: type) -> _Rule:
    if kind is Tensor:
        return _Rule(Tensor._Snapshot)
    if issubclass(kind, _OPAQUE):
        return _Rule(id)
    if issubclass(kind, PLAIN):
        return _Rule(_itself)
    if issubclass(kind, np.generic):
        return _Rule(lambda number: (number.dtype, number.tobytes()))
    if issubclass(kind, float | complex):
        return _Rule(repr)  # NaN equals itself then, and 0.0 differs from -0.0.
    if issubclass(kind, bytearray | array.array):
        return _Rule(bytes)
    if issubclass(kind, np.ndarray):
        return _Rule(_digest, lambda values: enumerate(values.flat) if values.dtype == "O" else ())
    if hasattr(kind, "__array__") or hasattr(kind, "__dlpack__"):
        return _Rule(_writes, _wrapped_values)
    if kind is types.FunctionType or kind is Transformed:
        return _Rule(id, _linked("__wrapped__"))
    if kind is types.MethodType:
        return _Rule(type, _linked("__self__", "__func__"))
    if issubclass(kind, functools.partial):
        return _Rule(id, _linked("func", "args", "keywords"))
    has_attributes = kind.__dictoffset__ != 0 or hasattr(kind, "__slots__")
    if issubclass(kind, dict | types.MappingProxyType):
        return _Rule(len, lambda mapping: mapping.items(), has_attributes)
    if issubclass(kind, list | tuple | set | frozenset | collections.deque):
        return _Rule(len, enumerate, has_attributes)
    if isinstance(kind.__eq__, types.FunctionType) or kind.__hash__ is None:
        # Such an == may compare tensors, which gives no bool. The attributes say as much.
        return _Rule(type if has_attributes else id, None, has_attributes)
    return _Rule(_itself, None, has_attributes)


def has_state(value: Any) -> bool:
    """Whether what a function reads from it can change while it stays equal to itself."""
    if isinstance(value, types.FunctionType | Transformed):
        return hasattr(value, "__wrapped__") and has_state(value.__wrapped__)
    kind: type = type(value)
    rule = _rule(kind)
    return rule.has_attributes or rule.parts is not None


def _slots(kind: type) -> list[str]:
    return [
        name
        for base in kind.__mro__
        if "__slots__" in vars(base)
        for name, member in vars(base).items()
        if isinstance(member, types.MemberDescriptorType)
    ]


def _inherited(value: Any, name: str) -> Any:
    """A slot, or an attribute of the class. No property is run."""
    for base in type(value).__mro__:
        found = base.__dict__.get(name, _MISSING)
        if found is not _MISSING:
            break
    if type(found) is not types.MemberDescriptorType:
        return found
    try:
        return found.__get__(value)
    except AttributeError:
        return _MISSING


@functools.lru_cache(maxsize=256)
def _in_order(names: frozenset[str]) -> list[Attribute]:
    return [Attribute(name) for name in sorted(names)]


def _attributes(value: Any, read: frozenset[str] | None) -> Parts:
    kind = type(value)
    own = object.__getattribute__(value, "__dict__") if kind.__dictoffset__ else {}
    names = _in_order(read) if read else []
    if read is None or not read.isdisjoint(EVERYTHING):
        names = names + [Attribute(name) for name in (*own, *_slots(kind))]
    return [(name, own[name] if name in own else _inherited(value, name)) for name in names]


class State:
    """The values within some objects, as far as `reads` leads. A tensor is not read.

    Each call of a compiled method makes one, so the way to a value is spelled out only on demand.
    """

    def __init__(self, roots: Roots, reads: Reads, contents: bool = True) -> None:
        """Without `contents` it only finds the classes."""
        self.classes: set[type] = set()
        self.marks: list[object] = []
        # Each value with its key, or a root with its path. This also keeps their ids from being
        # used again.
        self.parts: list[tuple[Any, Any]] = list(roots)
        # For each value that has parts, the number of the first of them, and its own.
        self.owners: list[tuple[int, int]] = []
        found, marks = self.parts, self.marks
        first_seen: dict[int, int] = {}
        # The list grows as it is walked.
        for number, (key, value) in enumerate(found):
            kind: type = type(value)
            mark, parts, has_attributes = _rule(kind)
            if parts or has_attributes:
                if first_seen.setdefault(id(value), number) != number:
                    marks.append((key, first_seen[id(value)]))
                    continue
                self.owners.append((len(found), number))
                if parts:
                    found += parts(value)
                if has_attributes:
                    self.classes.add(kind)
                    found += _attributes(value, reads.get(kind))
            if contents:
                marks.append((key, kind, mark(value)))

    def _path_to(self, number: int) -> Path:
        steps: list[Any] = []
        for first, owner in reversed(self.owners):
            if first <= number:
                steps.append(self.parts[number][0])
                number = owner
        return (*self.parts[number][0], *reversed(steps))

    def first_change(self, later: "State") -> tuple[Path, Any] | None:
        """The first part that differs, with its later value."""
        if self.marks == later.marks:
            return None
        pairs = enumerate(zip(self.marks, later.marks, strict=False))
        number = next((number for number, (old, new) in pairs if old != new), 0)
        return later._path_to(number), later.parts[number][1]

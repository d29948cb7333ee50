"""The warning for a compiled function that is traced again and again."""

import collections
import inspect
import warnings
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from bktensor import _core
from bktensor._trees import Form, Path, fixed_parts, spelled

FUNCTION = "function"
"""Starts the Path of the function's own object, as 0 does that of args, and 1 that of kwargs."""

# One argument must cause so many traces within so many calls. A trace costs hundreds of calls, and
# a few values, such as those of an axis, are normal.
TRACES = 10
CALLS = 1000


class RetraceWarning(UserWarning):
    """A compiled function is slow, since something that it is traced for keeps changing."""


def _positional_name(function: Callable[..., Any], position: int) -> str:
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        parameters = []
    names = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    if position < len(names):
        return names[position]
    rest = next((p.name for p in parameters if p.kind == p.VAR_POSITIONAL), "args")
    return f"{rest}[{position - len(names)}]"


def _name(function: Callable[..., Any], path: Path) -> str:
    if path[0] == FUNCTION:
        name, steps = "self", path[1:]
    else:
        name = path[1] if path[0] == 1 else _positional_name(function, path[1])
        steps = path[2:]
    return spelled(name, tuple(step for step in steps if step not in ("__self__", "__wrapped__")))


def _remedy(value: Any, is_argument: bool) -> str:
    if not is_argument:
        return "Pass it as a tensor or a float, on its own or in a tuple, list, dict or dataclass"
    if isinstance(value, int | np.integer):
        return "Pass it as a float, or as a tensor made by asarray"
    return "Pass the same one each time, and what changes as tensors or floats"


class Retracing:
    """Finds what causes the traces of one function, and warns once if that is always the same."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.latest: dict[Path, int] = {}
        self.recent: collections.deque[tuple[int, list[tuple[Path, int]]]] = collections.deque(
            maxlen=CALLS
        )
        self.warned = False

    def count_calls_by(self, cache: Any) -> None:
        """`cache` is an lru_cache that each call asks once, and so counts them at no cost."""
        # The cache refers to this object, and a cycle would delay the freeing of its traces.
        self.cache = weakref.ref(cache)

    def note_form(self, form: Form) -> None:
        """The arguments have a form that has no trace."""
        if self.warned or _core._is_within_transform():
            return
        parts = dict(fixed_parts(form))
        before, self.latest = self.latest, {path: hash(value) for path, value in parts.items()}
        changed = {
            path: parts[path]
            for path, mark in self.latest.items()
            if before.get(path, mark) != mark
        }
        self._note(changed, is_argument=True)

    def note_change(self, path: Path, value: Any) -> None:
        """A part of an object has changed since the last trace."""
        if not self.warned:
            self._note({path: value}, is_argument=False)

    def _note(self, changed: dict[Path, Any], is_argument: bool) -> None:
        cache: Any = self.cache()
        hits, misses = cache.cache_info()[:2]
        now = hits + misses
        self.recent.append(
            (now, [(path, hash(value) if is_argument else now) for path, value in changed.items()])
        )
        # Distinct values count, so that a flag that alternates beside a counter is not blamed.
        values = {pair for call, pairs in list(self.recent) if now - call < CALLS for pair in pairs}
        counts = collections.Counter(path for path, _ in values)
        path = next((path for path in changed if counts[path] >= TRACES), None)
        if path is None:
            return
        self.warned = True
        title = getattr(self.function, "__qualname__", type(self.function).__qualname__)
        warnings.warn(
            f"compile: {title} has been traced again {TRACES} times because "
            f"`{_name(self.function, path)}` keeps changing, which is far slower than not "
            f"compiling. {_remedy(changed[path], is_argument)}",
            RetraceWarning,
            stacklevel=5,
        )

"""compile, and the choice of the trace that serves a call."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from bktensor import _core
from bktensor._core import Tensor
from bktensor._reads import EVERYTHING, Reads, recording_reads
from bktensor._retracing import FUNCTION, Retracing
from bktensor._state import Roots, State, has_state
from bktensor._trees import Form, fixed_parts, flatten, rebuild, taken_apart

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")
Outcome = tuple[Any, list[Tensor]]
"""The form of a result, and its tensors."""

MOST_STATES = 4
"""For each form of the arguments. Each keeps its tensors alive, such as a model's old weights."""


def _trace(function: Callable[..., Any], form: Form, stand_ins: list[Tensor]) -> Outcome:
    args, kwargs = rebuild(form, stand_ins)
    return taken_apart(function(*args, **kwargs))


def _objects_in(function: Callable[..., Any], form: Form) -> Roots:
    """Those of a call that can change while its form stays equal."""
    parts = [((FUNCTION,), function), *fixed_parts(form)]
    return [(path, value) for path, value in parts if has_state(value)]


class _Version:
    """The traces that hold while the objects of a call are as they were left by the last."""

    state: State

    def __init__(self) -> None:
        self.traces = _core._Traces()
        self.reads: Reads = {}

    def run(
        self, function: Callable[..., Any], form: Form, leaves: list[Any], objects: Roots
    ) -> Outcome:
        def trace(stand_ins: list[Tensor]) -> Outcome:
            with recording_reads(State(objects, {}, contents=False).classes, self.reads):
                outcome = _trace(function, form, stand_ins)
            # The reads from an object that the function has made went unrecorded.
            for kind in State(objects, self.reads, contents=False).classes:
                self.reads.setdefault(kind, EVERYTHING)
            # Taken afterwards, so that the function's own side effects cause no new trace.
            self.state = State(objects, self.reads)
            return outcome

        return self.traces.run(leaves, trace)


class _Versions:
    """The traces for a form that has objects in it, with the latest used first."""

    def __init__(self, function: Callable[..., Any], retracing: Retracing) -> None:
        self.function = function
        self.retracing = retracing
        self.versions: list[_Version] = []

    def run(self, leaves: list[Any], form: Form) -> Outcome:
        if _core._is_within_transform():
            # The function runs afresh there, and no trace is kept.
            return _core._Traces().run(leaves, functools.partial(_trace, self.function, form))
        objects = _objects_in(self.function, form)
        known = self.versions
        changes = []
        for version in known:
            change = version.state.first_change(State(objects, version.reads))
            if change is None:
                break
            changes.append(change)
        else:
            version = _Version()
            if changes:
                self.retracing.note_change(*changes[0])
        outcome = version.run(self.function, form, leaves, objects)
        # A new list, since other threads may be reading the old one.
        self.versions = [version, *(other for other in known if other is not version)][:MOST_STATES]
        return outcome


def compile(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """A function with the same results that runs as a few fused kernels.

    It is traced once for each combination of shapes, dtypes and arguments that are not tensors,
    and again if an attribute that it has read of such an argument, or of `self`, has changed. A
    float reaches it as a tensor, and causes no new trace. What it captures is fixed when traced.
    """
    retracing = Retracing(function)

    @functools.lru_cache(maxsize=64)
    def prepared(form: Form) -> tuple[Callable[[list[Any], Any], Outcome], object]:
        """A call for the leaves of this form, and its tracer unless it takes the form instead."""
        retracing.note_form(form)
        if _objects_in(function, form):
            return _Versions(function, retracing).run, None
        return _core._Traces().run, functools.partial(_trace, function, form)

    @functools.wraps(function)
    def compiled(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Any:
        leaves: list[Any] = []
        given = flatten((args, kwargs), leaves)
        run, trace = prepared(given)
        form, results = run(leaves, trace or given)
        return results[0] if form is None else rebuild(form, results)

    retracing.count_calls_by(prepared)
    return compiled

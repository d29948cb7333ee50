"""compile, and the choice of the trace that serves a call."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, Protocol, TypeVar, cast

from bktensor import _core
from bktensor._core import CompileReport, Tensor
from bktensor._reads import EVERYTHING, Reads, recording_reads
from bktensor._retracing import FUNCTION, Retracing
from bktensor._state import Roots, State, has_state
from bktensor._transformed import picklable
from bktensor._trees import Form, Path, fixed_parts, fixed_values, flatten, rebuild, taken_apart

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result", covariant=True)
Outcome = tuple[Any, list[Tensor]]
"""The form of a result, and its tensors."""

Action = Callable[[_core._Traces, list[Any], Any], Any]
"""A method of the traces: to run one, or to report on it."""

MOST_STATES = 4
"""For each form of the arguments. Each keeps its tensors alive, such as a model's old weights."""


class Compiled(Protocol[Parameters, Result]):
    """What `compile` gives: a function, which may be a method too."""

    def __call__(self, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Result: ...

    def __get__(self, instance: object, owner: type | None = None) -> Any: ...

    def report(self, *args: Parameters.args, **kwargs: Parameters.kwargs) -> CompileReport:
        """Compiles for these arguments if need be, and runs nothing."""


def _trace(function: Callable[..., Any], form: Form, stand_ins: list[Tensor]) -> Outcome:
    args, kwargs = rebuild(form, stand_ins)
    return taken_apart(function(*args, **kwargs))


def _places_of_objects(function: Callable[..., Any], form: Form) -> dict[int, Path]:
    """Those of a call that can change while its form stays equal, by number among its parts."""
    parts = [((FUNCTION,), function), *fixed_parts(form)]
    return {number: path for number, (path, value) in enumerate(parts) if has_state(value)}


class _Version:
    """The traces that hold while the objects of a call are as they were left by the last."""

    state: State

    def __init__(self) -> None:
        self.traces = _core._Traces()
        self.reads: Reads = {}

    def run(
        self,
        action: Action,
        function: Callable[..., Any],
        form: Form,
        leaves: list[Any],
        objects: Roots,
    ) -> Any:
        def trace(stand_ins: list[Tensor]) -> Outcome:
            with recording_reads(State(objects, {}, contents=False).classes, self.reads):
                outcome = _trace(function, form, stand_ins)
            # The reads from an object that the function has made went unrecorded.
            for kind in State(objects, self.reads, contents=False).classes:
                self.reads.setdefault(kind, EVERYTHING)
            # Taken afterwards, so that the function's own side effects cause no new trace.
            self.state = State(objects, self.reads)
            return outcome

        return action(self.traces, leaves, trace)


class _Versions:
    """The traces for a form that has objects in it, with the latest used first."""

    def __init__(
        self, function: Callable[..., Any], places: dict[int, Path], retracing: Retracing
    ) -> None:
        self.function = function
        self.places = places
        self.retracing = retracing
        self.versions: list[_Version] = []

    def run(self, action: Action, leaves: list[Any], form: Form) -> Any:
        if _core._is_within_transform():
            # The function runs afresh there, and no trace is kept.
            return action(_core._Traces(), leaves, functools.partial(_trace, self.function, form))
        values = [self.function, *fixed_values(form)]
        objects = [(path, values[number]) for number, path in self.places.items()]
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
        outcome = version.run(action, self.function, form, leaves, objects)
        if not known or version is not known[0]:
            # A new list, since other threads may be reading the old one.
            others = [other for other in known if other is not version]
            self.versions = [version, *others][:MOST_STATES]
        return outcome


@picklable
def compile(function: Callable[Parameters, Result]) -> Compiled[Parameters, Result]:
    """A function with the same results that runs as a few fused kernels.

    It is traced once for each combination of shapes, dtypes and arguments that are not tensors,
    and again if an attribute that it has read of such an argument, or of `self`, has changed. A
    float reaches it as a tensor, and causes no new trace. What it captures is fixed when traced.
    """
    retracing = Retracing(function)

    @functools.lru_cache(maxsize=64)
    def prepared(form: Form) -> Callable[[Action, list[Any], Form], Any]:
        """Takes an action on the traces of this form. An equal form may hold other objects."""
        retracing.note_form(form)
        if places := _places_of_objects(function, form):
            return _Versions(function, places, retracing).run
        traces, trace = _core._Traces(), functools.partial(_trace, function, form)
        return lambda action, leaves, _: action(traces, leaves, trace)

    run = _core._Traces.run

    @functools.wraps(function)
    def compiled(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Any:
        leaves: list[Any] = []
        given = flatten((args, kwargs), leaves)
        form, results = prepared(given)(run, leaves, given)
        return results[0] if form is None else rebuild(form, results)

    def report(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Any:
        leaves: list[Any] = []
        given = flatten((args, kwargs), leaves)
        return prepared(given)(_core._Traces.report, leaves, given)

    retracing.count_calls_by(prepared)
    vars(compiled)["report"] = report
    return cast(Compiled[Parameters, Result], compiled)

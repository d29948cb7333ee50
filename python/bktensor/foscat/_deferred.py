"""Work that waits for the end of a loss, so that it can be compiled as a whole.

A loss is any Python function, and may count its calls, draw noise or read a global. So it runs
on every step, but its ops on the unknown are only noted. The list of those ops then picks the
compiled program, and every tensor and float that they were given is an argument of that program.
Nothing is kept from one step that the next could find stale.
"""

import contextlib
import functools
import sys
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, TypeAlias

import bktensor as bk

MOST_PROGRAMS = 8
"""For the gradient of one loss, and again for the values that it reads on the way. A loss that
keeps changing its ops runs the further variants without compiling.
"""


class Form(NamedTuple):
    shape: tuple[int, ...]
    dtype: bk.DType


class Op(NamedTuple):
    """`function` must be equal from one step to the next, so it cannot be a new lambda."""

    function: Callable[..., Any]
    options: tuple[tuple[str, Hashable], ...]

    def __call__(self, *operands: Any) -> Any:
        return self.function(*operands, **dict(self.options))


Steps = tuple[tuple[Op, tuple[int, ...]], ...]
"""Each op with the places of its operands: earlier results from 0, and arguments from -1 down."""


class Deferred:
    """The result of an op that has not run."""

    __slots__ = ("differentiated", "form", "known", "op", "operands", "recording")

    def __init__(
        self, recording: "Recording", op: Op, operands: Sequence[Any], form: Any, live: bool
    ) -> None:
        self.recording = recording
        self.op = op
        self.operands = operands
        self.form = form
        self.differentiated = live
        self.known: bk.Tensor | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.form.shape  # type: ignore[no-any-return]

    @property
    def dtype(self) -> bk.DType:
        return self.form.dtype  # type: ignore[no-any-return]


Value: TypeAlias = bk.Tensor | Deferred


class _Traced(Exception):
    """Ends a trace that was only made to learn the form of its result."""


def _form_of_result(op: Op, forms: tuple[Form | None, ...]) -> Any:
    """An operand with no form is a float."""

    def trace(*operands: Any) -> None:
        raise _Traced(bk.tree_map(lambda x: Form(x.shape, x.dtype), op(*operands)))

    try:
        bk.compile(trace)(
            *(bk.broadcast_to(bk.zeros((), dtype=f.dtype), f.shape) if f else 0.0 for f in forms)
        )
    except _Traced as traced:
        return traced.args[0]


def _forms(operands: Sequence[Any]) -> tuple[Form | None, ...]:
    return tuple([None if type(x) is float else Form(x.shape, x.dtype) for x in operands])


def _run(steps: Steps, *arguments: Any) -> Any:
    last_reader = {place: i for i, (_, places) in enumerate(steps) for place in places}
    results: dict[int, Any] = {~i: x for i, x in enumerate(arguments)}
    for i, (op, places) in enumerate(steps):
        results[i] = op(*(results[place] for place in places))
        for place in set(places):
            if last_reader[place] == i:
                del results[place]
    return results[len(steps) - 1]


class Programs:
    """What is compiled for one loss."""

    def __init__(self) -> None:
        self.compiled: dict[bool, dict[Hashable, Callable[..., Any]]] = {False: {}, True: {}}
        self.form_of_result = functools.lru_cache(maxsize=4096)(_form_of_result)

    def run(self, steps: Steps, arguments: list[Any], with_gradient: bool) -> Any:
        compiled, key = self.compiled[with_gradient], (steps, _forms(arguments))
        program = compiled.get(key)
        if program is None:

            def plain(*operands: Any) -> Any:
                return _run(steps, *operands)

            program = bk.value_and_grad(plain) if with_gradient else plain
            if len(compiled) < MOST_PROGRAMS:
                program = compiled[key] = bk.compile(program)
        return program(*arguments)


class Recording:
    """One step of a loss, whose ops on `unknown` wait until the `with` block ends."""

    def __init__(self, programs: Programs, x: bk.Tensor) -> None:
        self.programs = programs
        self.x = x
        self.is_open = True

    def unknown(self) -> Deferred:
        form = Form(self.x.shape, self.x.dtype)
        unknown = Deferred(self, Op(_first, ()), (), form, True)
        unknown.known = self.x
        return unknown

    def __enter__(self) -> "Recording":
        return self

    def __exit__(self, *_: object) -> None:
        self.is_open = False

    def value_and_gradient(self, loss: Deferred) -> tuple[bk.Tensor, bk.Tensor]:
        value, gradient = self.programs.run(*self.listed(loss), with_gradient=True)
        loss.known = value
        return value, gradient

    def listed(self, result: Deferred) -> tuple[Steps, list[Any]]:
        """The ops that `result` needs, and their arguments, of which the unknown is the first."""
        steps: list[tuple[Op, tuple[int, ...]]] = []
        arguments: list[Any] = [self.x]
        places: dict[int, int] = {}

        def place_of(x: Any) -> int:
            # Two floats may be one object on one step and not on the next.
            if type(x) is float or id(x) not in places:
                places[id(x)] = ~len(arguments)
                arguments.append(x)
            return places[id(x)]

        waiting = [result]
        while waiting:
            node = waiting[-1]
            needed = [x for x in node.operands if type(x) is Deferred and id(x) not in places]
            if needed:
                waiting += needed
            elif id(waiting.pop()) not in places:
                steps.append((node.op, tuple(map(place_of, node.operands)) or (~0,)))
                places[id(node)] = len(steps) - 1
        return tuple(steps), arguments


def _first(x: Any) -> Any:
    return x


def _member(results: Any, *, index: int) -> Any:
    return results[index]


def computed(value: Value) -> bk.Tensor:
    """Runs now what `value` needs."""
    if not isinstance(value, Deferred):
        return value
    if value.known is None:
        recording = value.recording
        value.known = recording.programs.run(*recording.listed(value), with_gradient=False)
    assert value.known is not None
    return value.known


def is_waiting(value: Any) -> bool:
    """Whether `value` depends on the unknown of a loss that is now running."""
    return type(value) is Deferred and value.recording.is_open


def is_differentiated(value: Value) -> bool:
    return isinstance(value, Deferred) and value.recording.is_open and value.differentiated


def gradients_are_on() -> bool:
    """They are not within `torch.no_grad()`."""
    torch = sys.modules.get("torch")
    return torch is None or bool(torch.is_grad_enabled())


def with_gradients() -> contextlib.AbstractContextManager[Any]:
    """Suspends `torch.no_grad()`."""
    return contextlib.nullcontext() if gradients_are_on() else sys.modules["torch"].enable_grad()


def apply(function: Callable[..., Any], *operands: Any, **options: Hashable) -> Any:
    """`function` of tensors and floats, now or later. It gives a tensor, or a list of them."""
    if Deferred not in map(type, operands):
        return function(*operands, **options)
    # What a loss has kept from an earlier step is a constant in this one.
    given = [computed(x) if type(x) is Deferred and not is_waiting(x) else x for x in operands]
    waiting = [x for x in given if type(x) is Deferred]
    if not waiting:
        return function(*given, **options)
    recording = waiting[0].recording
    if any(x.recording is not recording for x in waiting):
        raise NotImplementedError("bktensor.foscat: one loss cannot run within another")
    live = function is not bk.stop_gradient and any(x.differentiated for x in waiting)
    if live and not gradients_are_on():
        stopped = [apply(bk.stop_gradient, x) if type(x) is Deferred else x for x in given]
        return apply(function, *stopped, **options)

    op = Op(function, tuple(options.items()))
    form = recording.programs.form_of_result(op, _forms(given))
    if isinstance(form, Form):
        return Deferred(recording, op, given, form, live and form.dtype.kind in "fc")
    results = Deferred(recording, op, given, form, live)
    return [
        Deferred(recording, Op(_member, (("index", i),)), [results], member, live)
        for i, member in enumerate(form)
    ]

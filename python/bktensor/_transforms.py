"""grad, vmap and their kin. Arguments and results may be containers of tensors."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec, TypeVar

from bktensor import _core
from bktensor._core import Tensor
from bktensor._transformed import picklable
from bktensor._trees import difference, flatten, leaves_like, rebuild, spelled, taken_apart

__all__ = ["grad", "hessian", "hvp", "jacfwd", "jacobian", "jvp", "value_and_grad", "vjp", "vmap"]

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def _own(value: Any) -> Any:
    """A new object for a tensor, so that assigning to it leaves the caller's alone."""
    return _core._tensor(value) if type(value) is Tensor else value


def _own_keywords(kwargs: dict[str, Any]) -> dict[str, Any]:
    return {name: _own(value) for name, value in kwargs.items()}


class _Recording:
    """A call of a function, recorded for the arguments at `argnums`."""

    def __init__(
        self,
        transform: str,
        function: Callable[..., Any],
        argnums: int | Sequence[int],
        args: Sequence[Any],
        kwargs: dict[str, Any],
        record: Any = _core._Tape,
    ) -> None:
        positions = [argnums] if isinstance(argnums, int) else list(argnums)
        if not all(-len(args) <= position < len(args) for position in positions):
            raise TypeError(
                f"{transform}: argnums is {argnums}, with {len(args)} positional arguments"
            )
        if len({position % len(args) for position in positions}) != len(positions):
            raise ValueError(f"{transform}: argnums, {argnums}, names an argument twice")
        leaves: list[Any] = []
        self.single = isinstance(argnums, int)
        self.chosen = flatten(tuple(args[position] for position in positions), leaves)

        def call(stand_ins: list[Tensor]) -> list[Tensor]:
            given = list(map(_own, args))
            for position, value in zip(positions, rebuild(self.chosen, stand_ins), strict=True):
                given[position] = value
            self.form, results = taken_apart(function(*given, **_own_keywords(kwargs)))
            return results

        self.tape = record(transform, leaves, call)
        self.result = rebuild(self.form, self.tape.results())

    def arranged(self, gradients: list[Tensor]) -> Any:
        chosen = rebuild(self.chosen, gradients, keeps_rest=False)
        return chosen[0] if self.single else chosen

    def jacobian(self) -> Any:
        return rebuild(self.form, map(self.arranged, self.tape.jacobians()))


@picklable
def value_and_grad(
    function: Callable[Parameters, Result], argnums: int | Sequence[int] = 0
) -> Callable[Parameters, tuple[Result, Any]]:
    """A function that gives the result, and its gradient by the arguments at `argnums`.

    The result is a real scalar, or a tuple whose first tensor is one.
    """

    @functools.wraps(function)
    def both(*args: Parameters.args, **kwargs: Parameters.kwargs) -> tuple[Result, Any]:
        recording = _Recording("grad", function, argnums, args, kwargs)
        return recording.result, recording.arranged(recording.tape.pull_loss())

    return both


@picklable
def grad(
    function: Callable[Parameters, Any], argnums: int | Sequence[int] = 0
) -> Callable[Parameters, Any]:
    """As `value_and_grad`, with the gradient alone."""
    both = value_and_grad(function, argnums)
    return functools.wraps(function)(lambda *args, **kwargs: both(*args, **kwargs)[1])


def vjp(function: Callable[..., Result], *args: Any) -> tuple[Result, Callable[[Any], Any]]:
    """The result, and a function from a gradient of that to a tuple of the arguments' gradients."""
    recording = _Recording("vjp", function, range(len(args)), args, {})

    def pull(gradient: Any) -> Any:
        return recording.arranged(recording.tape.pull(list(leaves_like(recording.form, gradient))))

    return recording.result, pull


@picklable
def jacobian(
    function: Callable[Parameters, Any], argnums: int | Sequence[int] = 0
) -> Callable[Parameters, Any]:
    """A function for the derivatives of a real result, with its axes before the argument's."""

    @functools.wraps(function)
    def derivatives(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Any:
        return _Recording("jacobian", function, argnums, args, kwargs).jacobian()

    return derivatives


@picklable
def jacfwd(
    function: Callable[Parameters, Any], argnums: int | Sequence[int] = 0
) -> Callable[Parameters, Any]:
    """As `jacobian`, in forward mode: the quicker if the arguments are smaller than the result."""

    @functools.wraps(function)
    def derivatives(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Any:
        record = _core._Linearization
        return _Recording("jacfwd", function, argnums, args, kwargs, record).jacobian()

    return derivatives


def jvp(
    function: Callable[..., Result], primals: Sequence[Any], tangents: Sequence[Any]
) -> tuple[Result, Any]:
    """The result at `primals`, and its derivative in the direction `tangents`.

    Each is a tuple or list with an entry for each argument.
    """
    if not isinstance(primals, tuple | list) or not isinstance(tangents, tuple | list):
        raise TypeError(
            "jvp: primals and tangents must be tuples, with one entry for each argument"
        )
    if found := difference(flatten(primals, []), flatten(tangents, [])):
        path, primal, tangent = found
        raise TypeError(f"jvp: {spelled('tangents', path)} is {tangent}, and its primal {primal}")
    recording = _Recording("jvp", function, range(len(primals)), primals, {}, _core._Linearization)
    pushed = recording.tape.push(list(leaves_like(recording.chosen, tangents)))
    return recording.result, rebuild(recording.form, pushed, keeps_rest=False)


def hvp(function: Callable[..., Any], primals: Sequence[Any], tangents: Sequence[Any]) -> Any:
    """The Hessian of a scalar function at `primals`, times `tangents`, which are as for `jvp`.

    It has the form of the one argument, or is a tuple for several.
    """
    gradient = grad(function, 0 if len(primals) == 1 else range(len(primals)))
    return jvp(gradient, primals, tangents)[1]


@picklable
def hessian(
    function: Callable[Parameters, Any], argnums: int | Sequence[int] = 0
) -> Callable[Parameters, Any]:
    """The `jacobian` of the `grad`."""
    return jacobian(grad(function, argnums), argnums)


@picklable
def vmap(
    function: Callable[Parameters, Result],
    in_axes: int | Sequence[int | None] = 0,
    out_axes: int = 0,
) -> Callable[Parameters, Result]:
    """A function that applies `function` to each member of a batch, and stacks the results.

    `in_axes` is the batch's axis in all the positional arguments, or in each, with None for one
    that the members share. They also share Python's numbers, and keyword arguments.
    """

    @functools.wraps(function)
    def mapped(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Any:
        leaves: list[list[Any]] = [[] for _ in args]
        form = tuple, tuple(map(flatten, args, leaves))
        forms = []

        def call(members: list[Tensor]) -> list[Tensor]:
            result = function(*rebuild(form, members), **_own_keywords(kwargs))
            result_form, results = taken_apart(result)
            forms.append(result_form)
            return results

        axes = [in_axes] * len(args) if isinstance(in_axes, int) else in_axes
        if not isinstance(axes, tuple | list) or not all(
            isinstance(axis, int | None) for axis in [*axes, out_axes]
        ):
            raise TypeError("vmap: in_axes takes ints and None, and out_axes an int")
        batches = _core._map_over(leaves, axes, out_axes, call)
        return rebuild(forms[0], batches)

    return mapped

"""Loops and branches that compile once, with JAX's names and order of arguments."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from bktensor import _core
from bktensor._core import Tensor
from bktensor._transformed import picklable
from bktensor._trees import Carried, flatten, rebuild, taken_apart

__all__ = ["checkpoint", "cond", "fori_loop", "scan", "while_loop"]

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def scan(
    f: Callable[[Any, Any], tuple[Any, Any]],
    init: Any,
    xs: Any = None,
    length: int | None = None,
    reverse: bool = False,
    *,
    checkpoint: bool = False,
) -> tuple[Any, Any]:
    """`state, y = f(state, x)` for each row `x` of `xs`. It gives the last state and the stacked y.

    Each may be a tensor, or tuples, lists, dicts and dataclasses of them. With `checkpoint`, a
    gradient keeps the values of only about the square root of the steps at a time.
    """
    state, inputs = Carried(init, "state"), Carried(xs, "input")
    count = len(state.leaves)
    outputs: list[Carried] = []

    def body(given: list[Tensor]) -> list[Tensor]:
        pair = f(state.with_tensors(given), inputs.with_tensors(given[count:]))
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise TypeError("scan: the function must give a pair: the state, and an output or None")
        if not outputs:
            outputs.append(Carried(pair[1], "output"))
        return state.tensors_like("scan", pair[0]) + outputs[0].tensors_like("scan", pair[1])

    results = _core._scan(
        state.leaves, inputs.leaves, body, length, reverse, checkpoint, state.part_name
    )
    return state.with_tensors(results), outputs[0].with_tensors(results[count:])


def fori_loop(
    lower: int | Tensor,
    upper: int | Tensor,
    body_fun: Callable[[Tensor, Any], Any],
    init_val: Any,
    *,
    max_steps: int | None = None,
    checkpoint: bool = False,
) -> Any:
    """`state = body_fun(i, state)` for each `i` in `range(lower, upper)`. `i` is a Tensor.

    With bounds that are traced, a gradient needs `max_steps`, as for `while_loop`.
    """
    state = Carried(init_val, "state")

    def body(given: list[Tensor]) -> list[Tensor]:
        return state.tensors_like("fori_loop", body_fun(given[0], state.with_tensors(given[1:])))

    return state.with_tensors(
        _core._fori_loop(lower, upper, state.leaves, body, max_steps, checkpoint, state.part_name)
    )


def while_loop(
    cond_fun: Callable[[Any], Any],
    body_fun: Callable[[Any], Any],
    init_val: Any,
    *,
    max_steps: int | None = None,
    checkpoint: bool = False,
) -> Any:
    """`state = body_fun(state)` while `cond_fun(state)` is true, and for `max_steps` at most.

    A gradient needs `max_steps`, and keeps room for that many steps.
    """
    state = Carried(init_val, "state")

    def test(given: list[Tensor]) -> list[Tensor]:
        return [_core._tensor(cond_fun(state.with_tensors(given)))]

    def body(given: list[Tensor]) -> list[Tensor]:
        return state.tensors_like("while_loop", body_fun(state.with_tensors(given)))

    return state.with_tensors(
        _core._while_loop(state.leaves, test, body, max_steps, checkpoint, state.part_name)
    )


def cond(
    pred: Any, true_fun: Callable[..., Any], false_fun: Callable[..., Any], *operands: Any
) -> Any:
    """`true_fun(*operands)` or `false_fun(*operands)`, by a scalar that may be traced.

    The other does not run, and has no part in a gradient. Both must give the same shapes and
    dtypes.
    """
    given = Carried(operands, "operand")
    results: list[Carried] = []

    def call(function: Callable[..., Any], tensors: list[Tensor]) -> list[Tensor]:
        result = function(*given.with_tensors(tensors))
        if not results:
            results.append(Carried(result, "result"))
        return results[0].tensors_like("cond", result)

    tensors = _core._cond(
        pred,
        given.leaves,
        functools.partial(call, true_fun),
        functools.partial(call, false_fun),
        lambda part: results[0].part_name(part),
    )
    return results[0].with_tensors(tensors)


@picklable
def checkpoint(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """A function with the same results, whose gradient keeps only its arguments.

    The values between those and the results are computed again, which trades time for memory.
    """

    @functools.wraps(function)
    def checkpointed(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Any:
        leaves: list[Any] = []
        given = flatten((args, kwargs), leaves)
        forms = []

        def call(tensors: list[Tensor]) -> list[Tensor]:
            positional, named = rebuild(given, tensors)
            form, results = taken_apart(function(*positional, **named))
            forms.append(form)
            return results

        results = _core._checkpoint(leaves, call)
        return rebuild(forms[0], results)

    return checkpointed

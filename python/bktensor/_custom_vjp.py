"""Functions with a derivative of the user's own, declared as in JAX."""

import contextvars
import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from bktensor import _core
from bktensor._core import Tensor
from bktensor._trees import Form, flatten, leaves_like, rebuild, taken_apart


class _Call(NamedTuple):
    function: object
    form: Form
    leaves: list[Any]
    result: Any


_differentiated: contextvars.ContextVar[_Call | None] = contextvars.ContextVar("call", default=None)
"""The call whose `fwd` is running. That usually repeats the call, whose result is known."""


class custom_vjp:
    """`function` with a derivative of your own, which `defvjp` gives.

    The arguments at `nondiff_argnums` get no gradient, and are passed to `bwd` first.
    """

    def __init__(self, function: Callable[..., Any], nondiff_argnums: Sequence[int] = ()) -> None:
        functools.update_wrapper(self, function)
        self._function = function
        self._fixed = sorted(nondiff_argnums)
        self._rule: tuple[Callable[..., Any], Callable[..., Any]] | None = None

    def defvjp(self, fwd: Callable[..., Any], bwd: Callable[..., Any]) -> None:
        """`fwd(*args)` gives the result and residuals, and `bwd(residuals, gradient)` a tuple with
        the gradient of each argument, or None for zero. Both run in the backward pass.
        """
        self._rule = fwd, bwd

    def __call__(self, *args: Any) -> Any:
        if self._rule is None:
            raise TypeError("custom_vjp: call defvjp before the function")
        fwd, bwd = self._rule
        leaves: list[Any] = []
        form = flatten(args, leaves)
        known = _differentiated.get()
        if known and known[:2] == (self, form) and all(map(operator.is_, leaves, known.leaves)):
            return known.result
        result_forms = []

        def forward(tensors: list[Tensor]) -> list[Tensor]:
            result_form, results = taken_apart(self._function(*rebuild(form, tensors)))
            result_forms.append(result_form)
            return results

        def backward(x: list[Tensor], y: list[Tensor], gradients: list[Tensor]) -> list[Any]:
            given = rebuild(form, x)
            token = _differentiated.set(_Call(self, form, x, rebuild(result_forms[0], y)))
            try:
                _, residuals = fwd(*given)
            finally:
                _differentiated.reset(token)
            fixed = [given[position] for position in self._fixed]
            return self._flat(given, bwd(*fixed, residuals, rebuild(result_forms[0], gradients)))

        results = _core._custom_vjp(leaves, forward, backward)
        return rebuild(result_forms[0], results)

    def _flat(self, args: Sequence[Any], gradients: Any) -> list[Any]:
        """A gradient, or None, for each tensor of the arguments."""
        count = len(args) - len(self._fixed)
        if not isinstance(gradients, tuple | list) or len(gradients) != count:
            raise TypeError(f"custom_vjp: bwd must give a tuple of {count}: one for each argument")
        remaining = iter(gradients)
        return [
            leaf
            for position, argument in enumerate(args)
            for leaf in leaves_like(
                flatten(argument, []), None if position in self._fixed else next(remaining)
            )
        ]

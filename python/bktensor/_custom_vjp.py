"""Functions with a derivative of the user's own, declared as in JAX."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from bktensor import _core
from bktensor._core import Tensor
from bktensor._trees import Form, flatten, leaves_like, rebuild, taken_apart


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
        the gradient of each argument, or None for zero.
        """
        self._rule = fwd, bwd

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self._rule is None:
            raise TypeError("custom_vjp: call defvjp before the function")
        fwd, bwd = self._rule
        args = self._positional(args, kwargs)
        # A float that gets no gradient stays a float.
        numbers = {place: args[place] for place in self._fixed if type(args[place]) is float}
        leaves: list[Any] = []
        parts = [flatten(None if i in numbers else arg, leaves) for i, arg in enumerate(args)]
        forms: dict[str, Form] = {}

        def arguments(tensors: list[Tensor]) -> list[Any]:
            return [numbers.get(i, x) for i, x in enumerate(rebuild((list, parts), tensors))]

        def plain(tensors: list[Tensor]) -> list[Tensor]:
            forms["result"], results = taken_apart(self._function(*arguments(tensors)))
            return results

        def forward(tensors: list[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
            result, residuals = fwd(*arguments(tensors))
            forms["result"], results = taken_apart(result)
            kept: list[Any] = []
            forms["residuals"] = flatten(residuals, kept)
            return results, [_core._tensor(leaf) for leaf in kept]

        def backward(x: list[Tensor], kept: list[Tensor], gradients: list[Tensor]) -> list[Any]:
            fixed = [arguments(x)[place] for place in self._fixed]
            residuals = rebuild(forms["residuals"], kept)
            return self._flat(parts, bwd(*fixed, residuals, rebuild(forms["result"], gradients)))

        results = _core._custom_vjp(leaves, plain, forward, backward)
        return rebuild(forms["result"], results)

    def _positional(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        """`fwd` is given every argument by position, with the function's defaults."""
        if not inspect.isfunction(self._function) and not kwargs:
            return args
        bound = inspect.signature(self._function).bind(*args, **kwargs)
        bound.apply_defaults()
        if bound.kwargs:
            raise TypeError(f"custom_vjp: {', '.join(bound.kwargs)} cannot be passed by position")
        return bound.args

    def _flat(self, forms: list[Form], gradients: Any) -> list[Any]:
        """A gradient, or None, for each tensor of the arguments, which have these forms."""
        count = len(forms) - len(self._fixed)
        if not isinstance(gradients, tuple | list) or len(gradients) != count:
            raise TypeError(f"custom_vjp: bwd must give a tuple of {count}: one for each argument")
        remaining = iter(gradients)
        return [
            leaf
            for place, form in enumerate(forms)
            for leaf in leaves_like(form, None if place in self._fixed else next(remaining))
        ]

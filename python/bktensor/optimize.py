"""Minimising a loss."""

from collections.abc import Callable
from typing import Any

from bktensor._core import Tensor, _optimize
from bktensor._core._optimize import Minimum as Minimum
from bktensor._exchange import asarray
from bktensor._layout import is_container, raveled


def lbfgs(
    loss: Callable[[Any], Any],
    initial: Any,
    *,
    has_gradient: bool = False,
    iterations: int = 300,
    corrections: int = 10,
    gradient_tolerance: float = 0.0,
    progress: Callable[[int, float], object] | None = None,
) -> Minimum:
    """Minimises by limited-memory BFGS. `initial` is a tensor, or a dict or dataclass of them.

    The loss is differentiated and compiled. With `has_gradient` it is called as it is, and gives
    the pair of its value and its gradient. `progress` takes the iterations done and the loss.
    """
    layout = None
    if is_container(initial):
        layout, initial = raveled(initial)
        loss = layout.of_flat(loss)

    def flat_pair(points: list[Tensor]) -> list[Tensor]:
        value, gradient = loss(points[0])
        flat = gradient if layout is None else raveled(gradient)[1]
        return [asarray(x, device=points[0].device) for x in (value, flat)]

    found = _optimize._lbfgs(
        flat_pair if has_gradient else loss,
        initial,
        has_gradient,
        iterations,
        corrections,
        gradient_tolerance,
        progress,
    )
    found._layout = layout
    return found

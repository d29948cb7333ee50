"""Minimising a loss."""

from collections.abc import Callable
from typing import Any

from bktensor._core import _optimize
from bktensor._core._optimize import Minimum as Minimum
from bktensor._layout import is_container, raveled


def lbfgs(
    loss: Callable[[Any], Any],
    initial: Any,
    *,
    iterations: int = 300,
    corrections: int = 10,
    gradient_tolerance: float = 0.0,
    progress: Callable[[int, float], object] | None = None,
) -> Minimum:
    """Minimises by limited-memory BFGS. `initial` is a tensor, or a dict or dataclass of them.

    The loss is differentiated and compiled. `progress` takes the iterations done and the loss.
    """
    layout = None
    if is_container(initial):
        layout, initial = raveled(initial)
        loss = layout.of_flat(loss)
    found = _optimize._lbfgs(loss, initial, iterations, corrections, gradient_tolerance, progress)
    found._layout = layout
    return found

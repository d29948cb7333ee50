"""The loss and its gradient for FOSCAT's `Synthesis`."""

import collections
from typing import Any

from bktensor.foscat._deferred import Deferred, Programs, Recording, computed, is_differentiated
from bktensor.foscat._tensor import Tensor


class LossBackend:
    """Stands in for `foscat.loss_backend_torch.loss_backend`."""

    def __init__(self, backend: Any, curr_gpu: int, mpi_rank: int) -> None:
        self.programs: dict[int, Programs] = collections.defaultdict(Programs)

    def loss(self, x: Any, batch: Any, loss_function: Any, KEEP_TRACK: Any) -> tuple[Any, ...]:
        """The loss and its gradient, and with KEEP_TRACK what else the function gives."""
        with Recording(self.programs[id(loss_function)], computed(Tensor.of(x).value)) as recording:
            unknown = Tensor(recording.unknown())
            if KEEP_TRACK is None:
                loss, extras = loss_function.eval(unknown, batch), []
            else:
                loss, *extras = loss_function.eval(unknown, batch, return_all=True)
            value, gradient = recording.value_and_gradient(_checked(loss))
        return Tensor(value.reshape(loss.shape)), Tensor(gradient), *extras


def _checked(loss: Any) -> Deferred:
    if not isinstance(loss, Tensor) or not is_differentiated(loss.value):
        raise RuntimeError(
            f"bktensor.foscat: the loss, a {type(loss).__name__}, has no gradient: "
            "it was not computed from the unknown by ops on tensors"
        )
    if loss.numel() != 1 or loss.is_complex():
        raise RuntimeError(
            f"bktensor.foscat: a loss is one real number, not {loss.dtype}{list(loss.shape)}"
        )
    value = loss.view([]).value
    assert isinstance(value, Deferred)
    return value

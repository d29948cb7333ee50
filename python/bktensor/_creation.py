"""The array API standard's ways to make a tensor, in terms of the library's."""

from typing import Any

import numpy as np

from bktensor import _core
from bktensor._core import Tensor
from bktensor._exchange import asarray, copy_of, in_precision
from bktensor.typing import DeviceLike, DTypeLike, ShapeLike, TensorLike

__all__ = ["arange", "empty_like", "full", "full_like", "linspace", "ones_like", "zeros_like"]


def _number(value: Any) -> Any:
    # Through NumPy, so that a bound that is being differentiated is refused.
    return np.asarray(value).item()


def arange(
    start: TensorLike,
    /,
    stop: TensorLike | None = None,
    step: TensorLike = 1,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> Tensor:
    """start, start + step and so on, short of stop. With one bound, that is the stop."""
    first, last = (0, start) if stop is None else (start, stop)
    bounds = _number(first), _number(last), _number(step)
    if dtype is None:
        whole = all(isinstance(bound, int) for bound in bounds)
        dtype = _core.int64 if whole else _core._precision(device)
    return _core._arange(*bounds, dtype, _core._device(device))


def linspace(
    start: complex,
    stop: complex,
    /,
    num: int,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    endpoint: bool = True,
) -> Tensor:
    """num evenly spaced values from start, which end at stop or one step short of it."""
    first, last, place = _number(start), _number(stop), _core._device(device)
    count = num + 1 if num >= 0 and not endpoint else num
    if not isinstance(first + last, complex):
        dtype = _core._precision(device) if dtype is None else dtype
        return _core._linspace(first, last, count, dtype, place)[:num]
    real = _core._linspace(first.real, last.real, count, _core.float64, place)
    imaginary = _core._linspace(first.imag, last.imag, count, _core.float64, place)
    dtype = in_precision(_core.complex128, device) if dtype is None else dtype
    return _core._complex(real, imaginary).astype(dtype)[:num]


def full(
    shape: ShapeLike,
    fill_value: TensorLike,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> Tensor:
    """A tensor of one value, by default in the dtype that `asarray` gives it."""
    dtype = asarray(fill_value, device=device).dtype if dtype is None else dtype
    if type(fill_value) is int:
        fill_value = asarray(fill_value, dtype=dtype, device=device)  # It must be in range.
    elif isinstance(fill_value, list | tuple):
        fill_value = copy_of(fill_value, _core._device(device))
    return _core._full(shape, fill_value, dtype, _core._device(device))


def full_like(
    x: TensorLike,
    /,
    fill_value: TensorLike,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> Tensor:
    """A tensor of one value with the shape of x, and by default with its dtype and device."""
    model = asarray(x)
    dtype = model.dtype if dtype is None else dtype
    return full(model.shape, fill_value, dtype=dtype, device=device or model.device)


def zeros_like(
    x: TensorLike, /, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Tensor:
    """`full_like` with zeros."""
    return full_like(x, False, dtype=dtype, device=device)


def ones_like(
    x: TensorLike, /, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Tensor:
    """`full_like` with ones."""
    return full_like(x, True, dtype=dtype, device=device)


def empty_like(
    x: TensorLike, /, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Tensor:
    """`full_like` with unspecified values."""
    return zeros_like(x, dtype=dtype, device=device)

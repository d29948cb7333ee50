"""Functions of the array API standard that are a few calls of the library's ops."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from bktensor import _core
from bktensor._core import Tensor
from bktensor._dtypes import result_type
from bktensor._exchange import DOUBLES, asarray, holds_only_numbers, is_weak
from bktensor.typing import TensorLike

__all__ = [
    "broadcast_arrays",
    "count_nonzero",
    "diff",
    "meshgrid",
    "moveaxis",
    "nonzero",
    "tensordot",
    "tril",
    "triu",
    "unique_all",
    "unique_counts",
    "unique_inverse",
    "unique_values",
    "unstack",
    "vecdot",
]


def _together(*operands: TensorLike, combined: bool = True) -> list[Tensor]:
    """Tensors on one device. Python's floats get the working precision, unless that would round
    them on their way to a double one: another operand's, or that in which all are `combined`.
    """
    ready = [x for x in operands if isinstance(x, Tensor) and not is_weak(x)]
    if len(ready) == len(operands):
        return ready
    device = ready[0].device if ready else None
    tensors = [
        x if isinstance(x, Tensor) and not is_weak(x) else asarray(x, device=device)
        for x in operands
    ]
    dtypes = [result_type(*tensors)] if combined else [x.dtype for x in tensors]
    if not any(dtype in DOUBLES for dtype in dtypes):
        return tensors
    doubles = {_core.float32: _core.float64, _core.complex64: _core.complex128}
    return [
        asarray(given, dtype=doubles[x.dtype], device=device)
        if x.dtype in doubles and holds_only_numbers(given)
        else x
        for given, x in zip(operands, tensors, strict=True)
    ]


def broadcast_arrays(*arrays: TensorLike) -> list[Tensor]:
    """Views of the tensors in the shape that they broadcast to."""
    tensors = _together(*arrays, combined=False)
    shape = np.broadcast_shapes(*(x.shape for x in tensors))
    return [_core.broadcast_to(x, shape) for x in tensors]


def meshgrid(*arrays: TensorLike, indexing: Literal["xy", "ij"] = "xy") -> list[Tensor]:
    """The coordinates of each point of a grid. 'xy' swaps the first two axes."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing must be 'xy' or 'ij', and not {indexing!r}")
    vectors = _together(*(_core.reshape(x, -1) for x in arrays), combined=False)
    return _core._meshgrid(vectors, indexing == "xy")


def moveaxis(
    x: TensorLike, source: int | Sequence[int], destination: int | Sequence[int], /
) -> Tensor:
    """A view with some axes in new places, and the rest in their order."""
    tensor = asarray(x)
    moved = normalize_axis_tuple(source, tensor.ndim)
    order = [axis for axis in range(tensor.ndim) if axis not in moved]
    for place, axis in sorted(
        zip(normalize_axis_tuple(destination, tensor.ndim), moved, strict=True)
    ):
        order.insert(place, axis)
    return _core.permute_dims(tensor, order)


def unstack(x: TensorLike, /, *, axis: int = 0) -> tuple[Tensor, ...]:
    """A view of each position along an axis."""
    return tuple(moveaxis(x, axis, 0))


def tril(x: TensorLike, /, *, k: int = 0) -> Tensor:
    """The matrices with zeros above diagonal k."""
    return _core._tril(asarray(x), k)


def triu(x: TensorLike, /, *, k: int = 0) -> Tensor:
    """The matrices with zeros below diagonal k."""
    return _core._triu(asarray(x), k)


def diff(
    x: TensorLike,
    /,
    *,
    axis: int = -1,
    n: int = 1,
    prepend: TensorLike | None = None,
    append: TensorLike | None = None,
) -> Tensor:
    """The differences between neighbours along an axis, taken n times."""
    return _core._diff(x, axis, n, prepend, append)


def count_nonzero(
    x: TensorLike, /, *, axis: int | Sequence[int] | None = None, keepdims: bool = False
) -> Tensor:
    """How many elements are not zero."""
    return _core.sum(_core.not_equal(x, 0), axis=axis, keepdims=keepdims)


def nonzero(x: TensorLike, /) -> tuple[Tensor, ...]:
    """The positions of those elements, for each axis. It cannot be compiled."""
    return tuple(_core._nonzero(x))


class UniqueAllResult(NamedTuple):
    """What `unique_all` gives."""

    values: Tensor
    indices: Tensor
    inverse_indices: Tensor
    counts: Tensor


class UniqueCountsResult(NamedTuple):
    """What `unique_counts` gives."""

    values: Tensor
    counts: Tensor


class UniqueInverseResult(NamedTuple):
    """What `unique_inverse` gives."""

    values: Tensor
    inverse_indices: Tensor


def unique_all(x: TensorLike, /) -> UniqueAllResult:
    """The distinct values in order, where each first occurs, the place of each element among them,
    and how often each occurs. Each NaN is distinct. It cannot be compiled.
    """
    return UniqueAllResult(*_core._unique(x))


def unique_counts(x: TensorLike, /) -> UniqueCountsResult:
    """Two parts of `unique_all`."""
    found = unique_all(x)
    return UniqueCountsResult(found.values, found.counts)


def unique_inverse(x: TensorLike, /) -> UniqueInverseResult:
    """Two parts of `unique_all`."""
    found = unique_all(x)
    return UniqueInverseResult(found.values, found.inverse_indices)


def unique_values(x: TensorLike, /) -> Tensor:
    """The distinct values, in order."""
    return unique_all(x).values


def vecdot(x1: TensorLike, x2: TensorLike, /, *, axis: int = -1) -> Tensor:
    """The sum of conj(x1) * x2 along an axis."""
    a, b = _together(x1, x2)
    # NumPy's check raises its AxisError, which is both a ValueError and an IndexError.
    normalize_axis_tuple(axis, min(a.ndim, b.ndim))
    return _core._vecdot(a, b, axis)


def tensordot(
    x1: TensorLike, x2: TensorLike, /, *, axes: int | tuple[Sequence[int], Sequence[int]] = 2
) -> Tensor:
    """The sum of products over the last axes of x1 and the first of x2, or over those listed."""
    a, b = _together(x1, x2)
    if isinstance(axes, int | np.integer):
        if axes < 0:
            raise ValueError(f"tensordot: the number of axes, {axes}, is negative")
        axes = range(-axes, 0), range(axes)
    left, right = axes
    # NumPy's check raises its AxisError, which is both a ValueError and an IndexError.
    return _core._tensordot(
        a, b, normalize_axis_tuple(left, a.ndim), normalize_axis_tuple(right, b.ndim)
    )

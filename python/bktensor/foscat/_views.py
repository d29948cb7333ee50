"""The ops whose results share memory with their operand in torch."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import bktensor as bk
from bktensor import _core
from bktensor.foscat._box import View
from bktensor.foscat._deferred import Value, apply, is_differentiated

ARRAY = "array"
Key = tuple[Any, ...]
"""An index that can be hashed. A slice is a tuple of three, and ARRAY stands for an operand."""


def _index(key: Key, arrays: Sequence[Any] = ()) -> tuple[Any, ...]:
    remaining = iter(arrays)
    return tuple(
        slice(*part) if type(part) is tuple else next(remaining) if part is ARRAY else part
        for part in key
    )


def get(x: bk.Tensor, *arrays: bk.Tensor, key: Key) -> bk.Tensor:
    return x[_index(key, arrays)]


def put(x: bk.Tensor, values: bk.Tensor, *arrays: bk.Tensor, key: Key) -> bk.Tensor:
    return x.at[_index(key, arrays)].set(values)


def indexed(key: Key) -> View:
    return View(
        lambda x: apply(get, x, key=key),
        lambda x, part: apply(put, x, part, key=key),
        # With an ellipsis, NumPy gives a view even of one element.
        lambda array: array[(*_index(key), ...)],
    )


def reshaped(shape: tuple[int, ...], surely_shared: bool) -> View:
    return View(
        lambda x: apply(bk.reshape, x, shape=shape),
        (lambda x, new: apply(bk.reshape, new, shape=x.shape)) if surely_shared else None,
        lambda array: array.reshape(shape),
    )


def permuted(axes: tuple[int, ...]) -> View:
    return View(
        lambda x: apply(bk.permute_dims, x, axes=axes),
        lambda _, new: apply(bk.permute_dims, new, axes=tuple(map(axes.index, range(len(axes))))),
        lambda array: array.transpose(axes),
    )


def _refuse_write(*_: Value) -> Value:
    raise RuntimeError("bktensor.foscat: an expanded tensor cannot be changed in place")


def expanded(shape: tuple[int, ...]) -> View:
    return View(
        lambda x: apply(bk.broadcast_to, x, shape=shape),
        _refuse_write,
        lambda array: np.broadcast_to(array, shape),
    )


def _write_detached(x: Value, new: Value) -> Value:
    if is_differentiated(x) or is_differentiated(new):
        raise NotImplementedError(
            "bktensor.foscat: detach() shares memory with a tensor that has a gradient. "
            "Use detach().clone() before changing it in place"
        )
    return new


def _read_only_conjugate(array: Any) -> Any:
    result = np.array(array.conj())
    result.flags.writeable = False
    return result


DETACHED = View(lambda x: apply(bk.stop_gradient, x), _write_detached, lambda array: array)
CONJUGATE = View(
    lambda x: apply(bk.conj, x), lambda _, new: apply(bk.conj, new), _read_only_conjugate
)
REAL = View(
    lambda x: apply(bk.real, x),
    lambda x, new: apply(_core._complex, new, apply(bk.imag, x)),
    lambda array: array.real,
)
IMAGINARY = View(
    lambda x: apply(bk.imag, x),
    lambda x, new: apply(_core._complex, apply(bk.real, x), new),
    lambda array: array.imag,
)

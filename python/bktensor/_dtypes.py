"""The array API standard's questions about dtypes."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from bktensor import _core
from bktensor._core import DType, Tensor
from bktensor._exchange import is_weak
from bktensor.typing import DTypeLike

__all__ = ["can_cast", "finfo", "iinfo", "isdtype", "result_type"]

_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}


@dataclass(frozen=True)
class FloatLimits:
    """The `bits`, `eps`, `max`, `min` and `smallest_normal` of a real `dtype`, from `finfo`."""

    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


@dataclass(frozen=True)
class IntegerLimits:
    """The `bits`, `max` and `min` of an integer `dtype`, from `iinfo`."""

    bits: int
    max: int
    min: int
    dtype: DType


def _stand_in(given: Any) -> Tensor:
    if isinstance(given, Tensor) or type(given) in (bool, int, float, complex):
        return _core._tensor(given)
    dtype = given.dtype if isinstance(given, np.ndarray | np.generic) else given
    return _core.empty(0, dtype=dtype)


def result_type(*arrays_and_dtypes: Tensor | DTypeLike | complex) -> DType:
    """The dtype in which these are combined. A Python number takes another's, within its kind."""
    if not arrays_and_dtypes:
        raise ValueError("result_type needs at least one tensor or dtype")
    numbers_last = sorted(
        arrays_and_dtypes,
        key=lambda given: isinstance(given, int | float | complex) or is_weak(given),
    )
    combined = functools.reduce(
        lambda a, b: _stand_in(_core._result_type(a, b)), map(_stand_in, numbers_last)
    )
    return combined.dtype


def can_cast(from_: Tensor | DTypeLike, to: DTypeLike, /) -> bool:
    """Whether promotion takes the first to the second."""
    return result_type(from_, to) == to


def isdtype(dtype: DTypeLike, kind: DType | str | tuple[DType | str, ...]) -> bool:
    """Whether the dtype is of a kind, such as 'real floating', or of one of several."""
    if isinstance(kind, tuple):
        return any(isdtype(dtype, each) for each in kind)
    if not isinstance(kind, str):
        return kind == dtype
    if kind not in _KINDS:
        raise ValueError(f"{kind!r} is not one of the kinds: {', '.join(_KINDS)}")
    return result_type(dtype).kind in _KINDS[kind]


def finfo(type: Tensor | DTypeLike, /) -> FloatLimits:
    """The limits of a floating dtype, or of the parts of a complex one."""
    dtype = result_type(type)
    if dtype == _core.bfloat16:
        largest = (2 - 2.0**-7) * 2.0**127
        return FloatLimits(16, 2.0**-7, largest, -largest, 2.0**-126, dtype)
    known = np.finfo(dtype.name)
    eps, most, tiny = float(known.eps), float(known.max), float(known.smallest_normal)
    return FloatLimits(known.bits, eps, most, -most, tiny, result_type(known.dtype))


def iinfo(type: Tensor | DTypeLike, /) -> IntegerLimits:
    """The limits of an integer dtype."""
    dtype = result_type(type)
    known = np.iinfo(dtype.name)
    return IntegerLimits(known.bits, known.max, known.min, dtype)

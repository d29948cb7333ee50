"""Dtypes that equal torch's, and torch's rules for combining them."""

import functools
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np

import bktensor as bk

_KINDS = {"b": 0, "u": 1, "i": 1, "f": 2, "c": 3}


class DType:
    """Equal to the dtype of torch with the same name."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.own: bk.DType = getattr(bk, name)
        self.kind = _KINDS[np.dtype(name).kind]
        self.is_floating_point = self.kind == _KINDS["f"]
        self.is_complex = self.kind == _KINDS["c"]

    def __eq__(self, other: object) -> bool:
        return self is other or (type(other).__module__ == "torch" and str(other) == repr(self))

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return f"torch.{self.name}"

    def __reduce__(self) -> tuple[Any, ...]:
        return named, (self.name,)


_NAMES = "bool uint8 int8 int16 int32 int64 float32 float64 complex64 complex128"
ALL = {name: DType(name) for name in _NAMES.split()}


def named(dtype: Any) -> DType:
    """From a name, or a dtype of ours, NumPy's or torch's."""
    name = str(dtype).removeprefix("torch.")
    if name not in ALL:
        raise NotImplementedError(f"bktensor.foscat: the dtype {dtype} is not covered")
    return ALL[name]


def default() -> DType:
    """float32, unless the script has called `torch.set_default_dtype`."""
    torch = sys.modules.get("torch")
    return named(torch.get_default_dtype() if torch else "float32")


def of_number(number: complex) -> DType:
    if isinstance(number, int):
        return ALL["bool" if isinstance(number, bool) else "int64"]
    return default() if isinstance(number, float) else _common(default(), ALL["complex64"])


def real_part(dtype: DType) -> DType:
    return ALL[{"complex64": "float32", "complex128": "float64"}.get(dtype.name, dtype.name)]


@functools.cache
def _common(a: DType, b: DType) -> DType:
    low, high = sorted([a, b], key=lambda dtype: dtype.kind)
    if low.kind < _KINDS["f"] <= high.kind:
        return high
    return ALL[np.promote_types(a.name, b.name).name]


def promoted(ranked: Iterable[tuple[int, DType]]) -> DType:
    """Tensors with axes have rank 0, those with none 1, and numbers 2.

    One of a later rank counts only if it is of a higher kind, as a float is beside integers.
    """
    (last_rank, result), *others = sorted(ranked, key=lambda pair: pair[0])
    for rank, dtype in others:
        if rank == last_rank:
            result = _common(result, dtype)
        elif dtype.kind > result.kind:
            keeps_width = result.is_floating_point
            result = _common(result, ALL["complex64"]) if keeps_width else dtype
            last_rank = last_rank if keeps_width else rank
    return result

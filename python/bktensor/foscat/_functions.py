"""What FOSCAT's `backend.backend` is in place of the module `torch`."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import bktensor as bk
from bktensor import _core
from bktensor.foscat import _dtypes
from bktensor.foscat._array import integers
from bktensor.foscat._tensor import Tensor, alike, combined


def _joined(*parts: bk.Tensor, join: Callable[..., bk.Tensor], axis: int) -> bk.Tensor:
    return join(parts, axis=axis)


def _joining(join: Callable[..., bk.Tensor]) -> Callable[..., Tensor]:
    def joined(tensors: Sequence[Any], dim: int = 0, *, axis: int | None = None) -> Tensor:
        parts = [Tensor.of(x) for x in tensors]
        dtype = _dtypes.promoted((0, x.dtype) for x in parts)
        first, *others = (x.to(dtype) for x in parts)
        return first.result(_joined, *others, join=join, axis=dim if axis is None else axis)

    return joined


def _filling(number: int) -> Callable[..., Tensor]:
    def filled(*shape: Any, dtype: Any = None, device: Any = None) -> Tensor:
        array = np.full(integers(*shape), number, _dtypes.named(dtype or _dtypes.default()).name)
        return Tensor(bk.asarray(array))

    return filled


def _filling_like(number: int) -> Callable[..., Tensor]:
    return lambda x, dtype=None: _filling(number)(x.shape, dtype=dtype or x.dtype)


def _where(condition: Any, a: Any, b: Any) -> Tensor:
    if np.isscalar(a) and np.isscalar(b):
        b = Tensor.of(np.asarray(b).item())
    return Tensor.of(condition).result(bk.where, *alike(a, b))


def _transformed(x: Any, transform: Callable[..., bk.Tensor], dims: Any, **options: Any) -> Tensor:
    result = Tensor.of(alike(x, inexact=True)[0]).result(transform, **options)
    # torch moves the axes that it transforms to the end of its memory.
    if dims is not None and min(dim % result.ndim for dim in dims) < result.ndim - len(dims):
        result.contiguous_in_torch = False
    return result


def _along_one(transform: Callable[..., bk.Tensor]) -> Callable[..., Tensor]:
    def along(x: Any, n: int | None = None, dim: int = -1, norm: str | None = None) -> Tensor:
        return _transformed(x, transform, [dim], n=n, axis=dim, norm=norm or "backward")

    return along


def _along_many(transform: Callable[..., bk.Tensor], usual: Any) -> Callable[..., Tensor]:
    def along(x: Any, s: Any = None, dim: Any = usual, norm: str | None = None) -> Tensor:
        sizes, axes = (None if given is None else integers(given) for given in (s, dim))
        return _transformed(x, transform, axes, s=sizes, axes=axes, norm=norm or "backward")

    return along


class _Namespace:
    def __init__(self, name: str, members: dict[str, Any]) -> None:
        vars(self).update(members, __name__=name)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"bktensor.foscat does not cover {vars(self).get('__name__')}.{name}")


def _method_as_function(name: str) -> Callable[..., Any]:
    return lambda x, *args, **kwargs: getattr(Tensor.of(x), name)(*args, **kwargs)


_METHODS = """abs all angle any arctan2 argmax argmin atan2 clamp clip clone conj cos exp
flatten flip is_complex isfinite isnan log log10 log1p matmul max maximum mean min minimum neg
numel permute relu repeat_interleave reshape roll sigmoid sign sin sqrt square squeeze std
sum tanh tile transpose unsqueeze var"""

_FFT = {
    **{name: _along_one(getattr(bk.fft, name)) for name in ["fft", "ifft", "rfft", "irfft"]},
    **{f"{name}n": _along_many(getattr(bk.fft, f"{name}n"), None) for name in ["fft", "ifft"]},
    **{f"{name}2": _along_many(getattr(bk.fft, f"{name}n"), (-2, -1)) for name in ["fft", "ifft"]},
}
_FUNCTIONS: dict[str, Any] = {
    **{name: _method_as_function(name) for name in _METHODS.split()},
    # Their first operand may be a number, which a tensor would round to float32.
    **{name: getattr(Tensor, name) for name in ["add", "sub", "mul", "div", "pow"]},
    "cat": _joining(bk.concat),
    "concat": _joining(bk.concat),
    "stack": _joining(bk.stack),
    "complex": functools.partial(combined, _core._complex),
    "real": lambda x: Tensor.of(x).real,
    "imag": lambda x: Tensor.of(x).imag,
    "where": _where,
    "zeros": _filling(0),
    "ones": _filling(1),
    "zeros_like": _filling_like(0),
    "ones_like": _filling_like(1),
    "from_numpy": Tensor.of,
}

torch: Any = _Namespace(
    "torch", {**_FUNCTIONS, **_dtypes.ALL, "Tensor": Tensor, "fft": _Namespace("torch.fft", _FFT)}
)

_OPERATORS = {
    "__div__": "div",
    "__truediv__": "div",
    "lt": "__lt__",
    "le": "__le__",
    "gt": "__gt__",
    "ge": "__ge__",
    "eq": "__eq__",
    "ne": "__ne__",
}


def in_place_of(function: Any) -> Callable[..., Any]:
    """Ours, for a function of torch or a method of its tensors."""
    name = function.__name__
    if name in _OPERATORS:
        return _method_as_function(_OPERATORS[name])
    found = _FFT.get(name.removeprefix("fft_")) if name.startswith("fft_") else _FUNCTIONS.get(name)
    # As a method, `where` has its operands in another order.
    if found is None or function.__qualname__ == "TensorBase.where":
        # As a TypeError, this would be swallowed by torch's operators.
        raise NotImplementedError(f"bktensor.foscat does not cover torch's {name}")
    return found

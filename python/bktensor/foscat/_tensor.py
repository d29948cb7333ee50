"""The tensor that FOSCAT is given in place of torch's."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

import bktensor as bk
from bktensor.foscat import _dtypes
from bktensor.foscat._array import Array, integers
from bktensor.foscat._dtypes import DType

Method = Callable[..., "Tensor"]
_NUMBERS = (bool, int, float, complex)
_INEXACT = {dtype for dtype in _dtypes.ALL.values() if dtype.is_floating_point or dtype.is_complex}


def _operand(x: Any) -> Any:
    """A tensor, or one of Python's numbers."""
    if type(x) is Tensor or type(x) in _NUMBERS:
        return x
    return x.item() if isinstance(x, np.generic) else Tensor.of(x)


def _in_dtype(x: Any, dtype: DType) -> Any:
    """What is real stays so, which saves half of a product with a complex value."""
    is_complex = x.is_complex() if isinstance(x, Tensor) else type(x) is complex
    wanted = dtype if is_complex else _dtypes.real_part(dtype)
    if isinstance(x, Tensor):
        return x.to(wanted)
    return float(x) if wanted.is_floating_point else Tensor(bk.asarray(np.array(x, wanted.name)))


def alike(*operands: Any, inexact: bool = False) -> list[Any]:
    """As tensors and floats of the precision that torch would compute in."""
    given = [_operand(x) for x in operands]
    dtypes = {x.dtype if isinstance(x, Tensor) else type(x) for x in given} - {float}
    if len(dtypes) == 1 and dtypes <= _INEXACT:
        return given
    ranked = [
        (0 if x.shape else 1, x.dtype) if isinstance(x, Tensor) else (2, _dtypes.of_number(x))
        for x in given
    ]
    dtype = _dtypes.promoted([*ranked, (2, _dtypes.default())] if inexact else ranked)
    return [_in_dtype(x, dtype) for x in given]


def _swapped(b: Any, a: Any, *, function_of_two: Callable[..., Any]) -> Any:
    return function_of_two(a, b)


def combined(function: Callable[..., Any], a: Any, b: Any, inexact: bool = False) -> "Tensor":
    a, b = alike(a, b, inexact=inexact)
    if isinstance(a, Tensor):
        return a.result(function, b)
    return Tensor.of(b).result(_swapped, a, function_of_two=function)


def _binary(function: Callable[..., Any], inexact: bool = False) -> tuple[Method, Method, Method]:
    """An operator, its reflection, and its form in place."""

    def plain(self: "Tensor", other: Any) -> Any:
        return combined(function, self, other, inexact) if _is_operand(other) else NotImplemented

    def reflected(self: "Tensor", other: Any) -> Any:
        return combined(function, other, self, inexact) if _is_operand(other) else NotImplemented

    def in_place(self: "Tensor", other: Any) -> Any:
        return self.replace(plain(self, other)) if _is_operand(other) else NotImplemented

    return plain, reflected, in_place


def _method(function: Callable[..., Any], inexact: bool = False) -> Method:
    return lambda self, other: combined(function, self, other, inexact)


def _in_place(method: Method) -> Method:
    return lambda self, other: self.replace(method(self, other))


def _is_operand(x: object) -> bool:
    """What is not gets its own turn at the operator: FOSCAT's set of statistics, or an array.

    So as with torch, NumPy works out `tensor * array`, and chooses its dtype.
    """
    return isinstance(x, _NUMBERS) or (hasattr(x, "__array__") and not isinstance(x, np.ndarray))


def _unary(function: Callable[..., Any], inexact: bool = True) -> Method:
    return lambda self: alike(self, inexact=inexact)[0].result(function)


def _axes(dim: Any, axis: Any) -> tuple[int, ...] | None:
    chosen = axis if dim is None else dim
    return None if chosen is None else integers(chosen) or None


def _reduction(function: Callable[..., Any]) -> Method:
    def reduce(
        self: "Tensor",
        dim: Any = None,
        keepdim: bool = False,
        *,
        axis: Any = None,
        keepdims: bool = False,
    ) -> "Tensor":
        return self.result(function, axis=_axes(dim, axis), keepdims=keepdim or keepdims)

    return reduce


def _spread(function: Callable[..., Any]) -> Method:
    def spread(
        self: "Tensor",
        dim: Any = None,
        unbiased: bool = True,
        keepdim: bool = False,
        *,
        axis: Any = None,
        correction: float | None = None,
    ) -> "Tensor":
        if isinstance(dim, bool):
            dim, unbiased = None, dim
        lost = float(unbiased if correction is None else correction)
        return self.result(function, axis=_axes(dim, axis), correction=lost, keepdims=keepdim)

    return spread


class Extremes(NamedTuple):
    values: "Tensor"
    indices: "Tensor"


def _extreme(overall: Callable[..., Any], place: Callable[..., Any], of_two: str) -> Any:
    def extreme(self: "Tensor", dim: Any = None, keepdim: bool = False) -> Any:
        if dim is None:
            return self.result(overall)
        if not isinstance(dim, int | np.integer):
            return getattr(self, of_two)(dim)
        indices = self.result(place, axis=int(dim), keepdims=True)
        found = self.result(bk.take_along_axis, indices, axis=int(dim)), indices
        return Extremes(*(x if keepdim else x.squeeze(int(dim)) for x in found))

    return extreme


def _power(x: bk.Tensor, *, exponent: float) -> bk.Tensor:
    return x**exponent


# Written with `where`, these have torch's gradients where they have a corner.
def _relu(x: bk.Tensor) -> bk.Tensor:
    return bk.where(x <= 0, 0, x)


def _at_least(x: bk.Tensor, low: bk.Tensor) -> bk.Tensor:
    return bk.where(x >= low, x, _unless_nan(x, low))


def _at_most(x: bk.Tensor, high: bk.Tensor) -> bk.Tensor:
    return bk.where(x <= high, x, _unless_nan(x, high))


def _abs(x: bk.Tensor) -> bk.Tensor:
    return bk.abs(_unless_nan(x, x) if x.dtype.kind == "f" else x)


def _sign(x: bk.Tensor) -> bk.Tensor:
    return bk.sign(bk.where(bk.isnan(x), bk.zeros_like(x), x))


def _unless_nan(x: bk.Tensor, otherwise: bk.Tensor) -> bk.Tensor:
    """A NaN stays and has no slope, so that a gap which a loss leaves out spoils no gradient."""
    return bk.where(bk.isnan(x), bk.stop_gradient(x), otherwise)


def _sum(x: bk.Tensor, **options: Any) -> bk.Tensor:
    """torch has no use for uint64."""
    return bk.sum(bk.astype(x, bk.int64) if x.dtype.kind == "u" else x, **options)


def _repeated(x: bk.Tensor, *, count: int, axis: int | None) -> bk.Tensor:
    return bk.repeat(x, count, axis=axis)


def _tiled(x: bk.Tensor, *, counts: tuple[int, ...]) -> bk.Tensor:
    return bk.tile(x, counts)


class Tensor(Array):
    """Has the everyday part of the interface of `torch.Tensor`, with its dtypes and aliasing.

    Whatever else is asked of it raises.
    """

    __slots__ = ()
    __array_priority__ = 1000

    def replace(self, result: "Tensor") -> "Tensor":
        """Finishes an op in place."""
        if result.shape != self.shape or result.dtype.kind > self.dtype.kind:
            raise RuntimeError(
                f"a result of {result.dtype}{list(result.shape)} cannot be stored in place "
                f"in {self.dtype}{list(self.shape)}"
            )
        self.store(result.to(self.dtype).value)
        return self

    __add__, __radd__, __iadd__ = _binary(bk.add)
    __sub__, __rsub__, __isub__ = _binary(bk.subtract)
    __mul__, __rmul__, __imul__ = _binary(bk.multiply)
    __truediv__, __rtruediv__, __itruediv__ = _binary(bk.divide, inexact=True)
    __floordiv__, __rfloordiv__, __ifloordiv__ = _binary(bk.floor_divide)
    __mod__, __rmod__, __imod__ = _binary(bk.remainder)
    __and__, __rand__, __iand__ = _binary(bk.bitwise_and)
    __or__, __ror__, __ior__ = _binary(bk.bitwise_or)
    __matmul__, __rmatmul__ = _binary(bk.matmul)[:2]
    __rpow__ = _binary(bk.pow)[1]
    __ne__ = _binary(bk.not_equal)[0]  # type: ignore[assignment]
    __lt__ = _binary(bk.less)[0]
    __le__ = _binary(bk.less_equal)[0]
    __gt__ = _binary(bk.greater)[0]
    __ge__ = _binary(bk.greater_equal)[0]
    __hash__ = object.__hash__
    add = _method(bk.add)
    sub = _method(bk.subtract)
    mul = _method(bk.multiply)
    div = _method(bk.divide, inexact=True)
    add_, sub_, mul_, div_ = map(_in_place, [add, sub, mul, div])
    matmul = _method(bk.matmul)
    maximum = _method(bk.maximum)
    minimum = _method(bk.minimum)
    atan2 = arctan2 = _method(bk.atan2, inexact=True)

    def __eq__(self, other: object) -> Any:
        """Of torch's operators, this alone takes an array itself."""
        is_taken = _is_operand(other) or isinstance(other, np.ndarray)
        return combined(bk.equal, self, other) if is_taken else NotImplemented

    def pow(self, exponent: Any) -> "Tensor":
        base, power = alike(self, exponent)
        if isinstance(power, Tensor):
            return combined(bk.pow, base, power)
        # The compiler turns the usual powers into products and roots, if it knows them.
        return Tensor.of(base).result(_power, exponent=power)

    def __pow__(self, exponent: Any) -> Any:
        return self.pow(exponent) if _is_operand(exponent) else NotImplemented

    def __ipow__(self, exponent: Any) -> Any:
        return self.replace(self.pow(exponent)) if _is_operand(exponent) else NotImplemented

    __neg__ = neg = _unary(bk.negative, inexact=False)
    __abs__ = abs = _unary(_abs, inexact=False)
    __invert__ = _unary(bk.bitwise_invert, inexact=False)
    sign = _unary(_sign, inexact=False)
    square = _unary(bk.square, inexact=False)
    relu = _unary(_relu, inexact=False)
    isnan = _unary(bk.isnan)
    isfinite = _unary(bk.isfinite)
    sqrt = _unary(bk.sqrt)
    exp = _unary(bk.exp)
    log = _unary(bk.log)
    log10 = _unary(bk.log10)
    log1p = _unary(bk.log1p)
    sin = _unary(bk.sin)
    cos = _unary(bk.cos)
    tanh = _unary(bk.tanh)
    sigmoid = _unary(bk.sigmoid)
    angle = _unary(bk.angle)

    sum = _reduction(_sum)
    mean = _reduction(bk.mean)
    any = _reduction(bk.any)
    all = _reduction(bk.all)
    argmin = _reduction(bk.argmin)
    argmax = _reduction(bk.argmax)
    std = _spread(bk.std)
    var = _spread(bk.var)
    min = _extreme(bk.min, bk.argmin, "minimum")
    max = _extreme(bk.max, bk.argmax, "maximum")

    def clamp(self, min: Any = None, max: Any = None) -> "Tensor":
        raised = self if min is None else combined(_at_least, self, min)
        return raised if max is None and min is not None else combined(_at_most, raised, max)

    clip = clamp

    def flip(self, dims: Any) -> "Tensor":
        return self.result(bk.flip, axis=integers(dims))

    def roll(self, shifts: Any, dims: Any = None, *, axis: Any = None) -> "Tensor":
        return self.result(bk.roll, shift=integers(shifts), axis=_axes(dims, axis))

    def tile(self, dims: Any) -> "Tensor":
        return self.result(_tiled, counts=integers(dims))

    def repeat_interleave(self, repeats: int, dim: int | None = None) -> "Tensor":
        return self.result(_repeated, count=operator.index(repeats), axis=dim)

    def copy_(self, source: Any) -> "Tensor":
        self[...] = source
        return self

    fill_ = copy_

    def zero_(self) -> "Tensor":
        return self.copy_(0)

    def type(self, dtype: Any) -> "Tensor":
        return self.to(dtype=dtype)

    def double(self) -> "Tensor":
        return self.to("float64")

    def float(self) -> "Tensor":
        return self.to("float32")

    def long(self) -> "Tensor":
        return self.to("int64")

    @classmethod
    def __torch_function__(
        cls,
        function: Any,
        types: Any,
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        """A function of torch's own has been given one of these tensors."""
        from bktensor.foscat._functions import in_place_of

        return in_place_of(function)(*args, **(kwargs or {}))

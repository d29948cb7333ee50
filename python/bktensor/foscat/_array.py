"""The half of torch's tensor that does no arithmetic: its form, views, indexing and conversions."""

import itertools
import math
import operator
from collections.abc import Callable, Hashable, Iterator
from typing import Any, NoReturn, Self

import numpy as np

import bktensor as bk
from bktensor.foscat import _dtypes, _views
from bktensor.foscat._box import Box
from bktensor.foscat._deferred import apply, computed, gradients_are_on, is_differentiated
from bktensor.foscat._dtypes import DType

_WHOLE = (None, None, None)


def is_torch_tensor(x: object) -> bool:
    return type(x).__module__.partition(".")[0] == "torch" and hasattr(x, "requires_grad")


def integers(*sizes: Any) -> tuple[int, ...]:
    """Of `f(2, 3)` and `f([2, 3])` alike."""
    is_list = len(sizes) == 1 and isinstance(sizes[0], tuple | list | np.ndarray)
    return tuple(map(operator.index, sizes[0] if is_list else sizes))


def converted(x: bk.Tensor, *, dtype: bk.DType) -> bk.Tensor:
    return bk.astype(x, dtype)


class Array(Box):
    __slots__ = ()

    device = "cpu"
    """For torch, which FOSCAT hands it to. The setting BK_BACKEND says where the values are."""

    @classmethod
    def of(cls, x: Any) -> Self:
        """Shares the memory of an array, as `torch.as_tensor` does."""
        if isinstance(x, cls):
            return x
        if is_torch_tensor(x):
            if x.requires_grad:
                raise NotImplementedError(
                    "bktensor.foscat: no gradient can reach a tensor of torch's own. "
                    "Use foscat.Synthesis, or detach() it"
                )
            x = x.cpu().resolve_conj().numpy()
        array = np.asarray(x)
        if array.dtype.kind in "fc" and not isinstance(x, np.ndarray | np.generic | bk.Tensor):
            array = array.astype(_dtypes.of_number(array.dtype.type().item()).name)
        _dtypes.named(array.dtype.name)
        return cls.sharing(array)

    def result(self, function: Callable[..., Any], *others: Any, **options: Hashable) -> Self:
        """A new tensor. `others` are tensors or floats."""
        operands = [self, *others]
        return type(self)(
            apply(function, *(x.value if isinstance(x, Box) else x for x in operands), **options),
            # torch lays a result out as its operands are.
            all(x.contiguous_in_torch for x in operands if isinstance(x, Box)),
        )

    @property
    def shape(self) -> tuple[int, ...]:
        return self._value.shape

    @property
    def dtype(self) -> DType:
        return _dtypes.ALL[self._value.dtype.name]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def requires_grad(self) -> bool:
        return is_differentiated(self.value)

    def dim(self) -> int:
        return self.ndim

    def size(self, dim: int | None = None) -> Any:
        return self.shape if dim is None else self.shape[dim]

    def numel(self) -> int:
        return math.prod(self.shape)

    def is_complex(self) -> bool:
        return self.dtype.is_complex

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of a tensor with no axes")
        return self.shape[0]

    def __iter__(self) -> Iterator[Self]:
        return (self[i] for i in range(len(self)))

    def reshape(self, *shape: Any) -> Self:
        sizes = integers(*shape)
        same_axes = [n for n in sizes if n != 1] == [n for n in self.shape if n != 1]
        view = _views.reshaped(sizes, self.contiguous_in_torch or same_axes)
        return self.viewed(view, self.contiguous_in_torch)

    def view(self, *shape: Any) -> Self:
        return self.viewed(_views.reshaped(integers(*shape), True), self.contiguous_in_torch)

    def contiguous(self) -> Self:
        if self.contiguous_in_torch:
            return self
        return self.viewed(_views.reshaped(self.shape, False), False)

    def flatten(self, start_dim: int = 0, end_dim: int = -1) -> Self:
        shape = self.shape or (1,)
        start, stop = range(len(shape))[start_dim], range(len(shape))[end_dim] + 1
        return self.reshape(*shape[:start], math.prod(shape[start:stop]), *shape[stop:])

    def unsqueeze(self, dim: int) -> Self:
        place = range(self.ndim + 1)[dim]
        return self.view([*self.shape[:place], 1, *self.shape[place:]])

    def squeeze(self, dim: int | None = None) -> Self:
        axes = range(self.ndim) if dim is None else [range(self.ndim)[dim]]
        return self.view([n for axis, n in enumerate(self.shape) if n != 1 or axis not in axes])

    def permute(self, *dims: Any) -> Self:
        axes = tuple(range(self.ndim)[dim] for dim in integers(*dims))
        return self.viewed(_views.permuted(axes), False)

    def transpose(self, dim0: int, dim1: int) -> Self:
        axes = list(range(self.ndim))
        axes[dim0], axes[dim1] = axes[dim1], axes[dim0]
        return self.permute(axes)

    @property
    def T(self) -> Self:
        return self.permute(list(reversed(range(self.ndim))))

    def expand(self, *shape: Any) -> Self:
        sizes = integers(*shape)
        kept = tuple(self.shape[i - len(sizes)] if n == -1 else n for i, n in enumerate(sizes))
        return self.viewed(_views.expanded(kept), False)

    @property
    def real(self) -> Self:
        return self.viewed(_views.REAL, False) if self.is_complex() else self

    @property
    def imag(self) -> Self:
        if not self.is_complex():
            raise RuntimeError(f"imag: the tensor is {self.dtype}, which is not complex")
        return self.viewed(_views.IMAGINARY, False)

    def conj(self) -> Self:
        if not self.is_complex():
            return self
        return self.viewed(_views.CONJUGATE, self.contiguous_in_torch)

    def detach(self) -> Self:
        return self.viewed(_views.DETACHED, self.contiguous_in_torch)

    def clone(self) -> Self:
        source = self if gradients_are_on() else self.detach()
        return type(self)(source.value, self.contiguous_in_torch)

    def _split(self, index: Any) -> tuple[Self, _views.Key, list[Self]]:
        """The view that the integers and slices give, and what the arrays then take from it.

        In this order, unlike in NumPy, an integer has no say in where the arrays' axes go.
        """
        basic: list[Any] = []
        arrays: list[Self] = []
        mask_sizes: list[int | None] = []
        if isinstance(index, list) and not all(map(np.isscalar, index)):
            raise NotImplementedError(
                "bktensor.foscat: torch may read a nested list as several indices. "
                "Use a tuple for that, or an array for one index"
            )
        for part in index if isinstance(index, tuple) else (index,):
            if isinstance(part, slice):
                ends = part.start, part.stop, part.step
                basic.append(tuple(None if end is None else operator.index(end) for end in ends))
            elif part is None or part is ...:
                basic.append(part)
            elif isinstance(part, int | np.integer) and not isinstance(part, bool):
                basic.append(int(part))
            elif not (array := self.of(part)).shape:
                if array.dtype.name == "bool":
                    raise NotImplementedError("bktensor.foscat: a lone bool is no index")
                basic.append(operator.index(array))
            else:
                is_mask = array.dtype.name in ("bool", "uint8")
                found = [*map(self.of, np.nonzero(array._host()))] if is_mask else [array]
                arrays += found
                mask_sizes += array.shape if is_mask else [None]
                basic += [_views.ARRAY] * len(found)
        if ... in basic:
            # Nor does an ellipsis that stands for no axes keep two arrays apart.
            place = basic.index(...)
            basic[place : place + 1] = [_WHOLE] * (self.ndim - len(basic) + basic.count(None) + 1)
        key = tuple(_WHOLE if part is _views.ARRAY else part for part in basic)
        inner = itertools.dropwhile(lambda part: part is None or type(part) is int, key)
        is_block = all(part in (_WHOLE, None) for part in inner)
        view = self.viewed(_views.indexed(key), self.contiguous_in_torch and is_block)

        rest = [part if part is _views.ARRAY else _WHOLE for part in basic if type(part) is not int]
        sizes = [size for size, part in zip(view.shape, rest, strict=False) if part is _views.ARRAY]
        for size, mask_size in zip(sizes, mask_sizes, strict=True):
            if mask_size not in (None, size):
                raise IndexError(f"a mask of {mask_size} elements cannot index an axis of {size}")
        return view, tuple(rest), arrays

    def __getitem__(self, index: Any) -> Self:
        view, key, arrays = self._split(index)
        return view.result(_views.get, *arrays, key=key) if arrays else view

    def __setitem__(self, index: Any, values: Any) -> None:
        view, key, arrays = self._split(index)
        is_number = isinstance(values, int | float | complex)
        new = self.of(np.asarray(values) if is_number else values).to(self.dtype)
        target = view.result(_views.get, *arrays, key=key).shape if arrays else view.shape
        while new.ndim > len(target) and len(new) == 1:
            new = new[0]
        new = new.expand(target)
        view.store((view.result(_views.put, new, *arrays, key=key) if arrays else new).value)

    def to(self, *targets: Any, dtype: Any = None, device: Any = None) -> Self:
        """To a dtype. A device is passed over."""
        for target in targets:
            if isinstance(target, Box) or is_torch_tensor(target):
                dtype = target.dtype
            elif not str(target).startswith(("cpu", "cuda")):
                dtype = target
        if dtype is None or (wanted := _dtypes.named(dtype)) is self.dtype:
            return self
        source = self if wanted.is_complex or wanted.name == "bool" else self.real
        return source.result(converted, dtype=wanted.own)

    def cpu(self) -> Self:
        return self

    def _host(self) -> Any:
        return np.asarray(computed(self.value))

    def numpy(self) -> Any:
        if not self.requires_grad:
            return self.shared_array()
        if gradients_are_on():
            raise RuntimeError(
                "bktensor.foscat: NumPy would lose this tensor's gradient. Use detach().numpy()"
            )
        return self.detach().shared_array()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self.numpy(), dtype, copy=copy)

    def __array_wrap__(self, array: Any, *_: Any) -> Self:
        """As in torch, `np.log(x)` is a tensor again, whose `std` and `max` are not NumPy's."""
        return self.of(array.astype(np.uint8) if array.dtype == bool else array)

    def __dlpack__(self, **options: Any) -> Any:
        return self.numpy().__dlpack__(**options)

    def __dlpack_device__(self) -> Any:
        return self.numpy().__dlpack_device__()

    def __reduce__(self) -> tuple[Any, ...]:
        return self.of, (self.numpy(),)

    def item(self) -> Any:
        return self._host().item()

    def tolist(self) -> Any:
        return self._host().tolist()

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __index__(self) -> int:
        return operator.index(self.item())

    def __format__(self, spec: str) -> str:
        return format(repr(self) if self.shape else self.item(), spec)

    def __repr__(self) -> str:
        return f"tensor({np.array2string(self._host(), separator=', ', prefix='tensor(')})"

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"bktensor.foscat does not cover torch's Tensor.{name}")

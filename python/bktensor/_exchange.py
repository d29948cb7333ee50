"""Arrays to and from other libraries."""

from typing import Any

import numpy as np

from bktensor import _core
from bktensor._core import Device, DType, Tensor
from bktensor.typing import DeviceLike, DTypeLike

HOST = (1, 0)
"""DLPack's name for the host's memory."""

DOUBLES = (_core.float64, _core.complex128)


def from_dlpack(x: Any, /, *, device: DeviceLike | None = None, copy: bool | None = None) -> Tensor:
    """A tensor that shares the memory of an array of NumPy, PyTorch, JAX or the like.

    Nothing may write to that memory while the tensor is in use. `copy=True` lifts that rule.
    """
    if not hasattr(x, "__dlpack__"):
        raise TypeError(f"from_dlpack: {type(x).__name__} has no __dlpack__. Use asarray")
    if isinstance(x, Tensor):
        return asarray(x, device=device, copy=copy)
    if hasattr(x, "resolve_neg"):
        x = x.resolve_neg()  # PyTorch leaves a pending negation out of what it lends.
    kind, number = x.__dlpack_device__()
    on_gpu = kind == 2
    place = _core._device(f"cuda:{number}" if on_gpu and device is None else device)
    # The producer then has the default stream wait for its work, and our own stream follows that.
    ordering = {"stream": 1} if on_gpu else {}
    try:
        capsule = x.__dlpack__(max_version=(1, 0), **ordering)
    except TypeError:
        capsule = x.__dlpack__(**ordering)
    shared = _core._from_capsule(capsule, place)
    if copy is False and shared.__dlpack_device__()[0] != kind and kind == HOST[0]:
        raise ValueError(f"from_dlpack: {place} cannot use host memory without a copy")
    return _core._duplicate(shared) if copy else shared


def _holds_tensor(value: object) -> bool:
    if isinstance(value, list | tuple):
        return any(_holds_tensor(item) for item in value if not isinstance(item, float | int))
    return isinstance(value, Tensor)


def is_weak(value: object) -> bool:
    """Whether it is a tensor that yields in promotion, as Python's floats become in a transform."""
    return isinstance(value, Tensor) and _core._is_weak(value)


def holds_only_numbers(value: object) -> bool:
    """Whether it is one of Python's numbers or a list of them, whether traced or not."""
    if isinstance(value, list | tuple):
        return all(map(holds_only_numbers, value))
    return _is_pure_python(value) or is_weak(value)


def _is_narrow(part: object) -> bool:
    narrow = _core.float16, _core.bfloat16, _core.float32, _core.complex64
    return isinstance(part, Tensor) and part.dtype in narrow


def _stacked(items: Any, device: Device, in_double: bool = False) -> Tensor:
    """A list that holds tensors. `in_double` keeps narrower ones from rounding its numbers."""

    def part_of(item: Any) -> Any:
        if isinstance(item, list | tuple) and _holds_tensor(item):
            return _stacked(item, device, in_double)
        if isinstance(item, float | int | complex):
            return item
        x = copy_of(item, device)
        if in_double and _is_narrow(x):
            return x.astype(_core.complex128 if x.dtype == _core.complex64 else _core.float64)
        return x

    parts = [part_of(item) for item in items]
    if not any(isinstance(part, Tensor) and not is_weak(part) for part in parts):
        # Numbers alone would be stacked on the default device, and a traced tensor cannot move.
        parts = [_core._tensor(part).to_device(device) for part in parts]
    x = _core.stack(parts)
    if (
        x.dtype in DOUBLES
        and any(
            isinstance(item, list | tuple) and _is_narrow(part)
            for item, part in zip(items, parts, strict=True)
        )
        and not in_double
    ):
        return _stacked(items, device, in_double=True)
    return x.to_device(device)


def copy_of(value: Any, device: Device) -> Tensor:
    """In the dtype that NumPy would give it."""
    if isinstance(value, Tensor):
        return value
    if _holds_tensor(value):
        return _stacked(value, device)
    if hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray):
        return from_dlpack(value, device=device, copy=True)
    if isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
        raise ValueError("a tensor has no mask: fill the array's masked elements first")
    array = np.asarray(value)
    if array.dtype.kind not in "biufc" or array.dtype.char in "gG":
        raise TypeError(f"a tensor cannot be made from {type(value).__name__} of {array.dtype}")
    # DLPack counts strides in whole elements, which those of a record's field need not be.
    dense = np.require(array, array.dtype.newbyteorder("="), ["ALIGNED", "C_CONTIGUOUS"])
    return _core._duplicate(_core._from_capsule(dense.__dlpack__(max_version=(1, 0)), device))


def in_precision(dtype: DType, device: DeviceLike | None) -> DType:
    """The dtype that Python's numbers get, where NumPy would give them `dtype`."""
    if _core._precision(device) == _core.float64:
        return dtype
    return {_core.float64: _core.float32, _core.complex128: _core.complex64}.get(dtype, dtype)


def _is_pure_python(value: object) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_pure_python, value))
    return type(value) in (bool, int, float, complex)


def _numbers_as(numbers: object, dtype: Any) -> Any:
    try:
        return np.array(numbers, float if dtype == _core.bfloat16 else dtype)
    except OverflowError as error:
        raise ValueError(str(error)) from None


def asarray(
    obj: Any,
    /,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    copy: bool | None = None,
) -> Tensor:
    """A tensor from an array, a list or a number. Python's floats get the working precision.

    An array is copied, so that its owner may go on changing it. With `copy=False` its memory is
    shared, as by `from_dlpack`.
    """
    if isinstance(obj, Tensor):
        if dtype is None and is_weak(obj):
            dtype = in_precision(obj.dtype, device)
        x = obj if device is None else obj.to_device(device)
        x = _core._duplicate(x) if copy else x
    elif copy is False:
        if not hasattr(obj, "__dlpack__"):
            raise ValueError(f"asarray: {type(obj).__name__} cannot be used without a copy")
        x = from_dlpack(obj, device=device, copy=False)
    elif _is_pure_python(obj):
        x = copy_of(_numbers_as(obj, dtype), _core._device(device))
        dtype = in_precision(x.dtype, device) if dtype is None else dtype
    elif _holds_tensor(obj):
        x = _stacked(obj, _core._device(device), in_double=any(d == dtype for d in DOUBLES))
        if dtype is None and holds_only_numbers(obj):
            dtype = in_precision(x.dtype, device)
    else:
        x = copy_of(obj, _core._device(device))
    if dtype is None or x.dtype == dtype:
        # The result has a dtype of its own, which no longer yields.
        return x.astype(x.dtype) if is_weak(x) else x
    if copy is False:
        raise ValueError(f"asarray: {x.dtype} cannot become {dtype} without a copy")
    return x.astype(dtype)


def to_numpy(x: Tensor, dtype: Any, copy: bool | None) -> Any:
    """A read-only view of the tensor's memory, unless a copy is asked for or needed."""
    if x.dtype == _core.bfloat16:
        if dtype is None:
            raise TypeError("NumPy has no bfloat16: convert the tensor to float32 first")
        x = x.astype(_core.float32)
    array = np.from_dlpack(x, device="cpu", copy=False if copy is False else None)
    return np.array(array, dtype, copy=copy, order="C" if copy else "K")


_CALL_METHODS = frozenset(
    "all amax amin any argmax argmin argsort around clip cumprod cumsum max mean min moveaxis prod "
    "round squeeze std sum swapaxes transpose var".split()
)
"""NumPy's functions that would hand their work to the Tensor's method of that name."""


def call_numpy(function: Any, types: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """Tensor.__array_function__. NumPy's functions work as if a tensor had none of its methods."""
    if any(
        t is not Tensor and t.__array_function__ is not np.ndarray.__array_function__ for t in types
    ):
        return NotImplemented
    if function.__name__ in _CALL_METHODS:
        args = tuple(np.asarray(x) if isinstance(x, Tensor) else x for x in args)
        kwargs = {k: np.asarray(x) if isinstance(x, Tensor) else x for k, x in kwargs.items()}
    return np.empty(0).__array_function__(function, (np.ndarray,), args, kwargs)


def _widened(x: Tensor) -> Any:
    return to_numpy(x, np.float32 if x.dtype == _core.bfloat16 else None, None)


def to_list(x: Tensor) -> Any:
    return _widened(_core.stop_gradient(x)).tolist()


def restored(array: Any, dtype: str, device: str) -> Tensor:
    return asarray(array, dtype=dtype, device=device)


def for_pickle(x: Tensor) -> tuple[Any, ...]:
    return restored, (_widened(x), x.dtype.name, x.device.id)

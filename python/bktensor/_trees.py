"""Takes the arguments and results of transformed functions apart, and puts them together again."""

import dataclasses
import enum
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

import numpy as np

from bktensor._core import Device, DType, SparseMatrix, Tensor, _tensor

Form: TypeAlias = tuple[Any, ...] | None
"""All of a value but its tensors, in a form that can be hashed. None stands for a tensor."""

Path: TypeAlias = tuple[Any, ...]
"""The indices, keys and Attributes that lead to a part of a value."""

PLAIN = (type(None), int, str, bytes, enum.Enum, DType, Device)
"""What can hold no tensor."""


class Attribute(str):
    """A name in a Path that follows a dot."""


@dataclasses.dataclass(frozen=True)
class _Pattern:
    number: int
    matrix: SparseMatrix = dataclasses.field(compare=False)


def _named_parts(value: Any) -> dict[Any, Any]:
    if isinstance(value, dict):
        return value
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}


def flatten(value: Any, leaves: list[Any], is_result: bool = False) -> Form:
    """Floats and arrays count as tensors. Integers, text and other objects are part of the form."""
    kind = type(value)
    if kind is Tensor or kind is float:
        leaves.append(value)
        return None
    if isinstance(value, tuple | list):
        return kind, tuple([flatten(item, leaves, is_result) for item in value])
    if isinstance(value, dict) or dataclasses.is_dataclass(kind):
        parts = _named_parts(value)
        return kind, tuple([flatten(x, leaves, is_result) for x in parts.values()]), tuple(parts)
    if isinstance(value, np.integer | np.bool_ | np.str_):
        return None, value, kind
    if kind is complex or hasattr(kind, "__array__") or hasattr(kind, "__dlpack__"):
        leaves.append(value)
        return None
    if hasattr(kind, "tocoo"):
        raise TypeError("pass a SciPy matrix here as SparseMatrix.from_scipy(matrix)")
    if kind is SparseMatrix:
        leaves.append(value.values)
        return SparseMatrix, _Pattern(value._pattern, value)
    if is_result and not isinstance(value, PLAIN):
        raise TypeError(
            f"a transformed function may return tensors in tuples, lists, dicts and dataclasses, "
            f"but not a {kind.__name__}"
        )
    # The type keeps 1 and True apart.
    return None, value, kind


def taken_apart(result: Any) -> tuple[Form, list[Tensor]]:
    """The form and the tensors of what a transformed function returns."""
    leaves: list[Any] = []
    form = flatten(result, leaves, is_result=True)
    return form, [_tensor(leaf) for leaf in leaves]


def fixed_parts(form: Form, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """The integers, text and other objects that are part of a form, each with its place."""
    if form is None or form[0] is SparseMatrix:
        return
    if form[0] is None:
        yield path, form[1]
        return
    keys = form[2] if len(form) > 2 else getattr(form[0], "_fields", range(len(form[1])))
    named = dataclasses.is_dataclass(form[0]) or hasattr(form[0], "_fields")
    for key, inner in zip(keys, form[1], strict=True):
        yield from fixed_parts(inner, (*path, Attribute(key) if named else key))


def leaves_like(form: Form, value: Any) -> Iterator[Any]:
    """The tensors of a value of this form, whatever the order of its keys."""
    if form is None:
        yield value
    elif form[0] is SparseMatrix:
        yield value.values
    elif form[0] is not None:
        parts = [_named_parts(value)[key] for key in form[2]] if len(form) > 2 else value
        for inner, part in zip(form[1], parts, strict=True):
            yield from leaves_like(inner, part)


def _build(form: Form, leaves: Iterator[Tensor], keeps_rest: bool) -> Any:
    if form is None:
        return next(leaves)
    kind, contents = form[:2]
    if kind is None:
        return contents if keeps_rest else None
    if kind is SparseMatrix:
        return contents.matrix.with_values(next(leaves))
    items = [_build(item, leaves, keeps_rest) for item in contents]
    if len(form) == 2:
        return kind(*items) if hasattr(kind, "_fields") else kind(items)
    named = dict(zip(form[2], items, strict=True))
    if issubclass(kind, dict):
        return OrderedDict(named) if kind is OrderedDict else named
    # Its __post_init__ has run once already.
    instance = object.__new__(kind)
    for name, item in named.items():
        object.__setattr__(instance, name, item)
    return instance


def rebuild(form: Form, leaves: Iterable[Tensor], keeps_rest: bool = True) -> Any:
    """Without `keeps_rest`, None stands for each part that is no tensor."""
    return _build(form, iter(leaves), keeps_rest)

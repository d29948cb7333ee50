"""Takes the arguments and results of transformed functions apart, and puts them together again."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from bktensor._core import SparseMatrix, Tensor

Form: TypeAlias = tuple[Any, ...] | None
"""All of a value but its tensors, in a form that can be hashed. None stands for a tensor."""


@dataclass(frozen=True)
class _Pattern:
    number: int
    matrix: SparseMatrix = field(compare=False)


def flatten(value: Any, leaves: list[Any]) -> Form:
    """Floats and arrays count as tensors. Integers, text and other objects are part of the form."""
    kind = type(value)
    if kind is Tensor or kind is float:
        leaves.append(value)
        return None
    if isinstance(value, tuple | list):
        return kind, tuple([flatten(item, leaves) for item in value])
    if isinstance(value, dict):
        return dict, tuple([flatten(item, leaves) for item in value.values()]), tuple(value)
    if kind is complex or hasattr(kind, "__array__") or hasattr(kind, "__dlpack__"):
        leaves.append(value)
        return None
    if hasattr(kind, "tocoo"):
        raise TypeError(
            "convert a SciPy matrix once, with SparseMatrix.from_scipy, to pass it here"
        )
    if kind is SparseMatrix:
        leaves.append(value.values)
        return SparseMatrix, _Pattern(value._pattern, value)
    # The type keeps 1 and True apart.
    return None, value, kind


def _build(form: Form, leaves: Iterator[Tensor]) -> Any:
    if form is None:
        return next(leaves)
    kind, contents = form[:2]
    if kind is None:
        return contents
    if kind is SparseMatrix:
        return contents.matrix.with_values(next(leaves))
    items = [_build(item, leaves) for item in contents]
    if kind is dict:
        return dict(zip(form[2], items, strict=True))
    return kind(*items) if hasattr(kind, "_fields") else kind(items)


def rebuild(form: Form, leaves: Iterable[Tensor]) -> Any:
    return _build(form, iter(leaves))

"""Takes the arguments and results of transformed functions apart, and puts them together again."""

import dataclasses
import enum
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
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


def flatten(value: Any, leaves: list[Any], is_result: bool = False, is_state: bool = False) -> Form:
    """Floats and arrays count as tensors, and in a loop's state so do integers and bools.

    Text and other objects are part of the form.
    """
    kind = type(value)
    if kind is Tensor or kind is float:
        leaves.append(value)
        return None
    if isinstance(value, tuple | list):
        return kind, tuple([flatten(item, leaves, is_result, is_state) for item in value])
    if isinstance(value, dict) or dataclasses.is_dataclass(kind):
        parts = _named_parts(value)
        forms = [flatten(x, leaves, is_result, is_state) for x in parts.values()]
        return kind, tuple(forms), tuple(parts)
    if is_state and (kind is int or kind is bool or isinstance(value, np.integer | np.bool_)):
        leaves.append(value)
        return None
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


def _steps(form: tuple[Any, ...]) -> list[Any]:
    """The index, key or Attribute of each part of a container."""
    keys = form[2] if len(form) > 2 else getattr(form[0], "_fields", range(len(form[1])))
    named = dataclasses.is_dataclass(form[0]) or hasattr(form[0], "_fields")
    return [Attribute(key) if named else key for key in keys]


def _ends(form: Form, path: Path = ()) -> Iterator[tuple[Path, Form]]:
    """The parts of a form that are no containers, each with its place."""
    if form is None or form[0] in (None, SparseMatrix):
        yield path, form
    else:
        for step, inner in zip(_steps(form), form[1], strict=True):
            yield from _ends(inner, (*path, step))


def fixed_parts(form: Form) -> Iterator[tuple[Path, Any]]:
    """The integers, text and other objects that are part of a form, each with its place."""
    return ((path, end[1]) for path, end in _ends(form) if end and end[0] is None)


def fixed_values(form: Form) -> list[Any]:
    """The values of `fixed_parts`, in a fraction of its time."""
    if form is None or form[0] is SparseMatrix:
        return []
    if form[0] is None:
        return [form[1]]
    return [value for inner in form[1] if inner for value in fixed_values(inner)]


def leaf_paths(form: Form) -> list[Path]:
    return [path for path, end in _ends(form) if end is None or end[0] is SparseMatrix]


def spelled(name: str, path: Path) -> str:
    """As a program would write it: state[0].u."""
    return name + "".join(f".{s}" if isinstance(s, Attribute) else f"[{s!r}]" for s in path)


def leaves_like(form: Form, value: Any) -> Iterator[Any]:
    """The tensors of a value of this form, whatever the order of its keys. None stands for any."""
    if form is None:
        yield value
    elif form[0] is SparseMatrix:
        yield None if value is None else value.values
    elif form[0] is not None:
        if value is None:
            parts = [None] * len(form[1])
        else:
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


def _described(form: Form) -> str:
    if form is None:
        return "a tensor"
    if form[0] is None:
        return repr(form[1])
    if form[0] is SparseMatrix:
        return f"a SparseMatrix of pattern {form[1].number}"
    return f"a {form[0].__name__} of {sorted(map(str, form[2])) if len(form) > 2 else len(form[1])}"


def difference(form: Form, other: Form, path: Path = ()) -> tuple[Path, str, str] | None:
    """The first place where two forms differ, and what each has there.

    The order of keys does not count, nor whether a sequence is a list or a tuple.
    """
    if form == other:
        return None
    if form and other and not {form[0], other[0]} & {None, SparseMatrix}:
        alike = form[0] is other[0] or {form[0], other[0]} == {list, tuple}
        own, others = (dict(zip(_steps(each), each[1], strict=True)) for each in (form, other))
        if alike and own.keys() == others.keys():
            inner = (difference(own[step], others[step], (*path, step)) for step in own)
            return next(filter(None, inner), None)
    return path, _described(form), _described(other)


def tree_leaves(tree: Any) -> list[Any]:
    """The tensors, arrays and numbers within tuples, lists, dicts and dataclasses."""
    leaves: list[Any] = []
    flatten(tree, leaves, is_state=True)
    return leaves


def tree_map(function: Callable[..., Any], tree: Any, *others: Any) -> Any:
    """`tree` with `function` applied to each leaf, and to those of `others` at that place."""
    leaves: list[Any] = []
    form = flatten(tree, leaves, is_state=True)
    for other in others:
        if found := difference(form, flatten(other, [], is_state=True)):
            path, first, second = found
            raise TypeError(
                f"tree_map: {spelled('tree', path)} is {first} in one, and {second} in another"
            )
    return rebuild(form, map(function, leaves, *(leaves_like(form, other) for other in others)))


class Carried:
    """A value that a loop or a branch passes on, taken apart. Errors call it `name`."""

    def __init__(self, value: Any, name: str) -> None:
        self.leaves: list[Any] = []
        self.form = flatten(value, self.leaves, is_state=True)
        self.name = name

    def with_tensors(self, tensors: Iterable[Tensor]) -> Any:
        return rebuild(self.form, tensors)

    def tensors_like(self, op: str, other: Any) -> list[Tensor]:
        """The tensors of `other`, which must have the same form."""
        leaves: list[Any] = []
        form = flatten(other, leaves, is_state=True)
        if form != self.form:
            if found := difference(self.form, form):
                path, first, second = found
                raise TypeError(
                    f"{op}: {spelled(self.name, path)} is {first} at first, and then {second}. "
                    f"Its form must be the same"
                )
            leaves = list(leaves_like(self.form, other))
        return [leaf if type(leaf) is Tensor else _tensor(leaf) for leaf in leaves]

    def part_name(self, number: int) -> str:
        return spelled(self.name, leaf_paths(self.form)[number])

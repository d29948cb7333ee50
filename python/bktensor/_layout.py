"""Parameters in containers, for the algorithms that take one flat vector."""

import dataclasses
import itertools
import math
from collections.abc import Callable
from typing import Any

from bktensor import _core
from bktensor._core import DType, Tensor
from bktensor._exchange import asarray
from bktensor._trees import Form, flatten, leaf_paths, rebuild, spelled


def is_container(value: Any) -> bool:
    """A list or a tuple is not, since it stands for the tensor that it stacks to."""
    return isinstance(value, dict) or dataclasses.is_dataclass(value) or hasattr(value, "_fields")


@dataclasses.dataclass(frozen=True)
class Layout:
    """Where each part of a container lies in a vector."""

    form: Form
    shapes: tuple[tuple[int, ...], ...]
    dtypes: tuple[DType, ...]

    def _parts(self, flat: Tensor) -> list[Tensor]:
        edges = itertools.accumulate(map(math.prod, self.shapes), initial=0)
        return [
            flat[..., start:stop].reshape(flat.shape[:-1] + shape)
            for (start, stop), shape in zip(itertools.pairwise(edges), self.shapes, strict=True)
        ]

    def arranged(self, flat: Tensor) -> Any:
        """The container. Any axes of `flat` before its last come first in each part."""
        parts = zip(self._parts(flat), self.dtypes, strict=True)
        return rebuild(self.form, [(x if d.kind == "c" else x.real).astype(d) for x, d in parts])

    def of_flat(self, function: Callable[[Any], Any]) -> Callable[[Tensor], Any]:
        return lambda flat: function(self.arranged(flat))

    def in_double(self) -> "Layout":
        return dataclasses.replace(self, dtypes=(_core.float64,) * len(self.dtypes))

    def variables(self) -> dict[str, tuple[int, ...]]:
        names = ["_".join(map(str, path)) for path in leaf_paths(self.form)]
        return dict(zip(names, self.shapes, strict=True))

    def reordered(self, flat: Tensor, other: "Layout") -> Tensor:
        """The vector as `other` has it, whose variables are the same but for their order."""
        parts = dict(zip(self.variables(), self._parts(flat), strict=True))
        return _core.concat([parts[name] for name in other.variables()], axis=None)

    def names(self) -> list[str]:
        """One for each element, such as mu or u[2, 0]."""
        return [
            "_".join(map(str, path)) + (str(list(index)) if index else "")
            for path, shape in zip(leaf_paths(self.form), self.shapes, strict=True)
            for index in itertools.product(*map(range, shape))
        ]


def _holds_only_numbers(value: Any) -> bool:
    if isinstance(value, list):
        return bool(value) and all(map(_holds_only_numbers, value))
    return isinstance(value, int | float)


def _with_tensors(value: Any) -> Any:
    """A list of numbers within a dict is a tensor, as it is on its own."""
    if isinstance(value, dict):
        return {key: _with_tensors(part) for key, part in value.items()}
    if isinstance(value, list) and _holds_only_numbers(value):
        return asarray(value)
    return value


def raveled(container: Any) -> tuple[Layout, Tensor]:
    """Integers count as floats of the working precision."""
    leaves: list[Any] = []
    form = flatten(_with_tensors(container), leaves, is_state=True)
    if not leaves:
        raise ValueError("the parameters hold no tensor or number")
    device = next((x.device for x in leaves if isinstance(x, Tensor)), None)
    parts = [asarray(leaf, device=device) for leaf in leaves]
    for path, part in zip(leaf_paths(form), parts, strict=True):
        if part.dtype.kind == "b":
            raise TypeError(f"{spelled('parameters', path)} is a bool: let the function capture it")
    parts = [x if x.dtype.kind in "fc" else x.astype(_core._precision(None)) for x in parts]
    layout = Layout(form, tuple(x.shape for x in parts), tuple(x.dtype for x in parts))
    return layout, _core.concat(parts, axis=None)

"""torch's sharing of memory, over tensors that cannot change.

FOSCAT's numbers depend on it: `eval` keeps a second name for a statistic, and then divides that
statistic by itself in place.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

import bktensor as bk
from bktensor.foscat._deferred import (
    Value,
    computed,
    gradients_are_on,
    is_differentiated,
    with_gradients,
)

_UNSURE = (
    "bktensor.foscat: a tensor that may not be contiguous was reshaped, and one of the two was "
    "then changed in place. torch might change the other too, or not. Use clone() on the result"
)


class View(NamedTuple):
    """How a box follows from its parent."""

    read: Callable[[Value], Value]
    write: Callable[[Value, Value], Value] | None
    """The parent's next value from its last one and the view's. None if torch may have copied."""
    in_numpy: Callable[[Any], Any]


class Box:
    """Holds a value that can be replaced. Its views and its NumPy array see that, and it theirs."""

    __slots__ = ("_array", "_parent", "_seen", "_value", "_view", "contiguous_in_torch")

    def __init__(self, value: Value, contiguous: bool = True) -> None:
        self._value = value
        self._parent: Box | None = None
        self._view: View | None = None
        self._array: Any = None
        self._seen: Any = None
        """What `_value` was made from: the parent's value, or the bytes of the array."""
        self.contiguous_in_torch = contiguous
        """False where that is not certain."""

    @classmethod
    def sharing(cls, array: Any) -> Self:
        box = cls(bk.asarray(array), array.flags.c_contiguous)
        box._array, box._seen = array, array.tobytes()
        return box

    def viewed(self, view: View, contiguous: bool) -> Self:
        source = self.value
        box = type(self)(view.read(source), contiguous)
        box._parent, box._view, box._seen = self, view, source
        return box

    @property
    def value(self) -> Value:
        if self._parent is not None:
            if (source := self._parent.value) is not self._seen:
                assert self._view is not None
                if self._view.write is None:
                    raise NotImplementedError(_UNSURE)
                # Where a view happens to be read first has no say in its gradient.
                with with_gradients():
                    self._value, self._seen = self._view.read(source), source
        elif self._array is not None:
            if (contents := self._array.tobytes()) != self._seen:
                self._value, self._seen = bk.asarray(self._array), contents
        elif self._seen is _UNSURE:
            raise NotImplementedError(_UNSURE)
        return self._value

    def store(self, value: Value) -> None:
        """`value` has the shape and dtype of the last."""
        if is_differentiated(self.value) and not gradients_are_on():
            raise NotImplementedError(
                "bktensor.foscat: a tensor with a gradient cannot be changed under no_grad()"
            )
        if self._parent is not None:
            assert self._view is not None
            if self._view.write is None:
                self._parent._forget()
                self._parent = self._seen = None
            else:
                self._parent.store(self._view.write(self._parent.value, value))
                self._seen = self._parent.value
        elif self._array is not None:
            self._array[...] = np.asarray(computed(value))
            self._seen = self._array.tobytes()
        self._value = value

    def _forget(self) -> None:
        """The value is now unknown, which is an error only if it is read."""
        if self._parent is not None:
            self._parent._forget()
        elif self._array is not None:
            raise NotImplementedError(_UNSURE)
        else:
            self._seen = _UNSURE

    def shared_array(self) -> Any:
        value = self.value
        if self._parent is not None and not is_differentiated(self._parent.value):
            assert self._view is not None
            array = self._view.in_numpy(self._parent.shared_array())
            array.flags.writeable &= self._view.write is not None
            return array
        if self._parent is not None:
            # A write could not reach the parent, whose gradient it would have to keep.
            return np.asarray(computed(value))
        if self._array is None:
            self._array = np.array(computed(value), order="C")
            self._seen = self._array.tobytes()
        return self._array[...]

"""What the transforms give: functions that can be pickled, if the original can."""

import functools
import operator
import sys
import types
from collections.abc import Callable
from typing import Any, TypeVar, cast

Transform = TypeVar("Transform", bound=Callable[..., Any])


class Transformed(functools.partial[Any]):
    """A transform's closure, with the call that made it. As a partial, it adds no Python frame."""

    _recipe: Callable[[], Any]

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __reduce__(self) -> Any:
        # As a decorator's result it has taken the original's name, and is found by that.
        name = vars(self).get("__qualname__", "")
        try:
            is_named = operator.attrgetter(name)(sys.modules[self.__module__]) is self
        except (AttributeError, KeyError):
            is_named = False
        return name if is_named else (operator.call, (self._recipe,))

    def __copy__(self) -> "Transformed":
        return self

    def __deepcopy__(self, memo: object) -> "Transformed":
        return self

    def __repr__(self) -> str:
        recipe: Any = self._recipe
        inner = vars(self)["__wrapped__"]
        name = (
            repr(inner) if isinstance(inner, Transformed) else getattr(inner, "__qualname__", inner)
        )
        return f"{recipe.func.__name__}({name})"


def picklable(transform: Transform) -> Transform:
    """For a transform whose first parameter is `function`."""

    @functools.wraps(transform)
    def wrapped(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Transformed:
        closure = transform(function, *args, **kwargs)
        result = Transformed(closure)
        functools.update_wrapper(result, closure)
        vars(result).update(
            __wrapped__=function, _recipe=functools.partial(wrapped, function, *args, **kwargs)
        )
        return result

    return cast(Transform, wrapped)

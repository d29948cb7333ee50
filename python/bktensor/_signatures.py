"""Lets `inspect.signature` and `pickle` take the compiled functions."""

import ast
import inspect
import re
from typing import Any

from bktensor import _core


def _signature(function: Any) -> inspect.Signature:
    """From nanobind's text, in which a backslash and a number stand for each default."""
    text, _, defaults = function.__nb_signature__[-1]
    numbered = re.sub(r"\\=?(\d+)", r"\1", text)
    definition: Any = ast.parse(f"{numbered}: ...").body[0]
    given = definition.args
    kind = inspect.Parameter
    positional = [*given.posonlyargs, *given.args]
    values = dict(zip(reversed(positional), reversed(given.defaults), strict=False))
    values |= dict(zip(given.kwonlyargs, given.kw_defaults, strict=True))
    # Arguments with no name take the array API standard's usual ones.
    unnamed = [a for a in given.posonlyargs if re.fullmatch(r"arg\d*", a.arg)]
    names = {a: "x" if len(unnamed) == 1 else f"x{i}" for i, a in enumerate(unnamed, 1)}

    def parameter(argument: Any, how: Any) -> inspect.Parameter:
        value = values.get(argument)
        return kind(
            names.get(argument, argument.arg),
            how,
            default=defaults[value.value] if value else kind.empty,
            annotation=ast.unparse(argument.annotation) if argument.annotation else kind.empty,
        )

    groups = [
        (given.posonlyargs, kind.POSITIONAL_ONLY),
        (given.args, kind.POSITIONAL_OR_KEYWORD),
        ([given.vararg], kind.VAR_POSITIONAL),
        (given.kwonlyargs, kind.KEYWORD_ONLY),
        ([given.kwarg], kind.VAR_KEYWORD),
    ]
    return inspect.Signature(
        [parameter(a, how) for arguments, how in groups for a in arguments if a],
        return_annotation=ast.unparse(definition.returns),
    )


def _bound_signature(method: Any) -> inspect.Signature:
    whole = _signature(method)
    return whole.replace(parameters=list(whole.parameters.values())[1:])


def install() -> None:
    for function in _core.add, _core.Tensor.astype:
        _core._add_to_type(type(function), "__signature__", property(_signature))
        _core._add_to_type(type(function), "__reduce__", lambda self: self.__qualname__)
    # A scalar is on no device, so making this one starts no backend.
    bound = type(_core._tensor(0).astype)
    _core._add_to_type(bound, "__signature__", property(_bound_signature))
    _core._add_to_type(bound, "__reduce__", lambda self: (getattr, (self.__self__, self.__name__)))

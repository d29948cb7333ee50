"""An extension of griffe, for the habits of the stubs that nanobind writes."""

import copy
import re

import griffe


def _public(annotation: str | griffe.Expr | None) -> str | griffe.Expr | None:
    """Without the private module in which a class is defined."""
    text, changes = re.subn(r"bktensor\._core\.(_\w+\.)?", "", str(annotation))
    return text if changes else annotation


class NanobindStubs(griffe.Extension):  # type: ignore[misc]
    def on_function_instance(self, *, func: griffe.Function, **_: object) -> None:
        """Names the arguments that have no name, as `inspect.signature` does for the package."""
        unnamed = [given for given in func.parameters if re.fullmatch(r"arg\d*", given.name)]
        for number, parameter in enumerate(unnamed, 1):
            parameter.name = "x" if len(unnamed) == 1 else f"x{number}"
        for parameter in func.parameters:
            parameter.annotation = _public(parameter.annotation)
        func.returns = _public(func.returns)

    def on_attribute_instance(self, *, attr: griffe.Attribute, **_: object) -> None:
        attr.annotation = _public(attr.annotation)

    def on_members(self, *, obj: griffe.Object, **_: object) -> None:
        """Keeps overloads, which griffe drops if no implementation follows them."""
        if not isinstance(obj, griffe.Module | griffe.Class):
            return
        for name, overloads in obj.overloads.items():
            if overloads and name not in obj.members:
                whole = copy.copy(overloads[0])
                whole.overloads = overloads
                texts = [one.docstring.value for one in overloads if one.docstring]
                whole.docstring = griffe.Docstring("\n\n".join(texts)) if texts else None
                obj.set_member(name, whole)

"""Single calls from Python, written once for any library of the array API standard."""

from collections.abc import Callable

import numpy as np

import bktensor
from peers import Array, Job, Operands

CALLS: dict[str, Callable[[Array, Array], Job]] = {
    "add": lambda _, a: lambda: a + a,
    "double": lambda _, a: lambda: a * 2,
    "exp": lambda xp, a: lambda: xp.exp(a),
    "sum": lambda xp, a: lambda: xp.sum(a),
    "matmul": lambda _, a: lambda: a @ a,
    "slice": lambda _, a: lambda: a[1:, ::2],
}


def with_numpy(name: str, operands: Operands) -> Job:
    return CALLS[name](np, operands["a"])


def with_bktensor(name: str, operands: Operands) -> Job:
    return CALLS[name](bktensor, bktensor.asarray(operands["a"], device="cpu"))

"""The operands from which the expected values are made."""

import numpy as np


class Operands:
    """Small arrays in one dtype. Floats are multiples of 1/64, which every dtype holds."""

    def __init__(self, dtype):
        self.dtype = np.dtype(dtype)
        self.random = np.random.RandomState(5)

    def values(self, *shape, dtype=None):
        dtype = np.dtype(dtype or self.dtype)
        if dtype.kind in "biu":
            low, high = {"b": (0, 2), "i": (-4, 12), "u": (0, 12)}[dtype.kind]
            return np.asarray(self.random.randint(low, high, shape), dtype)
        parts = self.random.randint(-100, 190, (2, *shape)) / 64
        return np.asarray(parts[0] + 1j * parts[1] if dtype.kind == "c" else parts[0], dtype)

    def with_specials(self):
        """Twenty values, among them NaN and infinities or the extreme integers."""
        x = self.values(20)
        if x.dtype.kind == "f":
            specials = [np.nan, np.inf, -np.inf, 0.0, -0.0, 1, -1]
        elif x.dtype.kind in "iu":
            specials = [np.iinfo(x.dtype).min, np.iinfo(x.dtype).max, 0, 1]
        else:
            specials = [1]
        x[self.random.permutation(20)[: len(specials)]] = np.array(specials, x.dtype)
        return x

    def indices(self, bound, *shape):
        return self.random.randint(-bound, bound, shape).astype(np.int64)


def shaped(*shapes):
    return lambda make: [make.values(*shape) for shape in shapes]


def special(count):
    return lambda make: [make.with_specials() for _ in range(count)]


CUBE = (2, 3, 4)
one_cube = shaped(CUBE)
two_cubes = shaped(CUBE, CUBE)


def wide(function):
    """`function` in double precision, rounded to the dtype that it would have given."""

    def run(*operands):
        promoted = [
            x.astype(np.result_type(x, np.float64)) if x.dtype.kind in "fc" else x for x in operands
        ]
        return np.asarray(function(*promoted)).astype(np.asarray(function(*operands)).dtype)

    return run


def inexact(function):
    """`function` in double precision, rounded to the dtype of NumPy's elementary functions."""

    def run(*operands):
        dtype = np.result_type(*operands, np.float16)
        promoted = [x.astype(np.result_type(x, np.float64)) for x in operands]
        return np.asarray(function(*promoted)).astype(dtype)

    return run


def precision(x):
    """The working precision under which a case runs for this operand."""
    return np.dtype(np.float64 if x.real.dtype.itemsize == 8 else np.float32)


def cast(x, real):
    return x.astype(np.result_type(real, np.complex64) if x.dtype.kind == "c" else real)

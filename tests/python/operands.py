"""Strategies for a NumPy array beside a tensor of the same values, and the check of a result."""

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import bktensor as bk

INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
FLOATS = ["float32", "float64"]
COMPLEX = ["complex64", "complex128"]
INEXACT = FLOATS + COMPLEX
REALS = [*INTEGERS, "float16", *FLOATS]
NUMBERS = REALS + COMPLEX
ALL = ["bool", *NUMBERS]


def shapes(min_rank=0, max_rank=4, min_side=0):
    return hnp.array_shapes(min_dims=min_rank, max_dims=max_rank, min_side=min_side, max_side=5)


def axis_of(array):
    return st.integers(-array.ndim, array.ndim - 1)


def axes_of(array):
    return (
        st.none()
        | hnp.valid_tuple_axes(array.ndim)
        | (axis_of(array) if array.ndim else st.nothing())
    )


@st.composite
def operand(draw, dtypes, shape=None):
    """Both are the same view: strided, reversed, offset, transposed or broadcast."""
    shape = shape if isinstance(shape, tuple) else draw(shapes() if shape is None else shape)
    dtype = np.dtype(draw(st.sampled_from(dtypes)))
    random = np.random.default_rng(draw(st.integers(0, 2**16)))
    steps = [draw(st.sampled_from([1, 1, 2, -1, 0])) for _ in shape]
    order = draw(st.permutations(range(len(shape))))
    whole = [2 * shape[axis] + 2 for axis in order]
    if dtype.kind in "fc":
        base = random.uniform(-3, 3, whole) + (
            1j * random.uniform(-3, 3, whole) if dtype.kind == "c" else 0
        )
    else:
        base = random.integers(-5 if dtype.kind == "i" else 0, 2 if dtype.kind == "b" else 6, whole)
    base = np.asarray(base).astype(dtype)
    ranges = {
        1: lambda n: slice(1, n + 1),
        2: lambda n: slice(0, 2 * n, 2),
        -1: lambda n: slice(n, 0, -1),
        0: lambda _: slice(1),
    }
    index = (*(ranges[step](size) for step, size in zip(steps, shape, strict=True)), ...)
    back = tuple(np.argsort(order))
    return tuple(
        xp.broadcast_to(xp.permute_dims(xp.asarray(base), back)[index], shape) for xp in (np, bk)
    )


@st.composite
def operands(draw, dtypes, count=2):
    """The arrays and the tensors, in shapes that broadcast together."""
    found = draw(
        hnp.mutually_broadcastable_shapes(num_shapes=count, max_dims=3, min_side=0, max_side=4)
    )
    return tuple(zip(*(draw(operand(dtypes, shape)) for shape in found.input_shapes), strict=True))


def check(actual, expected, dtype=None, ulps=16):
    """Floats agree to so many units in the last place of the largest element, or of 1."""
    expected = np.asarray(expected, dtype)
    assert isinstance(actual, bk.Tensor)
    assert (actual.shape, actual.dtype.name) == (expected.shape, expected.dtype.name)
    if expected.dtype.kind not in "fc":
        return np.testing.assert_array_equal(actual, expected)
    scale = float(np.abs(expected[np.isfinite(expected)]).max(initial=1))
    np.testing.assert_allclose(
        actual, expected, 0, ulps * float(np.finfo(expected.dtype).eps) * scale
    )

"""A float gives the same dtypes within a transform as outside one."""

import numpy as np
import pytest
from operands import check

import bktensor as bk


def filled(*values):
    return np.broadcast_to(values, 3)


# For x = ones(3, float32) and c = 0.1: the function, its values and its dtype.
TRACED = {
    "asarray": (lambda x, c: x * bk.asarray(c, device=x.device), filled(0.1), "f4"),
    "list": (lambda x, c: x * bk.asarray([c, c, 1.0], device=x.device), [0.1, 0.1, 1], "f4"),
    "rows": (
        lambda x, c: bk.asarray([[2 * c, 1], [0.5, 0]], device=x.device),
        [[0.2, 1], [0.5, 0]],
        "f4",
    ),
    "complex": (lambda x, c: bk.asarray([c, 1j], device=x.device), [0.1, 1j], "c8"),
    "list as an operand": (lambda x, c: x * [c, c, 1.0], [0.1, 0.1, 1], "f8"),
    "list with NumPy's": (lambda x, c: x * [c, c, np.float64(1)], [0.1, 0.1, 1], "f8"),
    "full": (lambda x, c: x * bk.full(3, c, device=x.device), filled(0.1), "f4"),
    "full of a list": (lambda x, c: bk.full(3, [c, c, 1], device=x.device), [0.1, 0.1, 1], "f4"),
    "full_like": (lambda x, c: bk.full_like(x, c), filled(0.1), "f4"),
    "stack": (lambda x, c: bk.stack([x[0], c]), [1, 0.1], "f4"),
    "where": (lambda x, c: bk.where(x > 0, c, x), filled(0.1), "f4"),
    "where, of numbers": (lambda x, c: bk.where(x > 0, c, 0.0), filled(0.1), "f8"),
    "where, by a number": (lambda x, c: bk.where(c > 0, x[0], [1, 2, 3]), filled(1), "f8"),
    "clip": (lambda x, c: bk.clip(x, -c, c), filled(0.1), "f4"),
    "pad": (lambda x, c: bk.pad(x[:1], [(1, 0)], constant_values=c), [0.1, 1], "f4"),
    "pow": (lambda x, c: (2 * x) ** c, filled(2**0.1), "f4"),
    "vecdot": (lambda x, c: bk.vecdot([c, c, 1.0], x), 1.2, "f4"),
    "tensordot": (lambda x, c: bk.tensordot(c, x, axes=0), filled(0.1), "f4"),
    "broadcast_arrays": (lambda x, c: x * bk.broadcast_arrays(c, x)[0], filled(0.1), "f4"),
    "result_type": (lambda x, c: x.astype(bk.result_type(c, c, x)), filled(1), "f4"),
    "comparisons": (lambda x, c: x * ((c > 0) + (c < 1) - (c > 1)), filled(2), "f4"),
}


def under_grad(function, x, c):
    return bk.vjp(lambda number: function(x, number), c)[0]


WAYS = {
    "eager": lambda function, x, c: function(x, c),
    "compile": lambda function, x, c: bk.compile(function)(x, c),
    "grad": under_grad,
    "vmap": lambda function, x, c: bk.vmap(function)(x[None], c)[0],
    "compiled grad": lambda function, x, c: bk.compile(under_grad)(function, x, c),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", TRACED)
def test_a_traced_float_gives_the_dtype_that_a_plain_one_does(name, way, device):
    function, expected, dtype = TRACED[name]
    check(WAYS[way](function, bk.ones(3, device=device), 0.1), expected, dtype, ulps=2)


def test_traced_floats_follow_the_backends_precision(device):
    backend = bk.backend(device, "float64")
    x = bk.ones(2, device=device)
    for call in WAYS.values():
        check(
            call(lambda v, c: v * bk.asarray([c, 0.3], device=backend), x, 0.1), [0.1, 0.3], ulps=1
        )


@pytest.mark.parametrize("way", WAYS)
def test_a_traced_float_that_is_given_a_dtype_keeps_it(way):
    product = WAYS[way](lambda x, c: x * bk.asarray(c, dtype=bk.float64), bk.ones(1), 0.1)
    check(product, [0.1], ulps=0)


def test_a_gradient_passes_through_a_list_of_floats(device):
    x = bk.asarray([1.0, 2.0, 4.0], device=device)
    slope = bk.grad(lambda c: bk.sum(x * bk.asarray([c, c * c, 1.0], device=device)))
    assert float(slope(3.0)) == float(bk.compile(slope)(3.0)) == 13

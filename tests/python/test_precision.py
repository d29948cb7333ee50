"""Python's numbers keep their digits beside a double."""

import numpy as np
import pytest
from operands import check

import bktensor as bk

LIST = [0.1, 0.3]

# Each has a tensor x of two elements beside numbers that float32 cannot hold.
BESIDE = {
    "vecdot": lambda xp, x: xp.vecdot(x, LIST),
    "vecdot, list first": lambda xp, x: xp.vecdot([0.1j, 0.3], x),
    "tensordot": lambda xp, x: xp.tensordot(x, LIST, axes=1),
    "tensordot, number": lambda xp, x: xp.tensordot(0.1, x, axes=0),
    "broadcast_arrays": lambda xp, x: xp.broadcast_arrays(x, LIST)[1],
    "broadcast_arrays, number": lambda xp, x: xp.broadcast_arrays(0.1j, x)[0],
    "meshgrid": lambda xp, x: xp.meshgrid(x, LIST)[1],
    "operators": lambda xp, x: (LIST - x) * 0.1 + x @ LIST,
    "matmul": lambda xp, x: xp.matmul([LIST], x),
    "einsum": lambda xp, x: xp.einsum("i,i", x, LIST),
    "where": lambda xp, x: xp.where([True, False], x, 0.1) + xp.where([True, False], LIST, x),
    "clip": lambda xp, x: xp.clip(x.real, 0.1, LIST),
    "concat": lambda xp, x: xp.concat([x, LIST]),
    "stack": lambda xp, x: xp.stack([xp.stack([x[0], 0.1]), LIST]),
    "diff": lambda xp, x: xp.diff(x, prepend=LIST, append=[0.7]),
    "pad": lambda xp, x: xp.pad(x, [(1, 1)], constant_values=0.1),
    "full_like": lambda xp, x: xp.full_like(x, 0.1) + xp.full_like(x, LIST),
    "asarray": lambda xp, x: xp.asarray([[x[0], 0.1], LIST], device=x.device),
    "asarray, beside a narrow row": lambda xp, x: xp.asarray(
        [[x[0].real.astype("f4"), 0.1], x], device=x.device
    ),
    "asarray, to a dtype": lambda xp, x: xp.asarray(
        [x[0].real.astype("f4"), 0.1], dtype=x.dtype, device=x.device
    ),
}


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("name", BESIDE)
def test_numbers_beside_a_double_do_not_pass_through_float32(name, dtype, device):
    a = np.array([1, 2], dtype)
    x = bk.asarray(a, device=device)
    for call in (lambda v: BESIDE[name](bk, v), bk.compile(lambda v: BESIDE[name](bk, v))):
        check(call(x), BESIDE[name](np, a), ulps=2)


def test_the_same_for_functions_that_numpy_lacks(device):
    x = bk.ones(2, dtype=bk.float64, device=device)
    backend = bk.backend(device, "float32")
    matrix = bk.SparseMatrix([[0, 0], [1, 1]], x, (2, 2))
    for call in [
        lambda v: bk.scatter(v, [0, 1], LIST),
        lambda v: bk.scatter_add(0 * v, [0, 1], LIST),
        lambda v: bk.slice_update(v, np.s_[:], LIST),
        lambda v: bk.correlate(v[None, :1, None], [[LIST]])[0, 0],
        lambda v: matrix.with_values(v) @ LIST,
        lambda v: bk.vjp(bk.negative, v)[1](bk.negative(LIST).to_device(device))[0],
        lambda v: backend.bk_maximum(0 * v, LIST),
        lambda v: backend.bk_matmul(v[:1], [LIST]),
    ]:
        check(call(x), LIST, ulps=1)
        check(bk.compile(call)(x), LIST, ulps=1)


def test_a_product_follows_the_dtype_that_it_is_taken_in(device):
    for dtype, result in [("int64", "float64"), ("float32", "float32")]:
        x = bk.ones(2, dtype=dtype, device=device)
        for call in (bk.vecdot, bk.compile(bk.vecdot)):
            check(call(x, LIST), 0.4, result, ulps=1)
        assert bk.broadcast_arrays(x, LIST)[1].dtype == bk.float32
    check(bk.vecdot(np.ones(2), LIST), 0.4, ulps=1)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_small_products_bits_do_not_depend_on_where_its_result_lies(dtype):
    draws = np.random.default_rng(2)
    for rows, terms, columns in (2, 2, 5), (1, 3, 9), (3, 3, 11), (2, 2, 17):
        a = draws.normal(size=(rows, terms)).astype(dtype)
        b = draws.normal(size=(terms, columns)).astype(dtype)
        # The items of a batch are equal, and each starts at another alignment.
        products = np.asarray(
            bk.asarray(np.tile(a, (16, 1, 1))) @ bk.asarray(np.tile(b, (16, 1, 1)))
        )
        np.testing.assert_allclose(products[0], a @ b, atol=1e-5)
        assert (products == products[0]).all()

"""Every method of Backend beside NumPy or SciPy, with tensors and with NumPy's arrays."""

import re
from pathlib import Path

import numpy as np
import pytest
import scipy.ndimage
import scipy.signal
import scipy.sparse
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from operands import FLOATS, INEXACT, INTEGERS, axes_of, axis_of, check, operand, shapes

import bktensor as bk

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
backend = bk.backend(precision="float64")
REAL = [*INTEGERS, *FLOATS]


def by_parts(function):
    return lambda a: (
        function(a.real) + 1j * function(a.imag) if a.dtype.kind == "c" else function(a)
    )


def widened(a):
    return a.astype("c16" if a.dtype.kind == "c" else "f8")


OF_X = {
    "bk_tensor": (REAL, np.asarray),
    "bk_cast": (REAL + INEXACT, widened),
    "bk_constant": (INEXACT, widened),
    "bk_variable": (INEXACT, widened),
    "bk_abs": (INEXACT, np.abs),
    "bk_norm": (INEXACT, np.abs),
    "bk_exp": (INEXACT, np.exp),
    "bk_log": (INEXACT, np.log),
    "bk_sin": (INEXACT, np.sin),
    "bk_cos": (INEXACT, np.cos),
    "bk_tanh": (INEXACT, np.tanh),
    "bk_square": (INEXACT, np.square),
    "bk_square_comp": (INEXACT, np.square),
    "bk_sqrt": (INEXACT, lambda a: np.sqrt(np.abs(a))),
    "bk_L1": (INEXACT, by_parts(lambda a: np.sign(a) * np.sqrt(np.abs(a)))),
    "bk_relu": (INEXACT, by_parts(lambda a: np.maximum(a, 0))),
    "bk_real": (INEXACT, np.real),
    "bk_imag": (INEXACT, np.imag),
    "bk_conjugate": (INEXACT, np.conj),
    "bk_distcomp": (INEXACT, lambda a: np.abs(a) ** 2),
    "bk_min": (REAL, np.min),
    "bk_max": (REAL, np.max),
    "bk_argmin": (REAL, np.argmin),
    "bk_argmax": (REAL, np.argmax),
    "bk_flatten": (REAL, np.ravel),
    "bk_flattenR": (INEXACT[2:], lambda a: np.concatenate([a.real.ravel(), a.imag.ravel()])),
    "bk_fft": (INEXACT, np.fft.fft),
    "bk_ifft": (INEXACT, np.fft.ifft),
    "bk_rfft": (FLOATS, np.fft.rfft),
    "bk_irfft": (INEXACT, np.fft.irfft),
    "bk_fftn": (INEXACT, np.fft.fftn),
    "bk_ifftn": (INEXACT, np.fft.ifftn),
}


@pytest.mark.parametrize("name", OF_X)
@given(data=st.data())
def test_methods_of_one_tensor(name, data):
    dtypes, expected = OF_X[name]
    a, x = data.draw(operand(dtypes, shapes(1, 3, 2)))
    for value in (x, a):
        check(getattr(backend, name)(x=value), expected(a))


@given(operand(FLOATS, shapes(1, 3, 1)), st.data())
def test_methods_with_further_arguments(pair, data):
    a, x = pair
    b, y = data.draw(operand([a.dtype], a.shape))
    axis, axes = data.draw(axis_of(a)), data.draw(axes_of(a))
    counts = [i % 3 for i in range(a.shape[axis])]
    for actual, expected in [
        (backend.bk_assign(x=x, y=y), b),
        (backend.bk_arctan2(a=x, b=b), np.arctan2(a, b)),
        (backend.bk_maximum(a=x, b=0.5), np.maximum(a, 0.5)),
        (backend.bk_threshold(x, t=0.5), a * (a > 0.5)),
        (backend.bk_threshold(x, y, greater=False), a * (a < b)),
        (backend.bk_clip_by_value(x, low=-1, high=2), np.clip(a, -1, 2)),
        (backend.bk_complex(re=x, im=y), a + 1j * b),
        (backend.bk_reduce_sum(x, axis=axes), a.sum(axes)),
        (backend.bk_reduce_mean(x, axes), a.mean(axes)),
        (backend.bk_reduce_min(x, axes), a.min(axes)),
        (backend.bk_reduce_max(x, axes), a.max(axes)),
        (backend.bk_reduce_std(x, axes), a.std(axes)),
        (backend.bk_reshape(x, shape=[-1, 1]), a.reshape(-1, 1)),
        (backend.bk_expand_dims(x, axis=axis), np.expand_dims(a, axis)),
        (backend.bk_transpose(x, axes=np.roll(range(a.ndim), 1)), np.moveaxis(a, -1, 0)),
        (backend.bk_concat(list=[x, b], axis=axis), np.concatenate([a, b], axis)),
        (backend.bk_stack((x, y)), np.stack([a, b])),
        (backend.bk_repeat(x, n=2), np.repeat(a, 2, 0)),
        (backend.bk_repeat(x, counts, axis=axis), np.repeat(a, counts, axis)),
        (backend.bk_roll(x, n=2, axis=axis), np.roll(a, 2, axis)),
        (backend.bk_tile(x, n=np.int64(2), axis=axis), np.concatenate([a, a], axis)),
        (backend.bk_tile(x, [2, 3]), np.tile(a, [2, 3])),
        (backend.bk_reverse(x, axis=axis), np.flip(a, axis)),
        (backend.bk_gather(x, indices=[[0], [-1]], axis=axis), np.take(a, [[0], [-1]], axis)),
        (backend.bk_matmul(a=x, b=b.reshape(a.shape[-1], -1)), a @ b.reshape(a.shape[-1], -1)),
        (backend.bk_irfft(x, n=5), np.fft.irfft(a, 5)),
        (backend.bk_ifftn(x, dim=[axis], norm="ortho"), np.fft.ifft(a, axis=axis, norm="ortho")),
    ]:
        check(actual, expected, ulps=64)
    assert backend.bk_size(x) == backend.bk_len(a) == a.size
    assert backend.bk_is_complex(x * 1j) and not backend.bk_is_complex(a)


@given(st.data(), st.tuples(*[st.integers(1, 3)] * 4), st.tuples(*[st.integers(3, 6)] * 2))
def test_convolutions_and_resizing(data, kernel, size):
    a, x = data.draw(operand(FLOATS, (1, *size, kernel[2])))
    w, filters = data.draw(operand([a.dtype], kernel))

    def summed(convolve):
        return np.stack(
            [
                sum(convolve(a[0, ..., i], w[..., i, o]) for i in range(kernel[2]))
                for o in range(kernel[3])
            ],
            -1,
        )[None]

    def mirrored(image, taps):
        return scipy.signal.convolve2d(image, taps, "same", "symm")

    check(backend.conv2d(x=x, w=filters), summed(mirrored), ulps=64)
    valid = summed(lambda image, taps: scipy.signal.convolve2d(image, taps, "valid"))
    check(backend.conv2d(x, w, strides=[1, 2, 1, 1], padding="VALID"), valid[:, ::2], ulps=64)
    check(
        backend.conv1d(x[0], w[0]),
        summed(lambda image, taps: mirrored(image, taps[:1]))[0],
        ulps=64,
    )
    zeros = summed(lambda image, taps: scipy.ndimage.convolve1d(image, taps[0], mode="constant"))
    check(backend.bk_conv1d(x[0], w[0]), zeros[0], ulps=64)
    zoom = (1, 7 / size[0], 2 / size[1], 1)
    check(
        backend.bk_resize_image(x, shape=(7, 2)),
        scipy.ndimage.zoom(a, zoom, order=1, mode="nearest", grid_mode=True),
    )


@given(
    operand(INEXACT, (4, 3)), operand(INEXACT, (5,)), st.sampled_from(["csr", "csc", "coo", "lil"])
)
def test_sparse_products(dense, entries, layout):
    (a, x), (values, _) = dense, entries
    places = np.array([[3, 0], [0, 1], [3, 0], [1, 3], [2, 2]])
    theirs = scipy.sparse.coo_array((values, places.T), (4, 4)).tocsr().asformat(layout)
    ours = backend.bk_SparseTensor(indices=places, values=values, dense_shape=[4, 4])
    for matrix in (
        ours,
        theirs,
        scipy.sparse.csr_matrix(theirs),
        bk.SparseMatrix.from_scipy(theirs),
    ):
        check(backend.bk_sparse_dense_matmul(a=matrix, b=x), theirs @ a)
        check(backend.bk_sparse_dense_matmul(a.T, matrix), a.T @ theirs)
        check(x.T @ matrix, a.T @ theirs)
    check(a.T @ ours, a.T @ theirs)
    check(ours @ a, theirs @ a)
    check((ours @ ours.T + ours).to_dense(), (theirs @ theirs.T + theirs).toarray())


def test_making_and_properties():
    check(backend.bk_zeros([2, 3]), np.zeros((2, 3)))
    check(backend.bk_ones(shape=2, dtype=np.int8), np.ones(2, "i1"))
    check(backend.bk_shape_tensor(shape=[2]), np.zeros(2))
    assert backend.bk_empty(shape=[2]).shape == (2,)
    assert (
        backend.to_numpy(backend.bk_cast([0.1])).tolist() == [backend.bk_cast(0.1).item()] == [0.1]
    )
    assert backend.bk_len(None) == 0
    assert (backend.all_type, backend.all_bk_type, backend.all_cbk_type) == (
        "float64",
        bk.float64,
        np.complex128,
    )
    assert (backend.ngpu, backend.gpulist) == (1, ["CPU:0"])
    assert backend.bk_device(name="cpu:0").device == backend.device


def test_random_draws_follow_their_laws_and_their_seed():
    backend.bk_random_seed(n=3)
    uniform, normal = backend.bk_random_uniform(shape=[2000]), backend.bk_random_normal([2000])
    assert scipy.stats.kstest(np.asarray(uniform), "uniform").pvalue > 0.01
    assert scipy.stats.kstest(np.asarray(normal), "norm").pvalue > 0.01
    backend.bk_random_seed(3)
    check(backend.bk_random_uniform([2000]), uniform, ulps=0)


def test_every_method_of_the_library_is_here_and_is_tested():
    header = (Path(__file__).parents[2] / "include/bk/backend.hpp").read_text()
    for name in set(re.findall(r"\b(bk_\w+|conv\dd)\(", header)):
        assert getattr(bk.Backend, name).__doc__
        assert name in OF_X or f"backend.{name}(" in Path(__file__).read_text()

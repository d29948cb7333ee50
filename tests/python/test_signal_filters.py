"""Convolution, recursive filters and resampling, beside SciPy."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.signal
from signals import DTYPES, agree, as_scipy, noise

import bktensor as bk
from bktensor import signal

MODES = ["full", "same", "valid"]
SOS = scipy.signal.butter(6, 0.3, output="sos")


@pytest.mark.parametrize("name", ["convolve", "correlate"])
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("method", ["direct", "fft"])
@pytest.mark.parametrize("dtype", [*DTYPES, "int32"])
def test_convolution_of_short_vectors(name, mode, method, dtype, device):
    for n, m in itertools.product([1, 2, 5, 8], repeat=2):
        a, b = noise(n, dtype=dtype), noise(m, dtype=dtype, seed=1)
        as_scipy(name, a, b, mode, method, device=device)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("sizes", [(5000, 7), (9001, 200), (200, 9001), (3000, 2999)])
@pytest.mark.parametrize(
    "dtypes", [("float64", "float32"), ("float32", "complex64"), ("int64", "int8")]
)
def test_convolution_of_long_vectors(mode, sizes, dtypes):
    a, b = (noise(size, dtype=dtype) for size, dtype in zip(sizes, dtypes, strict=True))
    expected = scipy.signal.correlate(a, b, mode, "direct")
    for method in ("auto", "direct", "fft"):
        agree(signal.correlate(a, b, mode, method), expected)


def test_large_integers_are_convolved_exactly():
    a = np.random.default_rng(0).integers(2**25, size=2000)
    agree(signal.convolve(a, a), np.convolve(a, a))


def test_convolution_of_scalars_lists_and_booleans():
    as_scipy("correlate", np.array(2.0), np.array(3j))
    as_scipy("convolve", [1, 2, 3], [0.5, 1])
    as_scipy("convolve", np.array([True, True, False, False]), np.array([True, True]))


@pytest.mark.parametrize("method", ["direct", "fft"])
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("length", [4, 3000])
def test_convolution_along_an_axis(method, mode, length):
    a, b = noise(2, length, 1), noise(1, 6, 3, dtype="complex128")
    pairs = [
        [scipy.signal.convolve(a[i, :, 0], b[0, :, j], mode) for j in range(3)] for i in (0, 1)
    ]
    agree(signal.convolve(a, b, mode, method, axis=-2), np.moveaxis(pairs, 2, 1))
    agree(signal.convolve(a, b[0, :, 0], mode, method, axis=1), np.array(pairs)[:, 0, :, None])
    assert signal.convolve(a[:0], b, "same", method, axis=1).shape == (0, length, 3)


def stable(order, dtype):
    """The denominator of a filter with little feedback, whose first coefficient is not 1."""
    return np.append(2, noise(order, dtype=dtype) / (order + 1) / 2).astype(dtype)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("zeros", "poles"), [(0, 1), (2, 2), (5, 1), (1, 4), (6, 0), (30, 20)])
def test_lfilter(dtype, zeros, poles, device):
    b, a = noise(zeros + 1, dtype=dtype), stable(poles, dtype)
    for length in (1, 3, 40):
        x, zi = noise(2, length, 3, dtype=dtype), noise(2, max(zeros, poles), 1, dtype=dtype)
        as_scipy("lfilter", b, a, x, -2, device=device)
        as_scipy("lfilter", b, a, x, 1, zi, device=device)


@pytest.mark.parametrize("dtype", [*DTYPES, "int16"])
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_sosfilt(dtype, axis, device):
    x = noise(3, 1, 20, dtype=dtype)
    zi = noise(3, *(2 if i == axis % 3 else size for i, size in enumerate(x.shape)))
    as_scipy("sosfilt", SOS.astype("float32"), x, axis, device=device)
    as_scipy("sosfilt", SOS, x, axis, zi, device=device)


@pytest.mark.parametrize("shape", [(4096,), (10_000,), (64, 1000), (5000, 40), (70, 300)])
def test_filters_of_long_signals_and_of_many(shape):
    x, many = noise(*shape), scipy.signal.butter(22, 0.4, output="sos")
    as_scipy("sosfilt", many, x, -1, noise(11, *shape[:-1], 2), ulps=1000)
    as_scipy("lfilter", *scipy.signal.butter(3, 0.4), x)
    agree(bk.compile(signal.sosfilt)(many, x), scipy.signal.sosfilt(many, x), 1000)


def test_filters_promote_their_operands():
    agree(signal.lfilter([1], [1, -1], np.arange(5)), np.cumsum(np.arange(5.0)))
    as_scipy("lfilter", 2.0, 4.0, noise(5))
    as_scipy("lfilter", [1, 0.1], [1, 0.5j], noise(5, dtype="float32"))
    as_scipy("lfilter", [1, 0.1], [1, 0.5], noise(5), zi=[1j])
    as_scipy("sosfilt", SOS[0], noise(5))
    agree(signal.sosfilt(3 * SOS, noise(9)), scipy.signal.sosfilt(SOS, noise(9)))


def test_a_signal_can_be_filtered_in_pieces_of_any_length():
    x, state, pieces = noise(2, 50), np.zeros((3, 2, 2)), []
    for piece in np.split(x, [0, 1, 1, 20], axis=1):
        y, state = signal.sosfilt(SOS, piece, zi=state)
        pieces.append(y)
    agree(bk.concat(pieces, axis=1), scipy.signal.sosfilt(SOS, x))


@pytest.mark.parametrize("a", [[1.0], [1.0, 0.5]])
def test_an_empty_signal_leaves_the_state_alone(a):
    agree(signal.lfilter([1, 2], a, np.zeros(0), zi=[3.0]), (np.zeros(0), np.array([3.0])))
    assert signal.lfilter([1, 2], a, np.zeros((0, 4))).shape == (0, 4)


def test_a_nan_spoils_only_later_samples_of_its_channel():
    x = noise(2, 300)
    x[0, 200] = np.nan
    for b, a in [scipy.signal.butter(2, 0.3), (np.ones(100), [1.0])]:
        found = np.asarray(signal.lfilter(b, a, x))
        np.testing.assert_array_equal(np.isnan(found), np.isnan(scipy.signal.lfilter(b, a, x)))


def test_threads_filter_at_once():
    signals = [noise(1 + i % 3, 5000, seed=i) for i in range(12)]
    with ThreadPoolExecutor(4) as pool:
        for x, y in zip(signals, pool.map(lambda x: signal.sosfilt(SOS, x), signals), strict=True):
            agree(y, scipy.signal.sosfilt(SOS, x))


RATIOS = [(1, 2), (3.0, 1), (3, 2), (4, 6), (5, 5), (1, 17), (31, 7), (160, 147), (33, 1000)]


@pytest.mark.parametrize(("up", "down"), RATIOS)
@pytest.mark.parametrize("dtype", [*DTYPES, "int16"])
def test_resample_poly(up, down, dtype, device):
    for length in (1, 2, 9, 400):
        as_scipy("resample_poly", noise(length, 2, dtype=dtype), up, down, device=device)


@pytest.mark.parametrize(("up", "down"), [(2, 3), (7, 1), (50, 49)])
@pytest.mark.parametrize("taps", [1, 2, 5, 64, 301])
def test_resample_poly_with_given_taps(up, down, taps):
    as_scipy("resample_poly", noise(2, 61, 3), up, down, -2, noise(taps))


@pytest.mark.parametrize(
    "padtype", "constant mean median minimum maximum line edge reflect symmetric wrap".split()
)
@pytest.mark.parametrize(("up", "down"), [(3, 2), (1, 3), (41, 40)])
def test_resample_poly_beyond_the_ends(padtype, up, down):
    cval = 1.5 if padtype == "constant" else None
    for length in (4, 90):
        as_scipy("resample_poly", noise(2, length) + 3, up, down, 1, "hamming", padtype, cval)


def test_resample_poly_of_nothing_and_by_large_factors():
    assert signal.resample_poly(np.zeros((0, 2)), 3, 2).shape == (0, 2)
    assert signal.resample_poly(np.zeros((5, 0)), 3, 2).shape == (8, 0)
    as_scipy("resample_poly", noise(50_000), 44_101, 48_000)


X = np.ones((2, 8))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: signal.convolve(X, X), "`axis` is needed"),
        (lambda: signal.convolve([], [1]), "no samples"),
        (lambda: signal.convolve(X, np.ones((3, 8)), axis=1), "do not broadcast"),
        (
            lambda: signal.correlate(X, X[None], axis=1),
            "correlate: the operands must have one rank",
        ),
        (lambda: signal.convolve([1], [1], "wrap"), "mode 'wrap' is not supported"),
        (lambda: signal.convolve([1], [1], method="oa"), "method 'oa'"),
        (lambda: signal.lfilter([], [1], X), "b must be a vector that is not empty"),
        (lambda: signal.lfilter([1], X, X), "a must be a vector"),
        (lambda: signal.lfilter([1], [0, 1], X), r"a\[0\] must not be 0"),
        (lambda: signal.lfilter([1], [1, 1], X, 2), "axis 2"),
        (lambda: signal.lfilter([1], [1, 1], 1.0), "axis -1"),
        (
            lambda: signal.lfilter([1], [1, 1, 1], X, zi=X[:, :1]),
            r"zi must have the shape \[2, 2\]",
        ),
        (lambda: signal.sosfilt(SOS[:, :5], X), "a row of 6"),
        (lambda: signal.sosfilt(np.zeros((1, 6)), X), r"sos\[:, 3\] must not be 0"),
        (lambda: signal.sosfilt(SOS, X, zi=np.ones((3, 2))), r"shape \[3, 2, 2\]"),
        (lambda: signal.resample_poly(X, 0, 1), "at least 1"),
        (lambda: signal.resample_poly(X, 1, 10**12), "over the limit"),
        (lambda: signal.resample_poly(X, 1, 2, padtype="smooth"), "'smooth' is not supported"),
        (lambda: signal.resample_poly(X, 1, 2, padtype="mean", cval=1), "cval"),
        (lambda: signal.resample_poly(X, 1, 2, window=X), "window must be a vector"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()

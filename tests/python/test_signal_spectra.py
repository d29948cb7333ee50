"""The analytic signal and the spectra of segments, beside SciPy."""

import numpy as np
import pytest
import scipy.signal
from signals import DTYPES, agree, as_scipy, noise

from bktensor import signal

pytestmark = pytest.mark.filterwarnings("ignore:Input data is complex")

SEGMENTS = [
    {},
    {"nperseg": 1},
    {"nperseg": 33.0, "fs": 48e3},
    {"nperseg": 32, "noverlap": 0, "nfft": 45, "window": ("tukey", 0.25)},
    {"nperseg": 31, "noverlap": 30, "nfft": 64, "detrend": "linear"},
    {"nperseg": 20, "noverlap": 7, "return_onesided": False, "detrend": False},
    {"nperseg": 16, "window": np.arange(1.0, 17), "detrend": "constant"},
    {"nperseg": 16, "detrend": lambda segments: segments - segments[..., :1]},
    {"nperseg": 300, "window": "boxcar"},
]


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32"])
@pytest.mark.parametrize("length", [1, 2, 7, 64])
def test_hilbert(dtype, length, device):
    as_scipy("hilbert", noise(2, length, dtype=dtype), device=device)
    for n in (1, 5, 80):
        as_scipy("hilbert", noise(length, 3, dtype=dtype), n, 0, device=device)


@pytest.mark.parametrize("name", ["stft", "welch"])
@pytest.mark.parametrize("dtype", [*DTYPES, "int16", "int64"])
@pytest.mark.parametrize("options", SEGMENTS)
def test_segments(name, dtype, options):
    as_scipy(name, noise(2, 300, dtype=dtype), **options)


@pytest.mark.parametrize("boundary", ["zeros", "even", "odd", "constant", None])
@pytest.mark.parametrize("padded", [True, False])
@pytest.mark.parametrize("scaling", ["spectrum", "psd"])
def test_stft_at_the_ends(boundary, padded, scaling, device):
    options = {"boundary": boundary, "padded": padded, "scaling": scaling, "device": device}
    for nperseg, noverlap in [(8, 3), (9, None), (50, 1), (8, -5)]:
        as_scipy("stft", noise(50), 10.0, nperseg=nperseg, noverlap=noverlap, **options)


@pytest.mark.parametrize("average", ["mean", "median"])
@pytest.mark.parametrize("scaling", ["density", "spectrum"])
@pytest.mark.parametrize("length", [16, 24, 32, 40, 101])
def test_welch_averages(average, scaling, length, device):
    as_scipy("welch", noise(length), 3, nperseg=16, average=average, scaling=scaling, device=device)


@pytest.mark.parametrize("name", ["stft", "welch"])
@pytest.mark.parametrize("axis", [0, 1, -1, -3])
def test_segments_along_an_axis(name, axis):
    as_scipy(name, noise(9, 10, 11), nperseg=6, axis=axis)


@pytest.mark.parametrize("name", ["stft", "welch"])
def test_a_short_signal_is_one_segment_with_a_warning(name):
    x = noise(21)
    with pytest.warns(UserWarning, match="nperseg is cut to the signal's length, 21"):
        found = getattr(signal, name)(x)
    agree(found, getattr(scipy.signal, name)(x, nperseg=21))


@pytest.mark.parametrize("name", ["stft", "welch"])
def test_no_samples_give_no_spectra(name):
    x = np.zeros((3, 0))
    expected = getattr(scipy.signal, name)(x)
    assert [part.shape for part in getattr(signal, name)(x)] == [part.shape for part in expected]
    assert getattr(signal, name)(np.zeros((0, 9)), nperseg=4)[-1].shape[:2] == (0, 3)


X = np.ones(300)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: signal.hilbert(X * 1j), "x must be real"),
        (lambda: signal.hilbert(X, 0), "at least 1"),
        (lambda: signal.hilbert([]), "at least 1"),
        (lambda: signal.stft(X, nperseg=0), "nperseg must be at least 1"),
        (lambda: signal.stft(X, nperseg=8.5), "nperseg must be a whole number"),
        (lambda: signal.stft(X, noverlap=256), "noverlap, 256, must be less than nperseg"),
        (lambda: signal.stft(X, nfft=100), "nfft, 100, must be at least nperseg"),
        (lambda: signal.stft(X, window=X[:8]), "has 8 samples, and nperseg is 256"),
        (lambda: signal.stft(X, boundary="wrap"), "boundary 'wrap' is not supported"),
        (lambda: signal.stft(X, scaling="density"), "scaling 'density'"),
        (lambda: signal.stft(X, axis=1), "axis 1"),
        (lambda: signal.welch(X[:4], window=X), "and the signal only 4"),
        (lambda: signal.welch(X, 0), "fs must be positive"),
        (lambda: signal.welch(X, detrend="cubic"), "detrend 'cubic'"),
        (lambda: signal.welch(X, detrend=lambda s: s[..., :1]), "detrend takes the segments"),
        (lambda: signal.welch(X, average="mode"), "average 'mode'"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()

"""Windows, chirps and the design of filters, beside SciPy."""

import inspect

import numpy as np
import pytest
import scipy.signal
from signals import agree, as_scipy

import bktensor as bk
from bktensor import signal
from bktensor.signal import windows

PLAIN = "boxcar bartlett triang cosine hann hamming blackman blackmanharris nuttall flattop".split()
WINDOWS = [(name,) for name in [*PLAIN, "tukey", "taylor"]] + [
    ("kaiser", 0),
    ("kaiser", 14.0),
    ("tukey", -1),
    ("tukey", 0.3),
    ("tukey", 2),
    ("gaussian", 2.5),
    ("taylor", 1),
    ("taylor", 6, 45, False),
    ("chebwin", 50),
    ("chebwin", -100),
]


@pytest.mark.parametrize("window", WINDOWS, ids=str)
@pytest.mark.parametrize("sym", [True, False])
def test_windows(window, sym, device):
    name, *parameters = window
    for length in (0, 1, 2, 3, 8, 33, 100):
        expected = getattr(scipy.signal.windows, name)(length, *parameters, sym=sym)
        found = getattr(windows, name)(length, *parameters, sym=sym, dtype="float64", device=device)
        assert found.device == bk.ones(1, device=device).device
        # Chebyshev's polynomial magnifies the rounding of its argument by the square of its order.
        allowed = 1e-15 * (length**2 if name == "chebwin" else 10)
        np.testing.assert_allclose(np.asarray(found), expected, 0, allowed, strict=True)


@pytest.mark.parametrize(
    "window",
    [
        "han",
        "rect",
        "hann_symmetric",
        "hamming_periodic",
        ("ksr", 3),
        4.0,
        np.float32(5),
        ("tukey",),
    ],
)
def test_get_window_takes_other_spellings(window):
    for fftbins in (True, False):
        expected = scipy.signal.get_window(window, 9, fftbins)
        agree(signal.get_window(window, 9, fftbins, dtype="float64"), expected)


def test_designs_have_the_working_precision():
    for precision in ("float32", "float64"):
        backend = bk.backend(precision=precision)
        agree(windows.hann(5, device=backend), np.hanning(5).astype(precision))
        agree(signal.firwin(5, 0.3, device=backend), scipy.signal.firwin(5, 0.3).astype(precision))


def test_arguments_have_scipys_names_order_and_defaults():
    def arguments(function):
        found = inspect.signature(function).parameters.values()
        return [(p.name, p.default) for p in found if p.name not in ("xp", "device", "dtype")]

    for ours, theirs in [(signal, scipy.signal), (windows, scipy.signal.windows)]:
        names = [name for name in dir(ours) if name in theirs.__all__ and name != "windows"]
        assert len(names) > 10
        for name in names:
            added = [("axis", None)] if name in ("convolve", "correlate") else []
            assert arguments(getattr(ours, name)) == arguments(getattr(theirs, name)) + added


@pytest.mark.parametrize("transform", [bk.grad, bk.compile])
def test_a_windows_parameter_cannot_be_transformed(transform):
    with pytest.raises(bk.TraceError, match="a window's parameters"):
        transform(lambda beta: windows.kaiser(4, beta).sum())(bk.asarray(3.0))


def test_a_star_import_keeps_pythons_own_signal_module():
    assert "signal" not in bk.__all__


@pytest.mark.parametrize("method", ["linear", "quadratic", "logarithmic", "hyperbolic", "log"])
@pytest.mark.parametrize("ends", [(1.5, 6), (6, 1.5), (3, 3), (-2, -5)])
def test_chirp(method, ends, device):
    t = np.linspace(0, 3, 50).reshape(2, 25)
    for options in [{}, {"phi": 30, "vertex_zero": False}, {"complex": True}]:
        as_scipy("chirp", t, ends[0], 2.1, ends[1], method, device=device, ulps=3e4, **options)


def test_a_float32_chirp_keeps_its_phase():
    t = np.linspace(0, 100, 1000, dtype="float32")
    expected = scipy.signal.chirp(t.astype("float64"), 10, 100, 500)
    agree(signal.chirp(t, 10, 100, 500), expected.astype("float32"), 2)
    as_scipy("chirp", np.arange(5), 0.1, 4, 0.3)
    as_scipy("chirp", np.zeros(0), 0.1, 4, 0.3)


@pytest.mark.parametrize(
    ("numtaps", "cutoff", "options"),
    [
        (1, 0.5, {}),
        (2, 0.1, {}),
        (31, 0.3, {"pass_zero": False}),
        (30, [0.2, 0.5], {"pass_zero": False}),
        (31, [0.2, 0.5], {"pass_zero": "bandstop", "window": "nuttall"}),
        (41, [0.1, 0.3, 0.6], {"pass_zero": "bandpass"}),
        (40, [0.1, 0.3, 0.6], {"scale": False}),
        (41, 1000, {"fs": 8000, "pass_zero": "highpass", "window": ("kaiser", 8)}),
        *[(64, 10, {"fs": 100, "width": width, "pass_zero": "lowpass"}) for width in (1, 3, 9)],
    ],
)
def test_firwin(numtaps, cutoff, options, device):
    found = signal.firwin(numtaps, cutoff, dtype="float64", device=device, **options)
    agree(found, scipy.signal.firwin(numtaps, cutoff, **options))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: signal.get_window("dpss", 8), 'no window "dpss". Available: boxcar'),
        (lambda: signal.get_window("kaiser", 8), r"parameters \(beta\), and was given 0"),
        (lambda: signal.get_window(("hann", 1), 8), "was given 1"),
        (lambda: signal.get_window([1, 2], 8), "window must be a name"),
        (lambda: windows.hann(-1), "negative"),
        (lambda: windows.hann(2**63 - 1, False), "over 2"),
        (lambda: windows.kaiser(8, np.nan), "beta is nan"),
        (lambda: windows.kaiser(8, 1e4), "overflows"),
        (lambda: windows.gaussian(8, 0), "std is 0"),
        (lambda: windows.taylor(8, 10**9), "nbar"),
        (lambda: signal.chirp([0.0], 1, 1, 2, "cubic"), "method 'cubic' is not supported"),
        (lambda: signal.chirp([0.0], -1, 1, 2, "log"), "one sign"),
        (lambda: signal.chirp([0.0], 0, 1, 2, "hyperbolic"), "not 0"),
        (lambda: signal.chirp([0.0], 1, 0, 2), "t1 is 0"),
        (lambda: signal.firwin(0, 0.5), "numtaps"),
        (lambda: signal.firwin(9, []), "cutoff must be a vector that is not empty"),
        (lambda: signal.firwin(9, 1.0), "between 0 and fs / 2"),
        (lambda: signal.firwin(9, [0.5, 0.2]), "must rise"),
        (lambda: signal.firwin(8, 0.5, pass_zero=False), "odd numtaps"),
        (lambda: signal.firwin(9, 0.5, pass_zero="bandpass"), "two cutoffs or more"),
        (lambda: signal.firwin(9, 0.5, pass_zero="notch"), "pass_zero 'notch'"),
        (lambda: signal.firwin(9, 0.5, fs=-2), "fs must be positive"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()

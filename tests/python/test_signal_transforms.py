"""Signal processing under compile, vmap and derivatives, beside SciPy's values and their slopes."""

import runpy
from pathlib import Path

import numpy as np
import pytest
import scipy.signal
from signals import agree, noise

import bktensor as bk

pytestmark = pytest.mark.filterwarnings("ignore:Input data is complex")

X, Z = noise(2, 40), noise(2, 40, dtype="complex128")
B, A = np.array([0.5, 0.2, -0.1, 0.3]), np.array([1.5, -0.6, 0.3])
SOS = scipy.signal.butter(6, 0.3, output="sos")
LONG = np.append(1, noise(18) / 40)


def sosfilt(s, sos, x, zi):
    return s.sosfilt(sos / sos[:, 3:4], x, zi=zi)


def firwin(s, cutoff, fs):
    return s.firwin(21, cutoff, fs=fs[()], **({"dtype": "float64"} if s is bk.signal else {}))


# Each function takes either library, and then its operands.
CASES = {
    "chirp": (lambda s, t, f: s.chirp(t, f[0], f[1], f[2], "log", f[3]), X, np.arange(1.0, 5)),
    "firwin": (firwin, np.array([0.3, 0.6]), np.array(2.5)),
    "convolve": (lambda s, a, b: s.convolve(a, b, "same", "direct"), Z[0], B),
    "correlate": (lambda s, a, b: s.correlate(a, b, "valid", "fft"), B, Z[0]),
    "overlap_save": (lambda s, a, b: s.convolve(a, b, method="fft"), noise(2100), B),
    "lfilter": (lambda s, b, a, x, zi: s.lfilter(b, a, x, zi=zi), B, A, X, noise(2, 3)),
    "lfilter_complex": (lambda s, *v: s.lfilter(*v[:3], zi=v[3]), B * 1j, A + 0.2j, Z, Z[:, :3]),
    "lfilter_short": (lambda s, b, a, x, zi: s.lfilter(b, a, x, zi=zi), B, A, X[0, :2], B[:3]),
    "lfilter_long": (lambda s, b, a, x: s.lfilter(b, a, x), B, LONG, Z),
    "lfilter_taps": (lambda s, b, x, zi: s.lfilter(b, [2.0], x, zi=zi), B, X, noise(2, 3)),
    "sosfilt": (sosfilt, SOS, Z, noise(3, 2, 2)),
    "resample_poly": (lambda s, x, taps: s.resample_poly(x, 3, 2, 1, taps), Z, noise(11)),
    "resample_long_period": (lambda s, x: s.resample_poly(x, 35, 11, 1, padtype="line"), X),
    "hilbert": (lambda s, x: s.hilbert(x, 45), X),
    "stft": (lambda s, x, w: s.stft(x, 2.0, w, 8, boundary="odd")[2], Z, np.hamming(8)),
    "welch": (lambda s, x, fs: s.welch(x, fs[()], nperseg=8, detrend="linear"), X, np.array(2.0)),
}
case = pytest.mark.parametrize("name", CASES)


def parts(result):
    return result if isinstance(result, tuple) else (result,)


def loss(xp, result):
    """A real function of every element, with no symmetry."""
    weighted = [y * noise(*y.shape, dtype="complex128") for y in parts(result)]
    return sum(xp.sum(xp.real(y) + xp.imag(y) ** 2) for y in weighted)


def slope(function, operands, i, direction, step=1e-6):
    def moved(by):
        return function(*(x + by * direction if j == i else x for j, x in enumerate(operands)))

    return (moved(step) - moved(-step)) / (2 * step)


def direction_for(x):
    return noise(*x.shape, dtype=x.dtype.name, seed=2)


@case
def test_compiled(name, device):
    function, *operands = CASES[name]
    compiled = bk.compile(lambda *x: function(bk.signal, *x))
    found = compiled(*(bk.asarray(x, device=device) for x in operands))
    agree(found, function(scipy.signal, *operands), 1000)


@case
def test_vmap_over_each_operand(name):
    function, *operands = CASES[name]
    for i, x in enumerate(operands):

        def of_one(library, member, i=i):
            return parts(function(library, *operands[:i], member, *operands[i + 1 :]))

        members = np.stack([x, 0.9 * x, 1.1 * x])
        expected = zip(*(of_one(scipy.signal, member) for member in members), strict=True)
        found = bk.vmap(lambda member, of_one=of_one: of_one(bk.signal, member))(members)
        agree(found, tuple(map(np.stack, expected)), 1000)


@case
@pytest.mark.parametrize("wrap", [lambda f: f, bk.compile], ids=["eager", "compiled"])
def test_gradients(name, wrap):
    function, *operands = CASES[name]
    every = tuple(range(len(operands)))
    gradient = wrap(bk.grad(lambda *x: loss(bk, function(bk.signal, *x)), argnums=every))
    for i, found in enumerate(gradient(*map(bk.asarray, operands))):
        direction = direction_for(operands[i])
        expected = slope(lambda *x: loss(np, function(scipy.signal, *x)), operands, i, direction)
        assert np.vdot(np.asarray(found), direction).real == pytest.approx(expected, 1e-6)


@pytest.mark.parametrize("name", ["lfilter", "lfilter_complex", "sosfilt"])
def test_forward_and_second_derivatives_of_recursive_filters(name):
    function, *operands = CASES[name]
    for i, x in enumerate(operands):

        def of_one(v, i=i):
            return loss(bk, function(bk.signal, *operands[:i], v, *operands[i + 1 :]))

        direction = direction_for(x)
        expected = slope(lambda *v: loss(np, function(scipy.signal, *v)), operands, i, direction)
        point, tangent = (bk.asarray(x),), (bk.asarray(direction),)
        assert float(bk.jvp(of_one, point, tangent)[1]) == pytest.approx(expected, 1e-6)
        curvature = slope(lambda v: np.asarray(bk.grad(of_one)(bk.asarray(v))), [x], 0, direction)
        found = np.asarray(bk.jvp(bk.grad(of_one), point, tangent)[1])
        np.testing.assert_allclose(found, curvature, 0, 1e-6 * np.abs(curvature).max())


def test_a_bank_of_many_filters():
    bank = np.stack([scipy.signal.butter(4, f, output="sos") for f in np.linspace(0.2, 0.8, 70)])
    x = noise(600)
    found = bk.vmap(lambda sos: bk.signal.sosfilt(sos, x))(bank)
    agree(found, np.stack([scipy.signal.sosfilt(sos, x) for sos in bank]))


def test_a_filter_in_a_loop_carries_its_state_and_its_gradient():
    def in_blocks(sos):
        def step(state, block):
            return bk.signal.sosfilt(sos, block, zi=state)[::-1]

        return bk.sum(bk.scan(step, bk.zeros((3, 2), dtype="float64"), X.reshape(8, 10))[1] ** 2)

    whole = bk.value_and_grad(lambda sos: bk.sum(bk.signal.sosfilt(sos, X.ravel()) ** 2))
    for wrap in (lambda f: f, bk.compile):
        agree(wrap(bk.value_and_grad(in_blocks))(bk.asarray(SOS)), whole(bk.asarray(SOS)), 1000)


def test_the_example_of_the_manual():
    found = runpy.run_path(Path(__file__).parents[2] / "examples/python/find_tone.py")
    assert float(found["tone"]) == pytest.approx(0.5, 0.01)

    def peak(cutoff):
        taps = scipy.signal.firwin(101, cutoff, fs=48_000)
        passed = scipy.signal.lfilter(taps, 1, np.asarray(found["recording"]))
        slow = scipy.signal.resample_poly(passed, 1, 3)
        return scipy.signal.welch(slow, scaling="spectrum")[1].max()

    assert float(found["slope"]) == pytest.approx(slope(peak, [1500], 0, 1, 0.01), 1e-3)

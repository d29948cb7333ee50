"""Times plain calls of bktensor.signal beside SciPy's, and writes its part of the manual."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import scipy.signal

import bktensor as bk
from contests import Contest, run_contests
from peers import Array
from timing import Way, in_python


def beside_scipy(
    name: str, target: float | None, call: Callable[..., Any], *operands: Array
) -> Contest:
    """`call` takes either library's module, and then the operands."""

    def start() -> tuple[Way, Way]:
        ours = functools.partial(call, bk.signal, *map(bk.asarray, operands))
        return in_python(ours), in_python(functools.partial(call, scipy.signal, *operands))

    return Contest(name, "SciPy", target, start)


def contests() -> Iterator[Contest]:
    random = np.random.default_rng(0)
    channels, long = random.normal(size=(64, 100_000)), random.normal(size=1_000_000)
    sos, (b, a) = scipy.signal.butter(8, 0.2, output="sos"), scipy.signal.butter(4, 0.2)
    for name, target, x in [
        ("64", 2, channels),
        ("64_of_65536", 2, channels[:, :65_536].copy()),
        ("1", None, long),
        ("1_of_256", None, long[:256]),
    ]:
        yield beside_scipy(f"sosfilt_{name}", target, lambda s, *v: s.sosfilt(*v), sos, x)
    for name, x in [("64", channels), ("1", long)]:
        yield beside_scipy(f"lfilter_{name}", None, lambda s, *v: s.lfilter(*v), b, a, x)
    for up, down in [(3, 2), (1, 4), (160, 147), (147, 160)]:
        call = functools.partial(lambda up, down, s, x: s.resample_poly(x, up, down), up, down)
        yield beside_scipy(f"resample_poly_{up}_{down}", 2, call, long)
    yield beside_scipy("stft", 2, lambda s, x: s.stft(x)[2], long)
    yield beside_scipy("stft_64", 2, lambda s, x: s.stft(x, nperseg=1024)[2], channels)
    yield beside_scipy("welch", None, lambda s, x: s.welch(x)[1], long)
    yield beside_scipy("hilbert", None, lambda s, x: s.hilbert(x), long)
    for taps in [8, 64, 1000, 1_000_000]:
        kernel = random.normal(size=taps)
        yield beside_scipy(f"convolve_{taps}", None, lambda s, *v: s.convolve(*v), long, kernel)


if __name__ == "__main__":
    run_contests("signal processing", __doc__, contests())

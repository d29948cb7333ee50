import bktensor as bk
from bktensor import signal

t = bk.arange(48_000) / 48_000
recording = bk.sin(2 * bk.pi * 1500 * t) + 5 * signal.chirp(t, 6000, 1, 7000)


def peak_below(cutoff: bk.Tensor) -> bk.Tensor:
    passed = signal.lfilter(signal.firwin(101, cutoff, fs=48_000), 1, recording)
    _, power = signal.welch(signal.resample_poly(passed, 1, 3), scaling="spectrum")
    return power.max()


tone = peak_below(bk.asarray(3000.0))
slope = bk.compile(bk.grad(peak_below))(bk.asarray(1500.0))
print(tone, slope)

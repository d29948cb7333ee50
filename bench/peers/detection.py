"""The radar's detection chain with cell-averaging CFAR, and one angle in each cell.

Each gives rows of range bin, Doppler bin and the sine of the angle, in the order of range.
"""

import os

import numpy as np
import scipy.fft
import scipy.ndimage
import scipy.signal
import scipy.stats

from peers import Array, Job

FALSE_ALARM_RATE = 1e-8
BEAMS = 256
# The training cells are every second bin: those of the outer square that the inner one lacks.
OUTER, INNER = (np.resize(np.array([1, 0], np.float32), side) for side in (13, 5))
CELLS = int(OUTER.sum() ** 2 - INNER.sum() ** 2)


def _window_and_factor(frame: Array) -> tuple[Array, float]:
    """The factor is on the sum of the training cells."""
    chirps, channels, samples = frame.shape
    window = scipy.signal.windows.hann(chirps)[:, None, None] * scipy.signal.windows.hann(samples)
    factor = scipy.stats.f.isf(FALSE_ALARM_RATE, 2 * channels, 2 * channels * CELLS) / CELLS
    return window.astype(np.float32), float(factor)


def _measured(xp: Array, spectrum: Array, power: Array, doppler: Array, distance: Array) -> Array:
    chirps, samples = power.shape

    def offset(down: int, across: int) -> Array:
        before, middle, after = (
            xp.log(power[(doppler + i * down) % chirps, (distance + i * across) % samples])
            for i in (-1, 0, 1)
        )
        return (after - before) / (2 * (2 * middle - before - after))

    beams = abs(xp.fft.fft(spectrum[doppler, :, distance], BEAMS))
    sine = 2 * xp.fft.fftfreq(BEAMS)[beams.argmax(1)]
    signed = (doppler + offset(1, 0) + chirps / 2) % chirps - chirps / 2
    return xp.stack([distance + offset(0, 1), signed, sine], 1)


def with_scipy(frame: Array) -> Job:
    window, factor = _window_and_factor(frame)
    workers = len(os.sched_getaffinity(0))

    def square(power: Array, weights: Array) -> Array:
        down = scipy.ndimage.correlate1d(power, weights, 0, mode="wrap")
        return scipy.ndimage.correlate1d(down, weights, 1, mode="wrap")

    def job() -> Array:
        spectrum = scipy.fft.fft2(frame * window, axes=(0, 2), overwrite_x=True, workers=workers)
        power = (spectrum.real**2 + spectrum.imag**2).sum(1)
        passes = power > factor * (square(power, OUTER) - square(power, INNER))
        peaks = passes & (power == scipy.ndimage.maximum_filter(power, 3, mode="wrap"))
        rows = _measured(np, spectrum, power, *np.nonzero(peaks))
        return rows[rows[:, 0].argsort()]

    return job


def with_jax(frame: Array) -> Job:
    import jax
    import jax.numpy as jnp

    window, factor = _window_and_factor(frame)
    most = 64

    def square(power: Array, side: int, step: int, start: float, combine: object) -> Array:
        padded = jnp.pad(power, side // 2 * step, "wrap")
        for shape in (side, 1), (1, side):
            padded = jax.lax.reduce_window(
                padded, start, combine, shape, (1, 1), "VALID", None, (step, step)
            )
        return padded

    def chain(x: Array) -> tuple[Array, Array]:
        spectrum = jnp.fft.fft2(x * window, axes=(0, 2))
        power = (spectrum.real**2 + spectrum.imag**2).sum(1)
        training = square(power, 7, 2, 0.0, jax.lax.add) - square(power, 3, 2, 0.0, jax.lax.add)
        peaks = (power > factor * training) & (power == square(power, 3, 1, -np.inf, jax.lax.max))
        return _measured(jnp, spectrum, power, *jnp.nonzero(peaks, size=most)), peaks.sum()

    compiled, placed = jax.jit(chain), jnp.asarray(frame)

    def job() -> Array:
        rows, count = map(np.asarray, compiled(placed))
        return rows[rows[:count, 0].argsort()]

    return job

"""Backprojection by a C loop and by JAX. Both read range profiles linearly, as we do."""

import ctypes
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import scipy.fft

from peers import Array, Job, Operands

LIGHT, BINS = 299_792_458, 4096


def profiles_of(xp: Any, inverse_fft: Any, samples: Array) -> Array:  # noqa: ANN401
    count = samples.shape[1]
    spectra = xp.roll(xp.pad(samples / samples.size, ((0, 0), (0, BINS - count))), -(count // 2), 1)
    return xp.pad(inverse_fft(spectra, norm="forward"), ((0, 0), (0, 1)), "wrap")


def for_each_metre(frequencies: Array) -> tuple[float, float]:
    """The bins of a profile, and the turns of the middle frequency's phase."""
    step = frequencies[1] - frequencies[0]
    return 2 * step * BINS / LIGHT, 2 * frequencies[len(frequencies) // 2] / LIGHT


def with_c(flight: Operands, size: int, spacing: float) -> Job:
    with tempfile.TemporaryDirectory() as folder:
        options = ["-O3", "-march=native", "-fopenmp", "-fPIC"]
        source, library = Path(__file__).with_name("backprojection.c"), f"{folder}/loop.so"
        # Linking with -ffast-math would turn subnormal numbers off for the whole process.
        subprocess.run(
            ["cc", *options, "-ffast-math", "-c", source, "-o", f"{folder}/loop.o"], check=True
        )
        subprocess.run(
            ["cc", *options, "-shared", f"{folder}/loop.o", "-lm", "-o", library], check=True
        )
        backproject = ctypes.CDLL(library).backproject
    scales = [ctypes.c_double(x) for x in (spacing, *for_each_metre(flight["frequencies"]))]

    def job() -> Array:
        with scipy.fft.set_workers(-1):
            profiles = profiles_of(np, scipy.fft.ifft, flight["samples"])
        parts = np.zeros((2, size, size), np.float32)
        arrays = profiles, flight["positions"], flight["reference_ranges"], parts
        backproject(len(profiles), BINS, size, *scales, *(x.ctypes for x in arrays))
        return parts[0] + 1j * parts[1]

    return job


def with_jax(flight: Operands, size: int, spacing: float) -> Job:
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)
    bins, turns = for_each_metre(flight["frequencies"])
    x = (jnp.arange(size) - size // 2) * spacing

    def add_pulse(image: Array, pulse: tuple[Array, Array, Array]) -> tuple[Array, None]:
        profile, antenna, reference = pulse
        across = (antenna[1] - x[:, None]) ** 2 + antenna[2] ** 2
        distance = jnp.sqrt((antenna[0] - x) ** 2 + across) - reference
        below = jnp.floor(distance * bins)
        weight, at = (distance * bins - below).astype("f4"), below.astype("i4") & (BINS - 1)
        phase = (distance * turns - jnp.round(distance * turns)).astype("f4") * (2 * np.pi)
        echo = profile[at] + (profile[at + 1] - profile[at]) * weight
        return image + echo * jax.lax.complex(jnp.cos(phase), jnp.sin(phase)), None

    def image(samples: Array, positions: Array, ranges: Array) -> Array:
        pulses = profiles_of(jnp, jnp.fft.ifft, samples), positions, ranges
        return jax.lax.scan(add_pulse, jnp.zeros((size, size), "c8"), pulses)[0]

    arrays = [jnp.asarray(flight[name]) for name in ("samples", "positions", "reference_ranges")]
    compiled = jax.jit(image)
    return lambda: compiled(*arrays).block_until_ready()

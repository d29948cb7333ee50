"""Made frames of a chirp-sequence radar, from the formula of a target's echo."""

import numpy as np

LIGHT = 299_792_458
SETTINGS = {"carrier": 77e9, "slope": 30e12, "sample_rate": 10e6, "chirp_period": 120e-6}


def bins(shape):
    """The sizes of a range bin and of a Doppler bin."""
    carrier, slope, rate, period = SETTINGS.values()
    return LIGHT * rate / (2 * slope * shape[2]), LIGHT / (2 * carrier * period * shape[0])


def noise(shape, seed=0):
    """White, with a power of 1."""
    return np.random.default_rng(seed).normal(size=(*shape, 2)).view(complex)[..., 0] / np.sqrt(2)


def echoes(shape, targets, transmitters=1):
    """Each target is its range, velocity, angle in degrees and complex amplitude."""
    carrier, slope, rate, period = SETTINGS.values()
    chirp, channel, sample = np.ogrid[: shape[0], : shape[1], : shape[2]]
    time = (chirp + channel // (shape[1] // transmitters) / transmitters) * period
    frame = np.zeros(shape, complex)
    for distance, velocity, angle, amplitude in targets:
        slow = 2 * velocity * carrier * time / LIGHT + channel * np.sin(np.radians(angle)) / 2
        fast = 2 * slope * distance * sample / (LIGHT * rate)
        frame += amplitude * np.exp(2j * np.pi * slow) * np.exp(2j * np.pi * fast)
    return frame

"""Stencils, learning, linear algebra, signals and recurrences."""

import math

import numpy as np

from peers import Array
from programs import SINGLE, Arrays, evenly, integers, normal, probabilities, program, uniform
from programs.libraries import Namespace

# Stencils


@program(normal(500, 500))
def jacobi_2d(xp: Namespace, grid: Array) -> Array:
    def sweep(u: Array) -> Array:
        total = u[1:-1, 1:-1] + u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
        return xp.assign(u, np.s_[1:-1, 1:-1], 0.2 * total)

    return xp.repeat_step(20, sweep, grid)


@program(normal(400, 500), normal(400, 500), normal(400, 500), normal(15))
def fdtd_2d(xp: Namespace, ex: Array, ey: Array, hz: Array, source: Array) -> Array:
    def step(fields: Arrays, pulse: Array) -> Arrays:
        ex, ey, hz = fields
        ey = xp.assign(ey, np.s_[:1, :], pulse)
        ey = xp.assign(ey, np.s_[1:, :], ey[1:, :] - 0.5 * (hz[1:, :] - hz[:-1, :]))
        ex = xp.assign(ex, np.s_[:, 1:], ex[:, 1:] - 0.5 * (hz[:, 1:] - hz[:, :-1]))
        curl = ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1]
        return ex, ey, xp.assign(hz, np.s_[:-1, :-1], hz[:-1, :-1] - 0.7 * curl)

    return xp.fold(step, (ex, ey, hz), source)


@program(normal(132, 132, 64), uniform(0, 0.1, 128, 128, 64))
def hdiff(xp: Namespace, field: Array, strength: Array) -> Array:
    """Horizontal diffusion of fourth order, with limited fluxes."""

    def limited(flux: Array, slope: Array) -> Array:
        return xp.where(flux * slope > 0, 0.0, flux)

    inner = field[1:-1, 1:-1]
    lap = 4 * inner - (field[2:, 1:-1] + field[:-2, 1:-1] + field[1:-1, 2:] + field[1:-1, :-2])
    east = limited(lap[1:, 1:-1] - lap[:-1, 1:-1], inner[1:, 1:-1] - inner[:-1, 1:-1])
    north = limited(lap[1:-1, 1:] - lap[1:-1, :-1], inner[1:-1, 1:] - inner[1:-1, :-1])
    return inner[1:-1, 1:-1] - strength * (east[1:] - east[:-1] + north[:, 1:] - north[:, :-1])


# All pairs


@program(normal(30_000, 8), normal(32, 8))
def k_means_step(xp: Namespace, points: Array, centres: Array) -> Array:
    nearest = xp.argmin(xp.sum((points[:, None, :] - centres) ** 2, axis=-1), axis=1)
    members = xp.bin_sums(nearest, xp.ones_like(points[:, 0]), len(centres))
    return xp.bin_sums(nearest, points, len(centres)) / xp.maximum(members, 1.0)[:, None]


# Pointwise formulas


@program(uniform(30, 38, 100, 100, 50), uniform(0, 30, 100, 100, 50), evenly(0, 5000, 50))
def equation_of_state(xp: Namespace, salt: Array, heat: Array, pressure: Array) -> Array:
    """A polynomial of 56 terms, as for sea water, with invented coefficients."""
    s, t, p = xp.sqrt(salt / 40 + 0.6), heat / 40, pressure / 1e4
    powers = [(i, j, k) for i in range(6) for j in range(6 - i) for k in range(6 - i - j)]
    volume = sum(0.5 ** (i + 2 * j + 3 * k) * s**i * t**j * p**k for i, j, k in powers)
    return 1 / volume


# Neural networks


@program(normal(16, 12, 128, 128, dtype=SINGLE))
def softmax(xp: Namespace, x: Array) -> Array:
    weights = xp.exp(x - xp.max(x, axis=-1, keepdims=True))
    return weights / xp.sum(weights, axis=-1, keepdims=True)


@program(*[normal(2, 8, 256, 64, dtype=SINGLE)] * 3)
def attention(xp: Namespace, query: Array, key: Array, value: Array) -> Array:
    place = xp.arange(query.shape[-2])
    scores = query @ key.mT / math.sqrt(query.shape[-1])
    return softmax(xp, xp.where(place[:, None] >= place, scores, -1e9)) @ value


# Gradients


@program(
    normal(256, 784, dtype=SINGLE),
    integers(10, 256),
    *(
        normal(*shape, scale=0.05, dtype=SINGLE)
        for shape in [(784, 256), (256,), (256, 256), (256,), (256, 10), (10,)]
    ),
)
def mlp_gradient(xp: Namespace, images: Array, labels: Array, *parameters: Array) -> Array:
    def loss(layers: Arrays) -> Array:
        w1, b1, w2, b2, w3, b3 = layers
        logits = xp.tanh(xp.tanh(images @ w1 + b1) @ w2 + b2) @ w3 + b3
        chosen = xp.take_along_axis(logits, labels[:, None], axis=1)[:, 0]
        return xp.mean(xp.logsumexp(logits, axis=1) - chosen)

    return xp.value_and_grad(loss)(parameters)


@program(normal(50_000, 64), integers(2, 50_000), normal(64, scale=0.2))
def logistic_gradient(xp: Namespace, features: Array, labels: Array, weights: Array) -> Array:
    def loss(w: Array) -> Array:
        score = features @ w
        return xp.mean(xp.logaddexp(0.0, score) - labels * score) + 0.01 * xp.sum(w**2)

    return xp.value_and_grad(loss)(weights)


@program(normal(16, 128, 128), normal(16, 128, 128))
def total_variation_gradient(xp: Namespace, noisy: Array, guess: Array) -> Array:
    def energy(u: Array) -> Array:
        down, across = u[:, 1:, :-1] - u[:, :-1, :-1], u[:, :-1, 1:] - u[:, :-1, :-1]
        return xp.sum(xp.sqrt(down**2 + across**2 + 1e-3)) + 5 * xp.sum((u - noisy) ** 2)

    return xp.value_and_grad(energy)(guess)


# Order


@program(normal(200, 501))
def median_deviation(xp: Namespace, rows: Array) -> Array:
    def median(x: Array) -> Array:
        return xp.sort(x, axis=-1)[:, x.shape[-1] // 2]

    return median(xp.abs(rows - median(rows)[:, None]))


# Linear algebra


@program(normal(1200, 1200), normal(1200, 1200))
def transpose_add(xp: Namespace, a: Array, b: Array) -> Array:
    return 0.5 * (a + a.T) + b.T


@program(normal(50_000, 3, 3), normal(50_000, 3, 3))
def rotate_tensors(xp: Namespace, rotation: Array, stress: Array) -> Array:
    return rotation @ stress @ rotation.mT


@program(uniform(0, 10, 600), normal(600))
def gaussian_process(xp: Namespace, x: Array, y: Array) -> Array:
    covariance = xp.exp(-0.5 * (x[:, None] - x) ** 2) + 0.1 * xp.eye(len(x), dtype=x.dtype)
    factor = xp.linalg.cholesky(covariance)
    white = xp.solve_triangular(factor, y, lower=True)
    return -0.5 * xp.sum(white**2) - xp.sum(xp.log(xp.diagonal(factor)))


# Signals


@program(normal(480, 480), normal(33, 33))
def fft_convolution(xp: Namespace, image: Array, kernel: Array) -> Array:
    size = {"s": (512, 512), "axes": (0, 1)}
    spectrum = xp.fft.rfftn(image, **size) * xp.fft.rfftn(kernel, **size)
    return xp.fft.irfftn(spectrum, **size)[16:-16, 16:-16]


@program(normal(4, 128, 1024, dtype=np.complex64), normal(1024, dtype=np.complex64))
def range_doppler_cfar(xp: Namespace, echoes: Array, chirp: Array) -> Array:
    pulses = echoes.shape[1]
    window = xp.sin(xp.arange(pulses, dtype=xp.float32) * (math.pi / pulses)) ** 2
    ranges = xp.fft.ifft(xp.fft.fft(echoes) * xp.conj(xp.fft.fft(chirp)))
    doppler = xp.fft.fftshift(xp.fft.fft(ranges * window[:, None], axis=1), axes=1)
    power = xp.sum(xp.abs(doppler) ** 2, axis=0)
    offsets = [*range(-10, -2), *range(3, 11)]
    noise = sum(xp.roll(power, offset, axis=1) for offset in offsets) / len(offsets)
    return xp.where(power > 4 * noise, power / noise, 0.0)


# Recurrences


@program(probabilities(16, 16), probabilities(16, 30), integers(30, 2000))
def hmm_forward(xp: Namespace, transition: Array, emission: Array, symbols: Array) -> Array:
    def step(state: Arrays, likelihood: Array) -> Arrays:
        belief, evidence = state
        joint = (belief @ transition) * likelihood
        total = xp.sum(joint)
        return joint / total, evidence + xp.log(total)

    start = transition[0], xp.zeros((), dtype=transition.dtype)
    return xp.fold(step, start, emission.T[symbols])[1]

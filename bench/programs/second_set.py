"""Programs from ten further fields."""

import math

import numpy as np

from peers import Array
from programs import SINGLE, Arrays, normal, program, uniform
from programs.libraries import Namespace


@program(normal(1500, 3), uniform(0.5, 2, 1500))
def gravity(xp: Namespace, places: Array, masses: Array) -> Array:
    """Astronomy: the softened acceleration of each body by all the others."""
    gaps = places - places[:, None, :]
    pull = masses * (xp.sum(gaps**2, axis=-1) + 0.01) ** -1.5
    return xp.sum(pull[:, :, None] * gaps, axis=1)


@program(uniform(50, 150, 500_000), uniform(50, 150, 500_000), uniform(0.1, 3, 500_000))
def option_prices(xp: Namespace, spot: Array, strike: Array, years: Array) -> Arrays:
    """Finance: Black and Scholes's calls and puts."""
    rate, spread = 0.03, 0.2 * xp.sqrt(years)
    upper = (xp.log(spot / strike) + rate * years) / spread + spread / 2
    owed = strike * xp.exp(-rate * years)
    first, second = (0.5 + 0.5 * xp.erf(d / math.sqrt(2)) for d in (upper, upper - spread))
    call = spot * first - owed * second
    return call, call - spot + owed


@program(uniform(0.1, 0.12, 9, 200, 300))
def lattice_boltzmann(xp: Namespace, populations: Array) -> Array:
    """Fluids: collision and streaming on a periodic D2Q9 lattice."""
    moves = [(i, j) for i in (-1, 0, 1) for j in (-1, 0, 1)]

    def step(f: Array) -> Array:
        density = xp.sum(f, axis=0)
        u = sum(i * f[k] for k, (i, _) in enumerate(moves)) / density
        v = sum(j * f[k] for k, (_, j) in enumerate(moves)) / density
        streamed = []
        for k, (i, j) in enumerate(moves):
            along, weight = 3 * (i * u + j * v), 4 / 9 / 4 ** (i * i + j * j)
            settled = weight * density * (1 + along + along**2 / 2 - 1.5 * (u**2 + v**2))
            streamed.append(xp.roll(xp.roll(f[k] + 1.2 * (settled - f[k]), i, axis=0), j, axis=1))
        return xp.stack(streamed)

    return xp.repeat_step(10, step, populations)


@program(lambda generator: generator.integers(2, size=(1000, 1000), dtype=np.int8))
def game_of_life(xp: Namespace, cells: Array) -> Array:
    """Cellular automata, on a torus."""

    def step(grid: Array) -> Array:
        column = grid + xp.roll(grid, 1, axis=0) + xp.roll(grid, -1, axis=0)
        around = column + xp.roll(column, 1, axis=1) + xp.roll(column, -1, axis=1) - grid
        return xp.astype((around == 3) | ((around == 2) & (grid == 1)), grid.dtype)

    return xp.repeat_step(10, step, cells)


@program(normal(40_000, 4), normal(8, 4), uniform(0.5, 2, 8, 4))
def mixture_step(xp: Namespace, points: Array, means: Array, variances: Array) -> Arrays:
    """Statistics: one step of expectation and maximisation for diagonal Gaussians."""
    scores = -0.5 * xp.sum((points[:, None] - means) ** 2 / variances + xp.log(variances), axis=-1)
    shares = xp.exp(scores - xp.logsumexp(scores, axis=1)[:, None])
    sizes = xp.sum(shares, axis=0)[:, None]
    centres = shares.T @ points / sizes
    return centres, shares.T @ points**2 / sizes - centres**2


@program(
    lambda generator: (
        np.indices((9, 9, 9)).reshape(3, -1).T * 1.1 + generator.normal(0, 0.03, (729, 3))
    )
)
def lennard_jones_gradient(xp: Namespace, atoms: Array) -> Array:
    """Chemistry: the energy and forces in a periodic box, with a cutoff."""

    def energy(x: Array) -> Array:
        gaps = x[:, None] - x
        squares = xp.sum((gaps - 9.9 * xp.round(gaps / 9.9)) ** 2, axis=-1)
        near = (squares > 0) & (squares < 9)
        sixth = xp.where(near, squares, 1.0) ** -3
        return 2 * xp.sum(xp.where(near, sixth**2 - sixth, 0.0))

    return xp.value_and_grad(energy)(atoms)


@program(normal(600, 800, 3, dtype=SINGLE), normal(2, 600, 800, scale=2, dtype=SINGLE))
def image_warp(xp: Namespace, image: Array, flow: Array) -> Array:
    """Vision: bilinear sampling along an optical flow."""
    rows, columns = image.shape[:2]
    y = xp.clip(xp.arange(rows, dtype=flow.dtype)[:, None] + flow[0], 0, rows - 2)
    x = xp.clip(xp.arange(columns, dtype=flow.dtype) + flow[1], 0, columns - 2)
    i, j = xp.astype(y, xp.int64), xp.astype(x, xp.int64)
    down, right = (y - xp.floor(y))[..., None], (x - xp.floor(x))[..., None]
    top = image[i, j] * (1 - right) + image[i, j + 1] * right
    bottom = image[i + 1, j] * (1 - right) + image[i + 1, j + 1] * right
    return top * (1 - down) + bottom * down


@program(normal(2048, 512, dtype=SINGLE), *[normal(512, dtype=SINGLE)] * 2)
def layer_norm_gradient(xp: Namespace, *parameters: Array) -> Array:
    """Language models: normalisation and a gated activation."""

    def loss(given: Arrays) -> Array:
        x, gain, bias = given
        centred = x - xp.mean(x, axis=1, keepdims=True)
        y = centred / xp.sqrt(xp.mean(centred**2, axis=1, keepdims=True) + 1e-5) * gain + bias
        return xp.mean(y / (1 + xp.exp(-y)))

    return xp.value_and_grad(loss)(parameters)


@program(uniform(0, 1024, 1_000_000), normal(1_000_000))
def particle_in_cell(xp: Namespace, places: Array, speeds: Array) -> Arrays:
    """Plasmas: charge onto a periodic grid, and its field back onto the particles."""
    cell = xp.astype(places, xp.int64)
    beyond, share = (cell + 1) % 1024, places - xp.floor(places)
    charge = xp.bin_sums(cell, 1 - share, 1024) + xp.bin_sums(beyond, share, 1024)
    field = xp.cumulative_sum(charge / xp.mean(charge) - 1)
    pushed = speeds + 0.1 * (field[cell] * (1 - share) + field[beyond] * share)
    return (places + 0.1 * pushed) % 1024, pushed


@program(normal(1080, 1920, dtype=SINGLE))
def edge_strength(xp: Namespace, image: Array) -> Array:
    """Medical imaging: a binomial blur and Sobel's gradient, scaled by its peak."""

    def extended(x: Array) -> Array:
        tall = xp.concat([x[:1], x, x[-1:]], axis=0)
        return xp.concat([tall[:, :1], tall, tall[:, -1:]], axis=1)

    def down(x: Array) -> Array:
        return x[:-2] + 2 * x[1:-1] + x[2:]

    def across(x: Array) -> Array:
        return x[:, :-2] + 2 * x[:, 1:-1] + x[:, 2:]

    smooth = extended(across(down(extended(image))) / 16)
    size = xp.sqrt(
        across(smooth[2:] - smooth[:-2]) ** 2 + down(smooth[:, 2:] - smooth[:, :-2]) ** 2
    )
    return size / xp.max(size)

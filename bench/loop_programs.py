"""Programs with loops, each written once for bktensor and JAX, and their operands in float64."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse

from peers import Array


@dataclass(frozen=True)
class Library:
    xp: Any
    """Its array API namespace,"""
    control: Any
    """and where it has `scan` and `while_loop`."""
    grad: Callable[..., Any]
    compile: Callable[..., Any]


def hidden_markov(library: Library, transitions: Array, likelihoods: Array) -> Array:
    """The log-likelihood, by the scaled forward algorithm."""
    xp = library.xp

    def step(belief: Array, row: Array) -> tuple[Array, Array]:
        joint = (belief @ transitions) * row
        evidence = xp.sum(joint)
        return joint / evidence, xp.log(evidence)

    uniform = xp.ones_like(likelihoods[0]) / likelihoods.shape[1]
    return xp.sum(library.control.scan(step, uniform, likelihoods)[1])


def hidden_markov_operands(steps: int) -> list[Array]:
    random = np.random.default_rng(1)
    return [random.dirichlet(np.ones(16), 16), random.uniform(0.1, 1, (steps, 16))]


def garch(library: Library, p: Array, returns: Array) -> Array:
    """The Gaussian log-likelihood of GARCH(1, 1), but for its constant."""

    def step(state: tuple[Array, Array], value: Array) -> tuple[tuple[Array, Array], None]:
        variance, total = state
        square = value * value
        term = library.xp.log(variance) + square / variance
        return (p[0] + p[1] * square + p[2] * variance, total + term), None

    return -0.5 * library.control.scan(step, (1.0, 0.0), returns)[0][1]


def garch_operands(steps: int) -> list[Array]:
    return [np.array([0.1, 0.1, 0.8]), np.random.default_rng(2).normal(size=steps)]


def runge_kutta(library: Library, p: Array, observed: Array) -> Array:
    """The misfit of Lotka and Volterra's equations, by the classical fourth-order method."""
    xp, h = library.xp, 0.001

    def rates(y: Array) -> Array:
        return xp.stack([p[0] * y[0] - p[1] * y[0] * y[1], p[2] * y[0] * y[1] - p[3] * y[1]])

    def step(y: Array, _: None) -> tuple[Array, Array]:
        k1 = rates(y)
        k2 = rates(y + h / 2 * k1)
        k3 = rates(y + h / 2 * k2)
        k4 = rates(y + h * k3)
        y = y + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
        return y, y

    path = library.control.scan(step, observed[0], None, observed.shape[0])[1]
    return xp.sum((path - observed) ** 2)


def runge_kutta_operands(steps: int) -> list[Array]:
    return [np.array([1.5, 1.0, 1.0, 3.0]), np.random.default_rng(3).uniform(1, 2, (steps, 2))]


def wave(library: Library, speed: Array, start: Array, observed: Array, **options: bool) -> Array:
    """The misfit along one row, of a wave that is held at 0 on the edges."""
    xp = library.xp
    gain = (0.3 * speed[1:-1, 1:-1]) ** 2

    def step(state: tuple[Array, Array], seen: Array) -> tuple[tuple[Array, Array], Array]:
        before, u = state
        middle = u[1:-1, 1:-1]
        curvature = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * middle
        after = xp.pad(2 * middle - before[1:-1, 1:-1] + gain * curvature, ((1, 1), (1, 1)))
        return (u, after), xp.sum((after[20] - seen) ** 2)

    return xp.sum(library.control.scan(step, (start, start), observed, **options)[1])


def wave_operands(steps: int) -> list[Array]:
    random = np.random.default_rng(4)
    y, x = np.ogrid[-100:100, -100:100]
    pulse = np.exp(-(x * x + y * y) / 50) + 0.01 * random.normal(size=(200, 200))
    return [random.uniform(1, 2, (200, 200)), pulse, 0.01 * random.normal(size=(steps, 200))]


def conjugate_gradients(library: Library, a: Any, b: Array) -> Array:  # noqa: ANN401
    """It stops where SciPy's `cg` does with `rtol=1e-8`."""
    State = tuple[Array, Array, Array, Array]

    def step(state: State) -> State:
        x, residual, direction, size = state
        image = a @ direction
        length = size / (direction @ image)
        left = residual - length * image
        new_size = left @ left
        return x + length * direction, left, left + new_size / size * direction, new_size

    start = (library.xp.zeros_like(b), b, b, b @ b)
    return library.control.while_loop(lambda state: state[3] > 1e-16 * (b @ b), step, start)[0]


def poisson_operands(side: int) -> list[Array]:
    line = scipy.sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (side, side))
    matrix = scipy.sparse.kronsum(line, line, "csr")
    return [matrix, np.random.default_rng(5).normal(size=side * side)]

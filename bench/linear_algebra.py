"""Times linear algebra beside LAPACK, NumPy and JAX, and writes its part of the manual."""

import functools
import os
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import bktensor as bk
from contests import Contest, run_contests
from peers import Array, Job, lapack
from programs.libraries import Bktensor, Jax, Namespace
from timing import Outcome, Way, in_python

Program = Callable[..., Array]


def gaussian_process(xp: Namespace, p: Array, x: Array, y: Array) -> Array:
    """The log-likelihood, by the logarithms of the amplitude, the length and the noise."""
    amplitude, length, noise = xp.exp(p)
    covariance = amplitude * xp.exp(-0.5 * ((x[:, None] - x) / length) ** 2)
    factor = xp.linalg.cholesky(covariance + noise * xp.eye(len(x), dtype=x.dtype))
    white = xp.solve_triangular(factor, y, lower=True)
    return -0.5 * xp.sum(white**2) - xp.sum(xp.log(xp.diagonal(factor)))


def kalman(xp: Namespace, dynamics: Array, sensing: Array, observed: Array) -> Array:
    """The log-likelihood of a linear state-space model, but for its constant."""
    sensors, states = sensing.shape

    def step(state: tuple[Array, ...], y: Array) -> tuple[Array, ...]:
        mean, covariance, total = state
        mean = dynamics @ mean
        covariance = dynamics @ covariance @ dynamics.T + 0.1 * xp.eye(states, dtype=y.dtype)
        error, cross = y - sensing @ mean, sensing @ covariance
        spread = cross @ sensing.T + 0.5 * xp.eye(sensors, dtype=y.dtype)
        gain = xp.linalg.solve(spread, cross).T
        misfit = error @ xp.linalg.solve(spread, error) + xp.linalg.slogdet(spread)[1]
        return mean + gain @ error, covariance - gain @ cross, total - 0.5 * misfit

    start = (
        xp.zeros_like(dynamics[0]),
        xp.eye(states, dtype=observed.dtype),
        xp.zeros_like(observed[0, 0]),
    )
    return xp.fold(step, start, observed)[2]


def normal(*shape: int) -> Array:
    return np.random.default_rng(shape).normal(size=shape)


def definite(*shape: int) -> Array:
    a = normal(*shape)
    return a @ a.mT / shape[-1] + np.eye(shape[-1])


def fastest(*ways: Way) -> Way:
    return lambda number: min((way(number) for way in ways), key=lambda outcome: outcome.seconds)


def on_threads(count: int, way: Way) -> Way:
    def run(number: int) -> Outcome:
        lapack.set_threads(count)
        return way(number)

    return run


def ours(function: Program, operands: list[Array]) -> Way:
    return in_python(functools.partial(function, *map(bk.asarray, operands)))


def in_jax(make: Callable[[Namespace], Program], operands: list[Array]) -> Way:
    xp = Jax()
    return in_python(functools.partial(xp.compile(make(xp)), *map(xp.asarray, operands)))


def beside_lapack(name: str, part: Callable[[Any], Array], *operands: Array) -> Contest:
    """`part` is a view of what the two results are compared by."""

    def start() -> tuple[Way, Way]:
        function = getattr(bk.linalg, name)
        job: Job = getattr(lapack, name)(*operands)
        direct = [on_threads(count, in_python(job)) for count in (1, len(os.sched_getaffinity(0)))]
        return ours(lambda *x: part(function(*x)), list(operands)), fastest(*direct)

    return Contest(f"{name}_512", "LAPACK", 0.95, start)


def small(name: str, *operands: Array) -> Contest:
    def start() -> tuple[Way, Way]:
        numpy = in_python(functools.partial(getattr(np.linalg, name), *operands))
        jax = in_jax(lambda xp: getattr(xp.linalg, name), list(operands))
        return ours(getattr(bk.linalg, name), list(operands)), fastest(numpy, jax)

    return Contest(f"{name}_4x4", "NumPy or JAX", 5, start)


def gradient(name: str, program: Program, target: float, *operands: Array) -> Contest:
    def make(xp: Namespace) -> Program:
        function: Program = xp.value_and_grad(functools.partial(program, xp))
        return function

    def start() -> tuple[Way, Way]:
        return ours(bk.compile(make(Bktensor())), list(operands)), in_jax(make, list(operands))

    return Contest(name, "JAX", target, start)


def contests() -> Iterator[Contest]:
    square, positive, many = normal(512, 512), definite(512, 512), (100_000, 4, 4)
    yield beside_lapack("cholesky", bk.diagonal, positive)
    yield beside_lapack("solve", lambda x: x, square, normal(512))
    yield beside_lapack("qr", lambda result: bk.diagonal(result.R), square)
    yield beside_lapack("eigh", lambda result: result.eigenvalues, positive)
    yield beside_lapack("svd", lambda result: result.S, square)
    yield small("solve", definite(*many) + 0.1 * normal(*many), normal(100_000, 4, 1))
    yield small("cholesky", definite(*many))
    for points, target in [(100, 1.5), (1000, 1.0)]:
        operands = np.array([0.1, 0.2, -2.0]), np.linspace(0, 10, points), normal(points)
        yield gradient(f"gaussian_process_{points}", gaussian_process, target, *operands)
    yield gradient("kalman", kalman, 3, 0.3 * normal(6, 6), normal(3, 6), normal(5000, 3))


if __name__ == "__main__":
    run_contests("linear algebra", __doc__, contests())

"""Ordinary scientific programs, each written once against a namespace `xp`."""

from dataclasses import dataclass

import numpy as np

from peers import Array
from programs.libraries import Function

Arrays = tuple[Array, ...]
SINGLE = np.float32


@dataclass(frozen=True)
class Program:
    function: Function
    draws: tuple[Function, ...]

    def inputs(self) -> list[Array]:
        generator = np.random.default_rng(0)
        return [draw(generator) for draw in self.draws]


PROGRAMS: dict[str, Program] = {}


def program(*draws: Function) -> Function:
    """Registers a program, with what draws each of its inputs."""

    def register(function: Function) -> Function:
        PROGRAMS[function.__name__] = Program(function, draws)
        return function

    return register


def normal(*shape: int, scale: float = 1.0, dtype: type = np.float64) -> Function:
    def draw(generator: np.random.Generator) -> Array:
        values = generator.normal(0, scale, shape)
        if np.issubdtype(dtype, np.complexfloating):
            values = values + 1j * generator.normal(0, scale, shape)
        return values.astype(dtype)

    return draw


def uniform(low: float, high: float, *shape: int) -> Function:
    return lambda generator: generator.uniform(low, high, shape)


def integers(count: int, *shape: int) -> Function:
    return lambda generator: generator.integers(count, size=shape)


def probabilities(rows: int, columns: int) -> Function:
    return lambda generator: generator.dirichlet(np.ones(columns), rows)


def evenly(start: float, stop: float, count: int) -> Function:
    return lambda _: np.linspace(start, stop, count)

"""Each library behind one namespace, against which the programs are written."""

import functools
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from peers import Array

Function = Callable[..., Any]


class InexpressibleError(Exception):
    """The library lacks something that the program needs."""


class Namespace:
    """A library's array API functions, and the few others that the programs need."""

    module: Any

    def __getattr__(self, name: str) -> Array:
        try:
            return getattr(self.module, name)
        except AttributeError:
            raise InexpressibleError(f"no {name}") from None

    def compile(self, function: Function) -> Function:
        return function

    def program(self, function: Function) -> Function:
        """A program as a compiled function of its inputs."""
        return self.compile(functools.partial(function, self))

    def repeat_step(self, count: int, step: Function, state: Array) -> Array:
        for _ in range(count):
            state = step(state)
        return state

    def fold(self, step: Function, state: Array, rows: Array) -> Array:
        for row in rows:
            state = step(state, row)
        return state


class NumPy(Namespace):
    def __init__(self) -> None:
        from scipy import linalg, special

        self.module = np
        self.erf, self.logsumexp = special.erf, special.logsumexp
        self.solve_triangular = linalg.solve_triangular

    def assign(self, x: Array, index: Array, values: Array) -> Array:
        x = x.copy()
        x[index] = values
        return x

    def bin_sums(self, bins: Array, values: Array, count: int) -> Array:
        if values.ndim == 1:
            return np.bincount(bins, values, count)
        return np.stack([np.bincount(bins, column, count) for column in values.T], axis=1)


class Jax(Namespace):
    def __init__(self) -> None:
        import jax
        import jax.scipy

        jax.config.update("jax_enable_x64", True)
        self.jax, self.module = jax, jax.numpy
        self.erf, self.logsumexp = jax.scipy.special.erf, jax.scipy.special.logsumexp
        self.solve_triangular = jax.scipy.linalg.solve_triangular
        self.value_and_grad = jax.value_and_grad

    def compile(self, function: Function) -> Function:
        jitted = self.jax.jit(function)
        return lambda *arguments: self.jax.block_until_ready(jitted(*arguments))

    def repeat_step(self, count: int, step: Function, state: Array) -> Array:
        return self.jax.lax.fori_loop(0, count, lambda _, old: step(old), state)

    def fold(self, step: Function, state: Array, rows: Array) -> Array:
        return self.jax.lax.scan(lambda old, row: (step(old, row), None), state, rows)[0]

    def assign(self, x: Array, index: Array, values: Array) -> Array:
        return x.at[index].set(values)

    def bin_sums(self, bins: Array, values: Array, count: int) -> Array:
        return self.jax.ops.segment_sum(values, bins, count)


class TorchFft:
    """torch.fft, with the standard's names for its axes."""

    def __init__(self, fft: ModuleType) -> None:
        self.fft = lambda x, axis=-1: fft.fft(x, dim=axis)
        self.ifft = fft.ifft
        self.rfftn = lambda x, s, axes: fft.rfftn(x, s, axes)
        self.irfftn = lambda x, s, axes: fft.irfftn(x, s, axes)
        self.fftshift = lambda x, axes: fft.fftshift(x, axes)


class Torch(Namespace):
    """With torch.compile, which unrolls loops."""

    def __init__(self) -> None:
        import torch

        self.module = torch
        self.erf, self.logsumexp = torch.erf, torch.logsumexp
        self.take_along_axis = lambda x, indices, axis: torch.take_along_dim(x, indices, axis)
        self.max = lambda x, axis=(), keepdims=False: torch.amax(x, axis, keepdims)
        self.sort = lambda x, axis: torch.sort(x, axis).values
        self.roll = lambda x, shift, axis: torch.roll(x, shift, axis)
        self.maximum = lambda x, low: torch.clamp(x, min=low)
        self.logaddexp = lambda a, b: torch.logaddexp(torch.full_like(b, a), b)
        self.cumulative_sum = lambda x: torch.cumsum(x, 0)
        self.astype = lambda x, dtype: x.to(dtype)
        self.fft = TorchFft(torch.fft)

    def compile(self, function: Function) -> Function:
        # All the programs are one function to torch, which would take each for a change of shapes.
        self.module.compiler.reset()
        compiled: Function = self.module.compile(function, dynamic=False)
        return compiled

    def fold(self, step: Function, state: Array, rows: Array) -> Array:
        if len(rows) > 100:
            raise InexpressibleError("no loop to compile")
        return super().fold(step, state, rows)

    def value_and_grad(self, function: Function) -> Function:
        return lambda x: self.module.func.grad_and_value(function)(x)[::-1]

    def solve_triangular(self, matrix: Array, right: Array, lower: bool) -> Array:
        return self.module.linalg.solve_triangular(matrix, right[:, None], upper=not lower)[:, 0]

    def assign(self, x: Array, index: Array, values: Array) -> Array:
        x = x.clone()
        x[index] = values
        return x

    def bin_sums(self, bins: Array, values: Array, count: int) -> Array:
        return values.new_zeros((count, *values.shape[1:])).index_add(0, bins, values)


class Numba(Namespace):
    """It runs a program's own loops, where programs/by_hand.py has them."""

    module = np

    def program(self, function: Function) -> Function:
        from programs import by_hand

        if not hasattr(by_hand, function.__name__):
            raise InexpressibleError("no loops")
        loops: Function = getattr(by_hand, function.__name__)
        return loops


class Bktensor(Namespace):
    def __init__(self) -> None:
        import bktensor

        self.module = bktensor

    def compile(self, function: Function) -> Function:
        compiled: Function = self.module.compile(function)
        return compiled

    def repeat_step(self, count: int, step: Function, state: Array) -> Array:
        return self.fori_loop(0, count, lambda _, old: step(old), state)

    def fold(self, step: Function, state: Array, rows: Array) -> Array:
        return self.scan(lambda old, row: (step(old, row), None), state, rows)[0]

    def solve_triangular(self, matrix: Array, right: Array, lower: bool) -> Array:
        return self.linalg.solve_triangular(matrix, right, lower=lower)

    def assign(self, x: Array, index: Array, values: Array) -> Array:
        return self.slice_update(x, index, values)

    def bin_sums(self, bins: Array, values: Array, count: int) -> Array:
        empty = self.zeros((count, *values.shape[1:]), dtype=values.dtype)
        return self.scatter_add(empty, bins, values)


LIBRARIES = {"bktensor": Bktensor, "JAX": Jax, "NumPy": NumPy, "torch": Torch, "Numba": Numba}

"""Some of the programs as a user of Numba would write them, in parallel loops."""

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from peers import Array

parallel: Callable[[Callable[..., Any]], Callable[..., Any]] = numba.njit(parallel=True)


@parallel
def jacobi_2d(grid: Array) -> Array:
    u, new = grid.copy(), grid.copy()
    for _ in range(20):
        for i in numba.prange(1, u.shape[0] - 1):
            for j in range(1, u.shape[1] - 1):
                new[i, j] = 0.2 * (u[i, j] + u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])
        u, new = new, u
    return u


@parallel
def transpose_add(a: Array, b: Array) -> Array:
    result = np.empty_like(a)
    for i in numba.prange(len(a)):
        for j in range(len(a)):
            result[i, j] = 0.5 * (a[i, j] + a[j, i]) + b[j, i]
    return result


@parallel
def k_means_step(points: Array, centres: Array) -> Array:
    nearest = np.zeros(len(points), np.int64)
    for i in numba.prange(len(points)):
        least = math.inf
        for k in range(len(centres)):
            square = 0.0
            for axis in range(points.shape[1]):
                square += (points[i, axis] - centres[k, axis]) ** 2
            if square < least:
                least, nearest[i] = square, k
    sums, members = np.zeros_like(centres), np.zeros(len(centres))
    for i in range(len(points)):
        members[nearest[i]] += 1
        for axis in range(points.shape[1]):
            sums[nearest[i], axis] += points[i, axis]
    return sums / np.maximum(members, 1.0).reshape(-1, 1)


@parallel
def gravity(places: Array, masses: Array) -> Array:
    result = np.empty_like(places)
    for i in numba.prange(len(places)):
        x = y = z = 0.0
        for j in range(len(places)):
            dx = places[j, 0] - places[i, 0]
            dy = places[j, 1] - places[i, 1]
            dz = places[j, 2] - places[i, 2]
            square = dx * dx + dy * dy + dz * dz + 0.01
            pull = masses[j] / (square * math.sqrt(square))
            x, y, z = x + pull * dx, y + pull * dy, z + pull * dz
        result[i, 0], result[i, 1], result[i, 2] = x, y, z
    return result


@parallel
def game_of_life(cells: Array) -> Array:
    grid, new = cells.copy(), cells.copy()
    rows, columns = grid.shape
    for _ in range(10):
        for i in numba.prange(rows):
            above, own, below = grid[(i + rows - 1) % rows], grid[i], grid[(i + 1) % rows]
            for j in range(columns):
                left, right = j - 1, j + 1 if j + 1 < columns else 0
                around = above[left] + above[j] + above[right] + own[left] + own[right]
                around += below[left] + below[j] + below[right]
                new[i, j] = (around == 3) | ((around == 2) & (own[j] == 1))
        grid, new = new, grid
    return grid

"""The LAPACK that the cpu backend has loaded, called directly on float64.

Each job copies its matrix, which LAPACK overwrites, into column-major memory that it keeps.
"""

import ctypes
from collections.abc import Callable

import numpy as np

from peers import Array, Job

Space = tuple[Array, int]


def _call(name: str, *arguments: Array | int | str) -> None:
    """Fortran takes each argument by address, and then the lengths of the texts."""
    info = ctypes.c_int()
    given = [
        x.encode()
        if isinstance(x, str)
        else ctypes.byref(ctypes.c_int(x))
        if isinstance(x, int)
        else x.ctypes
        for x in arguments
    ]
    lengths = [ctypes.c_size_t(1) for x in arguments if isinstance(x, str)]
    getattr(ctypes.CDLL("libopenblas.so.0"), f"{name}_")(*given, ctypes.byref(info), *lengths)
    if info.value != 0:
        raise RuntimeError(f"{name} gave {info.value}")


def set_threads(count: int) -> None:
    ctypes.CDLL("libopenblas.so.0").openblas_set_num_threads(count)


def _on_copy(a: Array, factorize: Callable[[Array, int, Space], Array]) -> Job:
    source, n = np.asfortranarray(a), len(a)
    copy, space = source.copy("F"), np.empty(6 * n * n)

    def job() -> Array:
        np.copyto(copy, source)
        return factorize(copy, n, (space, space.size))

    return job


def cholesky(a: Array) -> Job:
    def factorize(copy: Array, n: int, _: Space) -> Array:
        _call("dpotrf", "L", n, copy, n)
        return copy.diagonal()

    return _on_copy(a, factorize)


def solve(a: Array, b: Array) -> Job:
    pivots = np.empty(len(a), np.int32)

    def factorize(copy: Array, n: int, _: Space) -> Array:
        x = b.copy()
        _call("dgesv", n, 1, copy, n, pivots, x, n)
        return x

    return _on_copy(a, factorize)


def qr(a: Array) -> Job:
    tau, r = np.empty(len(a)), np.empty(a.shape, order="F")

    def factorize(copy: Array, n: int, space: Space) -> Array:
        _call("dgeqrf", n, n, copy, n, tau, *space)
        np.copyto(r, copy)
        _call("dorgqr", n, n, n, copy, n, tau, *space)
        return r.diagonal()

    return _on_copy(a, factorize)


def eigh(a: Array) -> Job:
    values, integers = np.empty(len(a)), np.empty(8 * len(a), np.int32)

    def factorize(copy: Array, n: int, space: Space) -> Array:
        _call("dsyevd", "V", "L", n, copy, n, values, *space, integers, integers.size)
        return values

    return _on_copy(a, factorize)


def svd(a: Array) -> Job:
    values, integers = np.empty(len(a)), np.empty(8 * len(a), np.int32)
    u, vh = np.empty((2, *a.shape))

    def factorize(copy: Array, n: int, space: Space) -> Array:
        _call("dgesdd", "A", n, n, copy, n, values, u, n, vh, n, *space, integers)
        return values

    return _on_copy(a, factorize)

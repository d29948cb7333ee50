"""The GPU jobs in PyTorch, CuPy and JAX, which share enough of NumPy's names for one version."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from peers import Job

Array: TypeAlias = Any
Function = Callable[..., Array]


@dataclass(frozen=True)
class Peer:
    xp: ModuleType
    place: Callable[[NDArray[Any]], Array]
    wait: Callable[[Array], object]
    csr: Callable[[Array, Array, Array, tuple[int, int]], Array]
    """A sparse matrix from its values, their columns, the start of each row, and its shape."""
    contiguous: Function = lambda x: x
    fetch: Callable[[Array], NDArray[Any]] = np.asarray
    compile: Callable[[Function], Function] = lambda function: function
    only_radar: bool = False
    """Set where the other jobs are single calls, which compiling would not change."""


def pytorch(device: str, compiled: bool = False) -> Peer:
    import torch

    return Peer(
        torch,
        place=lambda x: torch.from_numpy(x).to(device),
        wait=lambda _: getattr(torch, device).synchronize(),
        csr=lambda values, columns, starts, shape: torch.sparse_csr_tensor(
            starts, columns, values, shape, check_invariants=True
        ),
        contiguous=lambda x: x.contiguous(),
        fetch=lambda x: np.asarray(x.cpu()),
        compile=lambda f: torch.compile(f, dynamic=False) if compiled else f,
        only_radar=compiled,
    )


def cupy(_device: str) -> Peer:
    import cupy
    from cupyx.scipy.sparse import csr_matrix

    stream = cupy.cuda.get_current_stream()
    return Peer(
        cupy,
        cupy.asarray,
        wait=lambda _: stream.synchronize(),
        csr=lambda values, columns, starts, shape: csr_matrix((values, columns, starts), shape),
        contiguous=cupy.ascontiguousarray,
        fetch=cupy.asnumpy,
    )


def jax(device: str) -> Peer:
    import jax
    from jax.experimental.sparse import BCSR

    jax.config.update("jax_enable_x64", True)
    # Without this its sparse products are gathers and scatters, not cuSPARSE's.
    jax.config.update("jax_bcoo_cusparse_lowering", True)
    # Its default rounds float32 products to TF32.
    jax.config.update("jax_default_matmul_precision", "highest")
    target = jax.devices(device)[0]
    return Peer(
        jax.numpy,
        lambda x: jax.device_put(x, target),
        jax.block_until_ready,
        csr=lambda values, columns, starts, shape: BCSR((values, columns, starts), shape=shape),
        compile=jax.jit,
    )


PEERS: dict[str, Callable[[str], Peer]] = {
    "PyTorch": pytorch,
    "torch.compile": lambda device: pytorch(device, compiled=True),
    "CuPy": cupy,
    "JAX": jax,
}


def radar_frame(xp: ModuleType) -> Function:
    def frame(y: Array, x: Array, array: Array, time: Array) -> Array:
        dy, dx = y - array[0], x - array[1]
        distance = xp.sqrt(dy * dy + dx * dx)
        return xp.cos(2 * math.pi * (distance + time) + time * array[2]).sum(0)

    return frame


def radar(peer: Peer, side: int, dtype: str) -> Job:
    offsets = np.arange(64) - 32
    array = np.stack([side // 2 + offsets, 0 * offsets, offsets])[:, :, None, None]
    y, x, array, time = (
        np.array(a, dtype) for a in (np.arange(side)[:, None], np.arange(side), array, 3.21)
    )
    frame = peer.compile(radar_frame(peer.xp))
    operands = [peer.place(a) for a in (y, x, array, time)]
    error = np.abs(peer.fetch(frame(*operands))[:1] - radar_frame(np)(y[:1], x, array, time)).max()
    if not error < (1e-6 if dtype == "f8" else 0.5):
        raise RuntimeError("it computes another radar field")
    return lambda: peer.wait(frame(*operands))


def sparse(peer: Peer, n: int) -> Job:
    columns = np.sort((np.arange(n)[:, None] + 37 * np.arange(16) ** 2) % n).astype("i4")
    parts = np.ones(columns.size, "f4"), columns.ravel(), 16 * np.arange(n + 1, dtype="i4")
    values, indices, starts = map(peer.place, parts)
    vector = np.random.default_rng(1).random(n, np.float32)
    operands = peer.csr(values, indices, starts, (n, n)), peer.place(vector)
    product = peer.compile(lambda matrix, x: matrix @ x)
    if not np.allclose(peer.fetch(product(*operands))[:100], vector[columns[:100]].sum(1)):
        raise RuntimeError("it computes another sparse product")
    return lambda: peer.wait(product(*operands))


@functools.cache
def square(side: int, dtype: str) -> NDArray[Any]:
    return np.random.default_rng(1).random((side, side), np.float32).astype(dtype)


def jobs(peer: Peer, side: int) -> dict[str, Callable[[], Job]]:
    """What sets each job up. That waits for its turn, so that a failure costs only its row."""
    result: dict[str, Callable[[], Job]] = {
        "radar_large": lambda: radar(peer, side // 4, "f8"),
        "radar_large_f32": lambda: radar(peer, side // 4, "f4"),
    }
    if peer.only_radar:
        return result

    def job(function: Function, size: int = side, dtype: str = "f4", count: int = 1) -> Job:
        compiled = peer.compile(function)
        operands = [peer.place(square(size, dtype)) for _ in range(count)]
        return lambda: peer.wait(compiled(*operands))

    return result | {
        "add": lambda: job(lambda a, b: a + b, count=2),
        "sum": lambda: job(lambda a: a.sum()),
        "sum_rows": lambda: job(lambda a: a.sum(1)),
        "sum_columns": lambda: job(lambda a: a.sum(0)),
        "transpose": lambda: job(lambda a: peer.contiguous(a.T)),
        "hgemm": lambda: job(lambda a: a @ a, side // 2, "f2"),
        "sgemm": lambda: job(lambda a: a @ a, side // 2),
        "dgemm": lambda: job(lambda a: a @ a, side // 2, "f8"),
        "fft_rows": lambda: job(lambda a: peer.xp.fft.fft(a), dtype="c8"),
        "fft_2d": lambda: job(lambda a: peer.xp.fft.fftn(a), dtype="c8"),
        "sparse": lambda: sparse(peer, side * side // 32),
    }

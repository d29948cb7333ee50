"""The GPU jobs in PyTorch, CuPy and JAX, which share enough of NumPy's names for one version."""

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
        fetch=lambda x: np.asarray(x.cpu()),
        compile=lambda f: torch.compile(f, dynamic=False) if compiled else f,
        only_radar=compiled,
    )


def cupy(_device: str) -> Peer:
    import cupy

    stream = cupy.cuda.get_current_stream()
    return Peer(cupy, cupy.asarray, wait=lambda _: stream.synchronize(), fetch=cupy.asnumpy)


def jax(device: str) -> Peer:
    import jax

    jax.config.update("jax_enable_x64", True)
    # Its default rounds float32 products to TF32.
    jax.config.update("jax_default_matmul_precision", "highest")
    target = jax.devices(device)[0]
    return Peer(
        jax.numpy, lambda x: jax.device_put(x, target), jax.block_until_ready, compile=jax.jit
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


def jobs(peer: Peer, side: int) -> dict[str, Job]:
    result = {
        "radar_large": radar(peer, side // 4, "f8"),
        "radar_large_f32": radar(peer, side // 4, "f4"),
    }
    if peer.only_radar:
        return result

    def job(function: Function, *operands: Array) -> Job:
        compiled = peer.compile(function)
        return lambda: peer.wait(compiled(*operands))

    values = np.random.default_rng(1).random((side, side), np.float32)
    a, b, waves = peer.place(values), peer.place(values + 1), peer.place(values.astype("c8"))
    singles, doubles = (peer.place(values[::2, ::2].astype(dtype)) for dtype in ("f4", "f8"))
    return result | {
        "add": job(lambda a, b: a + b, a, b),
        "sum": job(lambda a: a.sum(), a),
        "sum_rows": job(lambda a: a.sum(1), a),
        "sum_columns": job(lambda a: a.sum(0), a),
        "sgemm": job(lambda a: a @ a, singles),
        "dgemm": job(lambda a: a @ a, doubles),
        "fft_rows": job(lambda a: peer.xp.fft.fft(a), waves),
        "fft_2d": job(lambda a: peer.xp.fft.fftn(a), waves),
    }

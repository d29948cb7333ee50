"""The radar frame."""

import math
from typing import Any

import numba
import numpy as np
import torch
from numpy.typing import NDArray
from torch._inductor.cpu_vec_isa import pick_vec_isa

from peers import Job

TIME = 3.21


def checked(job: Job, size: int) -> Job:
    field = np.asarray(job())
    if size == 200 and abs(field[3, 177] - 4.737054163048) > 1e-3:
        raise RuntimeError("a peer computes another radar field")
    return job


def sources(size: int, count: int) -> NDArray[np.float64]:
    offsets = np.arange(count, dtype=np.float64) - count // 2
    return np.stack([size // 2 + offsets, 0 * offsets, offsets], axis=1)


def with_numba(size: int, count: int) -> Job:
    def frame(array: NDArray[np.float64], time: float) -> NDArray[np.float64]:
        field = np.empty((size, size))
        for y in numba.prange(size):
            for x in range(size):
                total = 0.0
                for s in range(len(array)):
                    distance = math.sqrt((y - array[s, 0]) ** 2 + (x - array[s, 1]) ** 2)
                    total += math.cos(2 * math.pi * (distance + time) + time * array[s, 2])
                field[y, x] = total
        return field

    compiled = numba.njit(frame, parallel=True)
    array = sources(size, count)
    return checked(lambda: compiled(array, TIME), size)


def with_torch(size: int, count: int, dtype: str) -> Job:
    if not pick_vec_isa():
        raise RuntimeError("torch.compile would emit scalar code here, which is no fair peer")

    def frame(pixels: Any, array: Any, time: Any) -> Any:  # noqa: ANN401
        dy = pixels[:, None] - array[0]
        dx = pixels - array[1]
        distance = torch.sqrt(dy * dy + dx * dx)
        return torch.cos(2 * math.pi * (distance + time) + time * array[2]).sum(0)

    compiled = torch.compile(frame, dynamic=False)
    arrays = [np.arange(size), sources(size, count).T[:, :, None, None], TIME]
    operands = [torch.from_numpy(np.array(x, dtype, order="C")) for x in arrays]
    return checked(lambda: compiled(*operands), size)

"""The radar frame. As a program, it writes the first one from torch.compile to frame.npy."""

import math

import numpy as np
import torch
from torch._inductor.cpu_vec_isa import pick_vec_isa

from peers import Array, Job, Operands


def scene(size: int, count: int, dtype: str) -> Operands:
    """The sources have a row, a column and a phase each."""
    offsets = np.arange(count, dtype=dtype) - count // 2
    sources = np.stack([size // 2 + offsets, 0 * offsets, offsets], axis=1)
    return {
        "pixels": np.arange(size, dtype=dtype),
        "sources": sources,
        "time": np.array(3.21, dtype),
    }


def with_numba(operands: Operands) -> Job:
    import numba  # Here, so that it does not delay torch's first result.

    size, sources, now = len(operands["pixels"]), operands["sources"], float(operands["time"])

    def frame(array: Array, time: float) -> Array:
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
    return lambda: compiled(sources, now)


def with_torch(operands: Operands) -> Job:
    if not pick_vec_isa():
        raise RuntimeError("torch.compile would emit scalar code here, which is no fair peer")

    def frame(pixels: Array, array: Array, time: Array) -> Array:
        dy = pixels[:, None] - array[0]
        dx = pixels - array[1]
        distance = torch.sqrt(dy * dy + dx * dx)
        return torch.cos(2 * math.pi * (distance + time) + time * array[2]).sum(0)

    compiled = torch.compile(frame, dynamic=False)
    arrays = [operands["pixels"], operands["sources"].T[:, :, None, None], operands["time"]]
    tensors = [torch.from_numpy(x.copy()) for x in arrays]
    return lambda: compiled(*tensors)


if __name__ == "__main__":
    np.save("frame.npy", np.asarray(with_torch(scene(200, 5, "f8"))()))

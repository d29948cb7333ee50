"""Elementwise jobs, sparse products and convolutions, all in float32."""

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse

from peers import Job

RANDOM = np.random.default_rng(1)


def sample(*shape: int) -> NDArray[np.float32]:
    return RANDOM.random(shape, dtype=np.float32)


def double(size: int) -> Job:
    x = sample(size, size)
    return lambda: x * 2


def add(size: int) -> Job:
    a, b = sample(size, size), sample(size, size)
    return lambda: a + b


def sparse_product(stencil: bool) -> Job:
    size = 200_000
    rows = np.arange(size).repeat(9)
    neighbours = np.tile([-501, -500, -499, -1, 0, 1, 499, 500, 501], size)
    columns = (rows + neighbours) % size if stencil else RANDOM.integers(size, size=9 * size)
    csr = sparse.csr_array((sample(9 * size), (rows, columns)), (size, size))
    # torch's fast path takes 32-bit indices.
    parts = [csr.indptr.astype(np.int32), csr.indices.astype(np.int32), csr.data]
    matrix = torch.sparse_csr_tensor(*map(torch.from_numpy, parts), size=csr.shape)
    dense = torch.from_numpy(sample(size, 8))
    return lambda: matrix @ dense


def convolution(side: int, kernel: int, channels: int, filters: int) -> Job:
    """Channels last, which is torch's faster layout here. It pads with zeros, which costs less."""
    x = torch.from_numpy(sample(1, side, side, channels)).permute(0, 3, 1, 2)
    w = torch.from_numpy(sample(filters, kernel, kernel, channels)).permute(0, 3, 1, 2)
    return lambda: torch.nn.functional.conv2d(x, w, padding=kernel // 2)

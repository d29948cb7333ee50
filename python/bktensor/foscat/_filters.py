"""Convolutions and resampling, in the layouts that FOSCAT uses with torch."""

import functools
from typing import Any

import numpy as np

import bktensor as bk


class Sparse:
    """A constant sparse matrix. Its methods are equal from one step of a loss to the next."""

    def __init__(self, matrix: Any) -> None:
        """`matrix` is SciPy's."""
        self.on_host = matrix.tocsc()
        self.shape = matrix.shape
        self._complex: dict[Sparse, Sparse] = {}

    @functools.cached_property
    def _transposed(self) -> bk.SparseMatrix:
        """FOSCAT makes some matrices that it never uses."""
        return bk.SparseMatrix.from_scipy(self.on_host.T)

    def with_imaginary_part(self, part: "Sparse") -> "Sparse":
        if part not in self._complex:
            self._complex[part] = Sparse(self.on_host + 1j * part.on_host)
        return self._complex[part]

    def times(self, x: bk.Tensor) -> bk.Tensor:
        return bk.asarray(self._transposed.T @ x)

    def times_from_left(self, x: bk.Tensor) -> bk.Tensor:
        return bk.asarray(self._transposed @ x[..., None])[..., 0]


def mirrored(images: bk.Tensor, taps: tuple[int, ...]) -> bk.Tensor:
    """[N, H, W, C] with margins for a filter. One gather compiles to fewer kernels than `pad`."""
    count, height, width, channels = images.shape
    pixels = np.arange(height * width).reshape(height, width)
    sources = np.pad(pixels, [(size // 2, size // 2) for size in taps], "reflect")
    return bk.take(images.reshape(count, -1, channels), sources, axis=1)


def correlate_images(images: bk.Tensor, filters: bk.Tensor) -> bk.Tensor:
    """[..., H, W] by [filters, h, w] gives [..., filters, H, W]. The edges are mirrors."""
    *batch, height, width = images.shape
    padded = mirrored(images.reshape(-1, height, width, 1), filters.shape[1:])
    result = bk.correlate(padded, bk.moveaxis(filters, 0, -1)[:, :, None])
    return bk.moveaxis(result, -1, 1).reshape(*batch, len(filters), height, width)


def convolve_signals(
    signals: bk.Tensor, taps: bk.Tensor, *, stride: int, padded: bool
) -> bk.Tensor:
    """[signals, length] by [taps], with zeros beyond the ends."""
    padding = [((len(taps) - 1) // 2, len(taps) // 2)] if padded else []
    kernel = bk.flip(taps)[:, None, None]
    return bk.correlate(signals[..., None], kernel, padding=padding, strides=[stride])[..., 0]


def halve_images(images: bk.Tensor) -> bk.Tensor:
    """The means of 2 x 2 blocks of [N, H, W, C]."""
    count, height, width, channels = images.shape
    whole_blocks = images[:, : height // 2 * 2, : width // 2 * 2]
    blocks = whole_blocks.reshape(count, height // 2, 2, width // 2, 2, channels)
    return bk.mean(blocks, axis=(2, 4))


def resize_images(images: bk.Tensor, *, height: int, width: int) -> bk.Tensor:
    return bk.resize_linear(bk.resize_linear(images, width, axis=2), height, axis=1)

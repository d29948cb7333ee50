"""Convolutions and resampling, in the layouts that FOSCAT uses with torch."""

import bktensor as bk


class Sparse:
    """A constant sparse matrix. Its methods are equal from one step of a loss to the next."""

    def __init__(self, matrix: bk.SparseMatrix) -> None:
        self.matrix = matrix
        self.shape = matrix.shape

    def times(self, x: bk.Tensor) -> bk.Tensor:
        return bk.matmul(self.matrix, x)

    def times_from_left(self, x: bk.Tensor) -> bk.Tensor:
        return bk.matmul(x, self.matrix)


def correlate_images(images: bk.Tensor, filters: bk.Tensor) -> bk.Tensor:
    """[..., H, W] by [filters, h, w] gives [..., filters, H, W]. The edges are mirrors."""
    *batch, height, width = images.shape
    result = bk.correlate(
        images.reshape(-1, height, width, 1),
        bk.moveaxis(filters, 0, -1)[:, :, None],
        padding=[(size // 2, size // 2) for size in filters.shape[1:]],
        mode="reflect",
    )
    return bk.moveaxis(result, -1, 1).reshape(*batch, len(filters), height, width)


def convolve_signals(signals: bk.Tensor, taps: bk.Tensor, *, stride: int, padded: bool) -> bk.Tensor:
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

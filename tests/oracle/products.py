"""The cases for products, convolutions and Fourier transforms."""

import numpy as np
from recipes import CUBE, one_cube, shaped, wide
from scipy import ndimage, signal, sparse


def in_double(function):
    """For SciPy's functions, which do not take every dtype. Integers stay small, and exact."""

    def run(*operands):
        dtype = np.result_type(*operands)
        result = function(*[x.astype(np.result_type(x, np.float64)) for x in operands])
        return (result.astype(np.int64) if dtype.kind in "iu" else result).astype(dtype)

    return run


def sparse_of(values, rows, columns):
    i = np.arange(values.size)
    return sparse.csr_array((values, (i * i % rows, i * 7 % 1009 % columns)), (rows, columns))


def sparse_times(values, x):
    return np.stack([sparse_of(values, 23, 3) @ matrix for matrix in x])


def per_channel(single, groups=1):
    """Applies `single` to each input channel and filter, and sums over the channels."""

    def run(x, w):
        inputs, filters = w.shape[-2:]

        def one_filter(item, f):
            first = f // (filters // groups) * inputs
            return sum(single(item[..., first + c], w[..., c, f]) for c in range(inputs))

        return np.stack([np.stack([one_filter(item, f) for f in range(filters)], -1) for item in x])

    return in_double(run)


def correlation(padding=0, mode="constant", strides=(), dilation=None, groups=1):
    def single(x, w):
        gaps = dilation or (1,) * w.ndim
        spread = np.zeros([(size - 1) * gap + 1 for size, gap in zip(w.shape, gaps, strict=True)])
        spread = spread.astype(w.dtype)
        spread[every(gaps)] = w
        padded = np.pad(x, padding, mode)
        return signal.correlate(padded, spread.conj(), "valid", "direct")[every(strides)]

    return per_channel(single, groups)


def every(steps):
    return tuple(slice(None, None, step) for step in steps)


def convolution(mode, strides=()):
    def single(x, w):
        result = signal.convolve2d(np.atleast_2d(x), np.atleast_2d(w), mode, "symm")
        return (result[0] if x.ndim == 1 else result)[every(strides)]

    return per_channel(single)


def transform(function, **options):
    """In double precision. The result is single for floats of up to 32 bits."""

    def run(x):
        result = function(x.astype(np.result_type(x, np.float64)), **options)
        single = x.dtype.kind in "fc" and x.real.dtype.itemsize < 8
        return result.astype("c8" if result.dtype.kind == "c" else "f4") if single else result

    return run


def with_dtypes(*specs):
    return lambda make: [make.values(*shape, dtype=dtype) for shape, dtype in specs]


matrices = shaped(CUBE, (4, 3))
with_vectors = shaped(CUBE, (4,), (3,))
sparse_and_dense = shaped((18,), CUBE)

FOURIER = {
    "fft": transform(np.fft.fft),
    "fft.padded": transform(np.fft.fft, n=20, axis=1, norm="ortho"),
    "ifft": transform(np.fft.ifft, n=4, norm="forward"),
    "irfft": transform(np.fft.irfft),
    "irfft.odd": transform(np.fft.irfft, n=7, axis=1),
    "hfft": transform(np.fft.hfft, n=7),
    "ihfft": transform(np.fft.ihfft, axis=1),
    "fftn": transform(np.fft.fftn, s=(6, 10), axes=(1, 2)),
    "ifftn": transform(np.fft.ifftn, axes=(2, 0)),
    "irfftn": transform(np.fft.irfftn, axes=(1, 2)),
    "irfftn.reordered": transform(np.fft.irfftn, s=(4, 3, 5), axes=(2, 0, 1)),
    "rfft": transform(np.fft.rfft, axis=1, norm="forward"),
    "rfftn": transform(np.fft.rfftn, axes=(2, 1)),
    "bk_fft": transform(np.fft.fft),
    "bk_ifft": transform(np.fft.ifft),
    "bk_rfft": transform(np.fft.rfft),
    "bk_irfft": transform(np.fft.irfft, n=21),
    "bk_fftn": transform(np.fft.fftn),
    "bk_ifftn": transform(np.fft.ifftn, axes=(-2, -1), norm="ortho"),
    "fftshift": np.fft.fftshift,
    "ifftshift": lambda x: np.fft.ifftshift(x, (1, 2)),
    "fftfreq": lambda x: np.fft.fftfreq(x.shape[1], 0.3).astype(x.dtype),
    "rfftfreq": lambda x: np.fft.rfftfreq(x.shape[1], 0.3).astype(x.dtype),
}

CASES = {name: (shaped((1, 3, 5)), function) for name, function in FOURIER.items()}
CASES |= {name: (one_cube, FOURIER[name]) for name in ["ifftn", "irfftn.reordered", "bk_fftn"]}
CASES |= {
    "matmul": (matrices, wide(np.matmul)),
    "matmul.narrow": (shaped(CUBE, (4, 2)), wide(np.matmul)),
    "matmul.batches": (shaped((2, 1, 2, 3), CUBE), wide(np.matmul)),
    "matmul.matrix_vector": (with_vectors, wide(lambda a, v, _: a @ v)),
    "matmul.vector_matrix": (with_vectors, wide(lambda a, _, v: v @ a)),
    "matmul.vectors": (with_vectors, wide(lambda _, v, __: v @ v)),
    "matmul.empty_inner": (shaped((2, 0), (0, 3)), np.matmul),
    "bk_matmul": (matrices, wide(np.matmul)),
    "einsum": (matrices, wide(lambda *x: np.einsum("...ij,jk->k...i", *x))),
    "einsum.three": (with_vectors, wide(lambda *x: np.einsum("bij,j,i", *x))),
    "einsum.trace": (matrices, wide(lambda a, _: np.einsum("bii->b", a[:, :2, :2]))),
    "tensordot": (matrices, wide(lambda a, b: np.tensordot(a, b, 1))),
    "tensordot.listed": (
        shaped(CUBE, (4, 2, 3)),
        wide(lambda a, b: np.tensordot(a, b, ([1, -1], [2, 0]))),
    ),
    "tensordot.outer": (with_vectors, wide(lambda _, u, v: np.tensordot(u, v, 0))),
    "bk_SparseTensor": (sparse_and_dense, in_double(lambda v, _: sparse_of(v, 5, 4).toarray())),
    "matrix_transpose.sparse": (
        sparse_and_dense,
        in_double(lambda v, _: sparse_of(v, 6, 11).T.toarray()),
    ),
    "add.sparse": (
        sparse_and_dense,
        in_double(lambda v, _: (sparse_of(v, 6, 11) + sparse_of(v, 11, 6).T).toarray()),
    ),
    "matmul.sparse": (
        sparse_and_dense,
        in_double(lambda v, _: (sparse_of(v, 6, 11) @ sparse_of(v, 11, 5)).toarray()),
    ),
    "bk_sparse_dense_matmul": (sparse_and_dense, in_double(sparse_times)),
    "bk_sparse_dense_matmul.vector": (
        sparse_and_dense,
        in_double(lambda v, _: sparse_of(v, 23, v.size) @ v),
    ),
    "bk_sparse_dense_matmul.dense_first": (
        sparse_and_dense,
        in_double(lambda v, x: np.stack([matrix @ sparse_of(v, 4, 7) for matrix in x])),
    ),
    "bk_sparse_dense_matmul.real_values": (
        with_dtypes(((18,), "f4"), (CUBE, None)),
        in_double(sparse_times),
    ),
    "bk_sparse_dense_matmul.complex_values": (
        with_dtypes(((18,), "c8"), (CUBE, None)),
        in_double(sparse_times),
    ),
    "correlate": (shaped((2, 3, 2), (4, 2, 3)), correlation([(5, 2)])),
    "correlate.strided": (
        shaped((1, 5, 7, 3), (2, 3, 3, 2)),
        correlation([(1, 0), (2, 3)], "reflect", (2, 3), (2, 2)),
    ),
    "correlate.groups": (
        shaped((1, 3, 3, 6), (3, 2, 2, 6)),
        correlation([(1, 1), (0, 1)], "wrap", groups=3),
    ),
    "correlate.depthwise": (shaped((1, 5, 3), (3, 1, 3)), correlation([(1, 1)], "edge", groups=3)),
    "correlate.many_channels": (
        shaped((1, 6, 4), (2, 2, 70)),
        correlation(strides=(2,), dilation=(3,), groups=2),
    ),
    "correlate.volume": (shaped((1, 3, 5, 3, 2), (2, 3, 2, 2, 3)), correlation(strides=(1, 2, 1))),
    "correlate.complex_signals": (with_dtypes(((1, 6, 2), "c8"), ((3, 2, 3), None)), correlation()),
    "correlate.complex_kernel": (with_dtypes(((1, 6, 2), None), ((3, 2, 3), "c8")), correlation()),
    "conv2d": (shaped((1, 4, 5, 2), (4, 3, 2, 2)), convolution("same")),
    "conv2d.strided": (shaped((1, 5, 7, 1), (3, 2, 1, 3)), convolution("same", (2, 3))),
    "conv2d.valid": (shaped((2, 4, 6, 2), (2, 3, 2, 1)), convolution("valid", (1, 2))),
    "conv1d": (shaped((2, 6, 3), (4, 3, 2)), convolution("same")),
    "conv1d.valid": (shaped((1, 9, 3), (5, 3, 2)), convolution("valid", (2,))),
    "bk_conv1d": (
        shaped((2, 6, 3), (4, 3, 2)),
        per_channel(lambda x, w: ndimage.convolve1d(x, w, mode="constant")),
    ),
}

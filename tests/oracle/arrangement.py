"""The cases that reduce, rearrange and index."""

import numpy as np
from recipes import CUBE, inexact, one_cube, precision, shaped, two_cubes, wide
from scipy import ndimage, special


def descending_order(x, axis):
    """Stable: equal elements keep their order."""
    return x.shape[axis] - 1 - np.flip(np.argsort(np.flip(x, axis), axis, stable=True), axis)


def padded(mode):
    return lambda x: np.pad(x, [(0, 0), (7, 1), (2, 3)], mode)


def resized(x, sizes):
    if x.dtype.kind == "c":  # SciPy ignores grid_mode for complex arrays.
        return resized(x.real, sizes) + 1j * resized(x.imag, sizes)
    zoom = [sizes.get(axis, size) / size for axis, size in enumerate(x.shape)]
    return ndimage.zoom(x, zoom, order=1, mode="nearest", grid_mode=True)


def resized_image(x):
    floating = x if x.dtype.kind in "fc" else x.astype(precision(x))
    return inexact(lambda image: resized(image, {1: 8, 2: 4}))(floating)


def updated(x, where, values):
    result = x.copy()
    result[where] = values
    return result


def added(x, where, values):
    result = x.copy()
    np.add.at(result, where, values)
    return result


def indexed_cube(make):
    return [make.values(*CUBE), make.indices(3, 2, 4), make.values(2, 2, 4, 4)]


def indexed_vector(make):
    return [make.values(7), make.indices(7, 3, 4), make.values(3, 4)]


def cube_with_ties(make):
    x = make.values(*CUBE)
    x[0, :, 3] = x[0, :, 1]
    if x.dtype.kind == "f":
        x[1, 1, 1:3] = np.nan
    return [x]


def factors(make):
    x = make.values(*CUBE)
    return [np.round(x) if x.dtype.kind in "fc" else x]


ORDERED = {
    "max": np.max,
    "max.first": lambda x: x.max(0),
    "max.middle": lambda x: x.max(1, keepdims=True),
    "max.last": lambda x: x.max(-1),
    "min": lambda x: x.min((0, 2)),
    "argmin": np.argmin,
    "argmin.first": lambda x: x.argmin(0),
    "argmin.middle": lambda x: x.argmin(1, keepdims=True),
    "argmin.last": lambda x: x.argmin(-1),
    "argmax": lambda x: x.argmax(1),
    "argmax.last": lambda x: x.argmax(-1),
    "cumulative_min": lambda x: np.minimum.accumulate(x, 1),
    "cumulative_max": lambda x: np.maximum.accumulate(x, -1),
    "sort": np.sort,
    "sort.descending": lambda x: np.flip(np.sort(x, 1), 1),
    "argsort": lambda x: np.argsort(x, stable=True),
    "argsort.descending": lambda x: descending_order(x, -1),
    "top_k": lambda x: np.flip(np.sort(x), -1)[..., :2],
    "top_k.indices": lambda x: descending_order(x, -1)[..., :2],
    "top_k.least": lambda x: np.sort(x, 1)[:, :2],
    "bk_reduce_min": lambda x: x.min(1),
    "bk_reduce_max": np.max,
    "bk_min": np.min,
    "bk_max": np.max,
    "bk_argmin": np.argmin,
    "bk_argmax": np.argmax,
}

OF_A_CUBE = {
    "sum": wide(np.sum),
    "sum.first": wide(lambda x: x.sum(0)),
    "sum.middle": wide(lambda x: x.sum(1, keepdims=True)),
    "sum.last": wide(lambda x: x.sum(-1)),
    "sum.ends": wide(lambda x: x.sum((0, 2))),
    "sum.leading": wide(lambda x: x.sum((0, 1))),
    "sum.dtype": lambda x: x.sum(1, x.dtype),
    "mean": wide(np.mean),
    "var": wide(lambda x: x.var(-1, ddof=1)),
    "std": wide(lambda x: x.std((0, 1), keepdims=True)),
    "any": lambda x: x.any(0),
    "all": lambda x: x.all(0),
    "logsumexp": inexact(lambda x: special.logsumexp(x, -1)),
    "softmax": inexact(lambda x: special.softmax(x, -1)),
    "softmax.middle": inexact(lambda x: special.softmax(x, 1)),
    "log_softmax": inexact(lambda x: special.log_softmax(x, -1)),
    "log_softmax.ends": inexact(lambda x: special.log_softmax(x, (0, 2))),
    "cumulative_sum": wide(lambda x: x.cumsum(-1)),
    "cumulative_sum.first": wide(lambda x: x.cumsum(0)),
    "bk_reduce_sum": wide(lambda x: x.sum(-2)),
    "bk_reduce_mean": wide(lambda x: x.mean((0, -1))),
    "bk_reduce_std": wide(lambda x: x.std(-1) + (0j if x.dtype.kind == "c" else 0)),
    "contiguous": lambda x: x,
    "reshape": lambda x: x.reshape(4, -1),
    "flatten": np.ravel,
    "permute_dims": lambda x: x.transpose(2, 0, 1),
    "matrix_transpose": np.matrix_transpose,
    "moveaxis": lambda x: np.moveaxis(x, 0, -1),
    "expand_dims": lambda x: np.expand_dims(x, -1),
    "squeeze": lambda x: x[:, -1],
    "broadcast_to": lambda x: np.broadcast_to(x, (2, *CUBE)),
    "flip": np.flip,
    "slice": lambda x: x[:, 1:100:2, -2::-3],
    "slice_axis": lambda x: x[..., :-1],
    "diagonal": np.linalg.diagonal,
    "roll": lambda x: np.roll(x, -11, 2),
    "tile": lambda x: np.tile(x, (2, 1, 1, 2)),
    "repeat": lambda x: x.repeat(2, -1),
    "repeat.counts": lambda x: x.repeat([0, 1, 2], 1),
    "tril": np.tril,
    "tril.below": lambda x: np.tril(x, -1),
    "triu": lambda x: np.triu(x, 2),
    "diff": np.diff,
    "pad.zero": padded("constant"),
    "pad.edge": padded("edge"),
    "pad.reflect": padded("reflect"),
    "pad.symmetric": padded("symmetric"),
    "pad.wrap": padded("wrap"),
    "pad.value": lambda x: np.pad(x, [(1, 0), (0, 2), (1, 1)], constant_values=5),
    "resize_linear": inexact(lambda x: resized(x, {2: 13})),
    "bk_reshape": lambda x: x.reshape(1, -1),
    "bk_flatten": np.ravel,
    "bk_flattenR": lambda x: np.ravel([x.real, x.imag] if x.dtype.kind == "c" else x),
    "bk_expand_dims": lambda x: x[None],
    "bk_transpose": lambda x: x.transpose(1, 2, 0),
    "bk_repeat": lambda x: x.repeat(2, 0),
    "bk_repeat.counts": lambda x: x.repeat([0, 1, 2], 1),
    "bk_roll": lambda x: np.roll(x, 1, 0),
    "bk_tile": lambda x: np.concatenate([x, x], 1),
    "bk_tile.list": lambda x: np.tile(x, [2]),
    "bk_reverse": lambda x: x[::-1],
}

CASES = {name: (cube_with_ties, function) for name, function in ORDERED.items()}
CASES |= {name: (one_cube, function) for name, function in OF_A_CUBE.items()}
CASES |= {
    "prod": (factors, wide(lambda x: x.prod((0, 2)))),
    "prod.middle": (factors, lambda x: x.prod(1)),
    "cumulative_prod": (factors, lambda x: x.cumprod(1)),
    "concat": (two_cubes, lambda a, b: np.concatenate([a, b[:, 2:], b], 1)),
    "stack": (two_cubes, lambda a, b: np.stack([a, b], -1)),
    "slice_update": (two_cubes, lambda a, b: updated(a, np.s_[:, ::-2], b[:, ::2])),
    "meshgrid": (shaped((2,), (3,), (4,)), lambda *x: np.stack(np.meshgrid(*x))),
    "meshgrid.ij": (shaped((2,), (3,), (4,)), lambda *x: np.stack(np.meshgrid(*x, indexing="ij"))),
    "diff.ends": (two_cubes, lambda a, b: np.diff(a, 2, 1, prepend=b, append=b[:, :1])),
    "take": (indexed_cube, lambda x, i, _: x.take(i, 1)),
    "take.vector": (indexed_vector, lambda x, i, _: x[i]),
    "take_along_axis": (
        lambda make: [make.values(*CUBE), make.indices(4, 1, 3, 6)],
        lambda x, i: np.take_along_axis(x, i, -1),
    ),
    "scatter": (indexed_cube, lambda x, i, values: updated(x, np.s_[:, i], values)),
    "scatter.vector": (indexed_vector, updated),
    "scatter_add": (indexed_cube, wide(lambda x, i, values: added(x, np.s_[:, i], values))),
    "scatter_add.vector": (indexed_vector, wide(lambda x, i, values: added(x * 0, i, values))),
    "bk_concat": (two_cubes, lambda a, b: np.concatenate([a, b])),
    "bk_stack": (two_cubes, lambda a, b: np.stack([a, b])),
    "bk_gather": (indexed_cube, lambda x, i, _: x.take(i, -2)),
    "bk_resize_image": (shaped((1, 3, 7, 2)), resized_image),
}

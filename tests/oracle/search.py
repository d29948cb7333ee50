"""The cases for searching, selecting and order statistics, and the small ops beside them."""

import numpy as np
from arrangement import updated
from numpy.lib.stride_tricks import sliding_window_view
from recipes import CUBE, one_cube, shaped, special, wide


def heights_and_places(make):
    return [make.values(5), make.values(*CUBE).real]


def interpolated(heights, x):
    return np.interp(x, np.linspace(0, 1.5, 5) ** 2, heights, left=-2).astype(heights.dtype)


def unique_places(x):
    return np.concatenate(np.unique(x, True, True, True, equal_nan=False)[1:])


def assigned_twice(x):
    return updated(updated(x, np.s_[:, :1], x[:, -1:]), np.s_[:, :, ::2], True)


def statistic(function):
    def run(x):
        if x.dtype.kind in "bc":
            raise TypeError("the case has no such dtype")
        return function(x.astype(np.float64)).astype(x.dtype if x.dtype.kind == "f" else np.float64)

    return run


def with_gaps(make):
    x = make.values(*CUBE)
    return [updated(x, np.s_[:, 1, ::2], np.nan) if x.dtype.kind in "fc" else x]


CASES = {
    "nansum": (with_gaps, wide(lambda x: np.nansum(x, 1))),
    "nanmean": (with_gaps, wide(lambda x: np.nanmean(x, 0))),
    "nanvar": (with_gaps, wide(lambda x: np.nanvar(x, -1, ddof=1))),
    "nanstd": (with_gaps, wide(np.nanstd)),
    "nanmin": (with_gaps, lambda x: np.nanmin(x, 0)),
    "nanmax": (with_gaps, lambda x: np.nanmax(x, (0, 2))),
    "searchsorted": (special(2), lambda a, v: np.searchsorted(np.sort(a), v)),
    "searchsorted.right": (special(2), lambda a, v: np.searchsorted(np.sort(a), v, "right")),
    "interp": (heights_and_places, interpolated),
    "nonzero": (one_cube, lambda x: np.stack(np.nonzero(x))),
    "masked_select": (one_cube, lambda x: x[x[..., 0].real > 1]),
    "masked_update": (one_cube, lambda x: updated(x, x.real > 1, False)),
    "unique": (special(1), lambda x: np.unique(x, equal_nan=False)),
    "unique.places": (special(1), unique_places),
    "median": (one_cube, statistic(lambda x: np.median(x, (1, 2)))),
    "quantile": (one_cube, statistic(lambda x: np.quantile(x, [0, 0.3, 0.9], -1))),
    "partition": (one_cube, lambda x: np.partition(x, -1)[..., -1:]),
    "argpartition": (one_cube, lambda x: np.partition(x, 0)[..., :1]),
    "isclose": (special(2), lambda a, b: np.isclose(a + 0.0, b + 0.0, 0.25, 0.5, True)),
    "allclose": (special(1), lambda x: np.allclose(x, x)),
    "sliding_window": (one_cube, lambda x: sliding_window_view(x, 2, 1)[:, ::2]),
    "diag": (shaped((4,)), lambda x: np.diag(x, -2)),
    "slice_assign": (one_cube, assigned_twice),
    "outer": (shaped((4,)), lambda x: np.outer(x, x[::-1])),
    "vecdot": (one_cube, wide(lambda x: np.vecdot(x, np.flip(x), axis=1))),
}

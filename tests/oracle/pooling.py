"""The cases for pooling, with a loop over the windows."""

import numpy as np
from recipes import shaped, wide


def windows_along(size, window, padding, stride, dilation, ceil_mode):
    """The positions in each window. Those in the padding are outside range(size)."""
    before, after = padding
    reach = (window - 1) * dilation + 1
    count = int((np.ceil if ceil_mode else np.floor)((before + size + after - reach) / stride)) + 1
    starts = np.arange(count) * stride - before
    if ceil_mode and starts[-1] >= size:
        starts = starts[:-1]
    return [start + np.arange(0, reach, dilation) for start in starts]


def pool(reduce, x, window, padding=(), strides=(), dilation=(), ceil_mode=False):
    """Reduces the elements of x [N, spatial..., C] in each window, leaving out the padding."""
    rank, sizes = len(window), x.shape[1:-1]
    settings = sizes, window, padding or [(0, 0)] * rank, strides or window, dilation or [1] * rank
    lanes = [windows_along(*axis, ceil_mode) for axis in zip(*settings, strict=True)]
    results = []
    for place in np.ndindex(*map(len, lanes)):
        members = x
        for axis, i in enumerate(place):
            inside = [j for j in lanes[axis][i] if 0 <= j < sizes[axis]]
            members = members.take(inside, axis + 1)
        results.append(reduce(members, tuple(range(1, rank + 1))))
    return np.stack(results, 1).reshape(len(x), *map(len, lanes), x.shape[-1])


def max_pool(x, window, **options):
    return pool(np.max, x, window, **options)


def average_pool(x, window, count_padding=False, **options):
    mean = wide(lambda v: pool(np.mean, v, window, **options))
    if not count_padding or not options.get("padding"):
        return mean(x)
    # With its zeros as part of the input, the same windows come first, and perhaps one more.
    steps = mean(x).shape
    padded = np.pad(x, [(0, 0), *options["padding"], (0, 0)])
    return average_pool(padded, window, **options | {"padding": ()})[tuple(map(slice, steps))]


UNEVEN = {"padding": [(1, 1), (2, 0)], "strides": (2, 3), "dilation": (1, 2), "ceil_mode": True}

POOLS = {
    "max_pool": lambda x: max_pool(x, (2, 2)),
    "max_pool.uneven": lambda x: max_pool(x, (3, 2), **UNEVEN),
    "max_pool.wide": lambda x: max_pool(x, (1, 9), strides=(1, 2)),
    "average_pool": lambda x: average_pool(x, (2, 2)),
    "average_pool.uneven": lambda x: average_pool(x, (3, 2), **UNEVEN),
    "average_pool.count_padding": lambda x: average_pool(x, (3, 2), True, **UNEVEN),
    "average_pool.wide": lambda x: average_pool(x, (1, 9), strides=(1, 2)),
}

CASES = {name: (shaped((2, 4, 11, 2)), function) for name, function in POOLS.items()}

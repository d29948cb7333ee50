"""The cases with loops, branches and slices that start at a tensor."""

import numpy as np
from arrangement import updated
from recipes import CUBE, one_cube, wide


def cube_and_number(make):
    return [make.values(*CUBE), make.indices(5)]


def delayed(x):
    rows = np.moveaxis(x, 1, 0)
    return np.stack([rows[-1], rows[0], *map(np.flip, rows[:-2])])


def filtered_backward(x):
    rows = np.moveaxis(x, 1, 0)
    last, results = rows[0], []
    for row in rows[::-1]:
        last = 0.5 * last + row
        results.insert(0, last)
    return np.stack(results)


def window(number):
    """Of 2 by 1 in the last two axes, from `number` and from its negative."""

    def within(start, size, width):
        first = np.clip(start + size if start < 0 else start, 0, size - width)
        return slice(first, first + width)

    return np.s_[:, within(number, CUBE[1], 2), within(-number, CUBE[2], 1)]


CASES = {
    "scan": (one_cube, delayed),
    "scan.filter": (one_cube, wide(filtered_backward)),
    "fori_loop": (one_cube, lambda x: np.roll(x, -1, 1)),
    "while_loop": (cube_and_number, lambda x, count: np.roll(x, np.clip(count, 0, 3), 2)),
    "cond": (cube_and_number, lambda x, number: np.flip(x) if number < 0 else x),
    "checkpoint": (one_cube, np.flip),
    "dynamic_slice": (cube_and_number, lambda x, number: x[window(number)]),
    "dynamic_update_slice": (
        lambda make: [*cube_and_number(make), make.values(CUBE[0], 2, 1)],
        lambda x, number, values: updated(x, window(number), values),
    ),
}

"""x.at[index], and slices that start at a tensor, against NumPy's assignment."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bktensor as bk

RANDOM = np.random.default_rng(2)
CUBE = RANDOM.normal(size=(4, 5, 6))
ONE, LAST, SOME = np.array(1), np.array(-1), np.array([3, 0, 3, -2])
INDICES = [
    (),
    2,
    -1,
    np.s_[1:3],
    np.s_[::-2, 1],
    np.s_[..., None, 4:],
    np.s_[3:1],
    ONE,
    np.s_[:, LAST],
    np.s_[ONE, 2, LAST],
    np.s_[-9:2, None, LAST, -3:],
    np.s_[9:, ONE],
    np.s_[ONE, ::2],
    np.s_[..., SOME],
    np.s_[SOME, SOME],
    np.s_[SOME[:, None], 1:, SOME],
    np.s_[1, :, SOME],
    np.s_[None, SOME],
]


def traced(index):
    """The arrays of an index, and a function that puts tensors in their places."""
    entries = index if isinstance(index, tuple) else (index,)

    def with_tensors(tensors):
        rest = iter(tensors)
        return tuple(next(rest) if isinstance(e, np.ndarray) else e for e in entries)

    return [entry for entry in entries if isinstance(entry, np.ndarray)], with_tensors


@pytest.mark.parametrize("index", INDICES, ids=str)
def test_set_and_add_follow_numpy(index):
    values = RANDOM.normal(size=CUBE[index].shape)
    replaced, added = CUBE.copy(), CUBE.copy()
    replaced[index] = values
    np.add.at(added, index, values)
    arrays, with_tensors = traced(index)

    def both(x, values, arrays):
        place = x.at[with_tensors(arrays)]
        return place.set(values), place.add(values)

    def in_a_loop(x, values, arrays):
        def step(i, pair):
            return both(pair[0], values, arrays)[0], both(pair[1], values, arrays)[1]

        return bk.fori_loop(0, 1, step, (x, x))

    for function in [both, bk.compile(both), bk.compile(in_a_loop)]:
        assert_allclose(function(bk.asarray(CUBE), values, arrays), [replaced, added])


def test_masks_and_broadcast_values():
    x, mask = bk.asarray(CUBE), CUBE > 0
    assert_array_equal(bk.compile(lambda x: x.at[x > 0].set(0))(x), np.minimum(CUBE, 0))
    rows = bk.compile(lambda x: x.at[x[:, :, 0] > 0].set(np.arange(6)))(x)
    assert_array_equal(rows, np.where(mask[:, :, :1], np.arange(6), CUBE))
    assert_array_equal(x.at[mask].add(-CUBE[mask]), np.minimum(CUBE, 0))
    assert_array_equal(x.at[mask[:, 0, 0]].set(7)[mask[:, 0, 0]], 7)
    assert_array_equal(x.at[1].set(np.arange(6)[None, None])[1], np.tile(np.arange(6), (5, 1)))


def test_bad_updates_are_refused():
    x = bk.asarray(CUBE)
    for index in [4, np.s_[0, bk.asarray(5)], np.s_[[0, 4]]]:
        with pytest.raises(IndexError):
            x.at[index].set(0)
    with pytest.raises(ValueError, match="does not broadcast"):
        x.at[0].set(np.zeros(5))
    with pytest.raises(TypeError, match="imaginary"):
        x.at[0].add(1j)
    with pytest.raises(ValueError, match="300 is out of range"):
        bk.zeros(3, dtype=bk.uint8).at[1].set(300)
    with pytest.raises(bk.TraceError, match="use dynamic_slice"):
        bk.compile(lambda x, i: x[i : i + 2])(x, ONE)


def test_a_dynamic_slice_is_moved_back_within_the_tensor():
    starts = np.array([[0, 0, 0], [3, -4, 1], [-9, 9, 2]])
    blocks = [np.s_[:2, :3], np.s_[2:, 1:4], np.s_[:2, 2:]]
    sliced = bk.vmap(lambda x, at: bk.dynamic_slice(x, list(at), (2, 3, 6)), (None, 0))
    assert_array_equal(bk.compile(sliced)(CUBE, starts), [CUBE[block] for block in blocks])
    cleared = bk.compile(lambda x, at: bk.dynamic_update_slice(x, bk.zeros((2, 3, 6)), list(at)))
    for at, block in zip(starts, blocks, strict=True):
        expected = CUBE.copy()
        expected[block] = 0
        assert_array_equal(cleared(CUBE, at), expected)


def shuffled(x):
    return bk.fori_loop(0, 999, lambda i, x: x.at[i].set(x[i + 1]).at[i + 1].set(x[i]), x)


def recurrence(x):
    return bk.fori_loop(1, 1000, lambda i, x: x.at[i].add(bk.sin(x[i - 1])), x)


def clipped(x):
    def step(i, x):
        return bk.cond(x[i] < 0, lambda: x.at[i].set(0), lambda: x)

    return bk.fori_loop(0, 1000, step, x)


def nested(x):
    def row(i, x):
        return bk.fori_loop(0, 10, lambda j, x: x.at[10 * i + j].add(1), x)

    return bk.fori_loop(0, 100, row, x)


def windows(x):
    def step(i, x):
        return bk.dynamic_update_slice(x, 2 * bk.dynamic_slice(x, [i], [2]), [i])

    return bk.fori_loop(0, 999, step, x)


def either_way(x):
    def step(i, x):
        return bk.cond(i % 3 > 0, lambda: x.at[i].set(bk.sin(x[i - 1])), lambda: x.at[i].set(1))

    return bk.fori_loop(1, 1000, step, x)


def alignment(x):
    """A table that is filled from its neighbours."""

    def cell(k, table):
        i, j = 1 + k // 39, 1 + k % 39
        return table.at[i, j].add(bk.tanh(table[i - 1, j] + table[i, j - 1]))

    return bk.fori_loop(0, 24 * 39, cell, bk.reshape(x, (25, 40)))


def captured(x):
    def step(i, total):
        total = bk.cond(i % 2 == 0, lambda: total + bk.sin(x[i]), lambda: total)
        total = bk.fori_loop(0, 2, lambda j, total: total / 2 + x[i - j], total)
        return bk.checkpoint(lambda total: bk.sin(total + x[i]))(total)

    return bk.fori_loop(0, 1000, step, 0.0)


LOOPS = [shuffled, recurrence, clipped, nested, windows, either_way, alignment, captured]


@pytest.mark.parametrize("loop", LOOPS)
def test_updates_in_a_loop_and_their_gradients_are_done_in_place(loop):
    x = bk.asarray(RANDOM.normal(size=1000))
    gradient = bk.grad(lambda x: bk.sum(loop(x) ** 2))
    for function in [loop, gradient]:
        compiled = bk.compile(function)
        assert_allclose(compiled(x), function(x))
        # A copy on each step would move 16 MB, and saving one would take 8.
        report = compiled.report(x)
        assert report.moved_bytes < 1_500_000
        assert report.workspace_bytes < 200_000
    direction, step = RANDOM.normal(size=1000), 1e-7
    ahead, behind = (bk.sum(loop(x + way * step * direction) ** 2) for way in (1, -1))
    assert_allclose(gradient(x) @ direction, (ahead - behind) / (2 * step), rtol=1e-4)

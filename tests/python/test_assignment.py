"""x[index] = values gives that object a new value, and changes no other."""

import numpy as np
import pytest
from operands import check

import bktensor as bk

INDICES = [
    1,
    -1,
    np.s_[1:, ::-2],
    np.s_[..., 2],
    np.s_[None, 1, :, None],
    np.s_[[2, 0]],
    np.s_[1, :, [3, 0]],
    np.s_[[0, 2], 1:3, [1, 4]],
    np.s_[::2, [True, False, True, True]],
    np.arange(60).reshape(3, 4, 5) % 7 == 0,
    np.s_[np.array(2), 1:],
    True,
    np.s_[False, 1],
    np.s_[:, np.True_, [1, 2]],
    (),
]


@pytest.mark.parametrize("index", INDICES)
def test_each_kind_of_index_eagerly_and_under_the_transforms(device, index):
    a = np.arange(60.0).reshape(3, 4, 5)
    values = -np.arange(a[index].size, dtype=float).reshape(a[index].shape)

    def assigned(x, v):
        x = x + 0
        x[index] = 7
        x[index] = v
        return x

    x, v, expected = (
        bk.asarray(a, device=device),
        bk.asarray(values, device=device),
        assigned(a, values),
    )
    check(x[index], a[index])
    check(assigned(x, v), expected)
    check(bk.compile(assigned)(x, v), expected)
    check(bk.grad(lambda y: bk.sum(assigned(x, y) * x))(v), a[index])


def test_whatever_held_the_old_value_keeps_it():
    source = np.zeros((8, 2))
    x = bk.from_dlpack(source)
    x[0] = 1
    alias, view, lent, times = x, x[:5], np.asarray(x), bk.compile(lambda y: x * y)
    times(1.0)
    x[0] = 2
    assert alias is x
    assert [source[0, 0], view[0, 0], lent[0, 0], times(1.0)[0, 0], x[0, 0]] == [0, 1, 1, 1, 2]


def test_values_that_overlap_their_target():
    x = bk.arange(6)
    x[0] = 0
    x[1:] = x[:-1]
    x[::-1] = x
    assert x.tolist() == [4, 3, 2, 1, 0, 0]


def test_filling_row_by_row_stays_in_one_buffer():
    x = bk.zeros((50, 3))
    x[0] = 1
    address = np.asarray(x).ctypes.data
    for i in range(1, 50):
        previous = x[i - 1]
        x[i] = previous
        x[bk.asarray(i), [0, 1]] += 1
        assert np.asarray(x).ctypes.data == address
    assert x[-1].tolist() == [50, 50, 1]


def test_a_compiled_method_sees_an_assignment_to_an_attribute():
    class Scaler:
        def __init__(self):
            self.weights = bk.ones(2)

        @bk.compile
        def apply(self, x):
            return self.weights * x

    scaler = Scaler()
    for value in (2, 3, 4):
        scaler.weights[0] = value
        assert scaler.apply(1.0).tolist() == [value, 1]


def test_a_failed_or_futile_assignment_changes_nothing():
    x = bk.zeros((2, 3))
    with pytest.raises(TypeError, match=r"write x\[i, j\] = v"):
        x[0][1] = 1
    for kind, index, values in [
        (IndexError, 2, 1),
        (IndexError, [0, 5], 1),
        (ValueError, 0, [1, 2]),
        (TypeError, 0, 1j),
    ]:
        with pytest.raises(kind):
            x[index] = values
    assert not x.any()


def test_a_traced_position_writes_only_its_row():
    def filled(x):
        def step(i, y):
            y[i] = y[i - 1] + 1
            return y

        return bk.fori_loop(1, len(x), step, x)

    # A copy of the tensor on each step would move 600 GB.
    check(bk.compile(filled)(bk.zeros(400_000, dtype="float32")), np.arange(4e5, dtype="float32"))


def test_arguments_that_are_not_transformed_are_new_objects_too():
    def loss(w, first, *, second):
        first[0] = w
        second[1] = w
        return bk.sum(first * second)

    a, b = bk.ones(2), bk.ones(2)
    assert float(bk.grad(loss)(3.0, a, second=b)) == 2
    assert bk.vmap(loss, (0, None))(bk.asarray([3.0, 4]), a, second=b).tolist() == [6, 8]
    assert a.tolist() == b.tolist() == [1, 1]

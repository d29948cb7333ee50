"""Too many axes, and a new axis that is out of range."""

import numpy as np
import pytest

import bktensor as bk

MANY = (1,) * 17


def on(x):
    return bk.backend(x.device.id)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: bk.zeros(MANY),
        lambda x: bk.ones(list(MANY)),
        lambda x: bk.empty(np.array(MANY)),
        lambda x: bk.full(MANY, 2.0),
        lambda x: bk.asarray(np.ones(MANY)),
        lambda x: bk.reshape(x, MANY),
        lambda x: x.reshape(MANY),
        lambda x: x.reshape(*MANY),
        lambda x: x[(None,) * 16],
        lambda x: bk.broadcast_to(x, MANY),
        lambda x: bk.tile(x, MANY),
        lambda x: bk.roll(x, MANY, axis=range(17)),
        lambda x: bk.meshgrid(*[x] * 17),
        lambda x: bk.expand_dims(x.reshape(MANY[1:])),
        lambda x: bk.stack([x.reshape(MANY[1:])]),
        lambda x: bk.tensordot(x, x.reshape(MANY[1:]), axes=0),
        lambda x: bk.correlate(x[None, None], x[None, None], strides=MANY),
        lambda x: bk.fft.fftn(x, s=MANY),
        lambda x: bk.SparseMatrix([[0, 0]], x, MANY),
        lambda x: on(x).bk_zeros(MANY),
        lambda x: on(x).bk_random_normal(MANY),
        lambda x: on(x).bk_reshape(x, MANY),
        lambda x: on(x).bk_tile(x, MANY),
    ],
)
def test_the_limit_of_16_axes_is_named(call, device):
    for way in (call, bk.compile(call)):
        with pytest.raises(ValueError, match="at most 16 axes"):
            way(bk.ones(1, device=device))


def test_16_axes_are_taken(device):
    assert bk.zeros(MANY[1:], device=device).shape == MANY[1:]


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (IndexError, lambda x, axis: bk.expand_dims(x, axis=axis)),
        (IndexError, lambda x, axis: on(x).bk_expand_dims(x, axis)),
        (ValueError, lambda x, axis: bk.stack([x], axis=axis)),
        (ValueError, lambda x, axis: bk.vmap(bk.positive, out_axes=axis)(x[None])),
    ],
)
def test_a_new_axis_is_judged_by_the_operands_rank(error, call, device):
    x = bk.ones(3, device=device)
    for way in (call, bk.compile(call)):
        for axis in (-2, -1, 0, 1):
            assert way(x, axis).shape == np.expand_dims(np.ones(3), axis).shape
        for axis in (-3, 2, 5):
            with pytest.raises(error, match=f"axis {axis} .* of rank 1.* from -2 to 1"):
                way(x, axis)

"""Large transforms whose work is rearranged: padded ones, and rows with work after them."""

import numpy as np
import pytest

import bktensor as bk


@pytest.mark.parametrize("norm", ["backward", "ortho", "forward"])
@pytest.mark.parametrize("name", ["fftn", "ifftn", "rfftn"])
@pytest.mark.parametrize(
    ("shape", "lengths", "axes"),
    [
        ((9, 11), (128, 130), (0, 1)),
        ((200, 7), (150, 128), (1, 0)),
        ((3, 5, 50), (80, 8, 45), (1, 0, 2)),
        ((5, 4, 6), (64, 65), (0, 2)),
    ],
)
def test_values_and_gradients(device, name, norm, shape, lengths, axes):
    x, step = np.random.default_rng(1).normal(size=(2, *shape))
    options = {"s": lengths, "axes": axes, "norm": norm}
    expected, change = (getattr(np.fft, name)(values, **options) for values in (x, step))

    def transform(values):
        return getattr(bk.fft, name)(values, **options)

    given = bk.asarray(x, device=device)
    for run in (transform, bk.compile(transform)):
        np.testing.assert_allclose(run(given), expected, 0, 1e-13 * np.abs(expected).max())
    gradient = bk.grad(lambda values: bk.sum(bk.abs(transform(values)) ** 2))(given)
    assert np.sum(np.asarray(gradient) * step) == pytest.approx(
        2 * np.vdot(expected, change).real, rel=1e-10
    )


@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft"])
@pytest.mark.parametrize("shape", [(603, 128, 1), (603, 129, 1, 1), (1, 603, 128)])
def test_work_after_a_transform_with_axes_of_size_one(name, shape):
    x = np.random.default_rng(2).normal(size=shape)
    axis = 2 if shape[0] == 1 else 1
    run = bk.compile(lambda values: 3 * getattr(bk.fft, name)(values, axis=axis))
    found = run(bk.asarray(x, device="cpu"))
    np.testing.assert_allclose(found, 3 * getattr(np.fft, name)(x, axis=axis), 0, 1e-11)

"""Made signals, and the comparison of bktensor.signal with scipy.signal."""

import numpy as np
import scipy.signal

import bktensor as bk

DTYPES = ["float32", "float64", "complex64", "complex128"]


def noise(*shape, dtype="float64", seed=0):
    real, imaginary = np.random.default_rng([seed, *shape]).normal(size=(2, *shape))
    if dtype[0] == "c":
        return (real + 1j * imaginary).astype(dtype)
    return (real if dtype[0] == "f" else 3 * real).astype(dtype)


def agree(found, expected, ulps=100):
    """In shape and dtype, and to so many units in the last place of the largest element."""
    if isinstance(expected, tuple):
        for pair in zip(found, expected, strict=True):
            agree(*pair, ulps)
        return
    found, expected = np.asarray(found), np.asarray(expected)
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    eps = np.finfo(found.dtype).eps if found.dtype.kind in "fc" else 0
    np.testing.assert_allclose(found, expected, 0, ulps * eps * np.abs(expected).max(initial=0))


def as_scipy(name, *arguments, device="cpu", ulps=100, **options):
    """Calls both with the same arguments, the arrays among them on `device`."""
    placed = [bk.asarray(x, device=device) if isinstance(x, np.ndarray) else x for x in arguments]
    found = getattr(bk.signal, name)(*placed, **options)
    agree(found, getattr(scipy.signal, name)(*arguments, **options), ulps)

"""Random draws, with the names of NumPy's Generator. A compiled function draws afresh on each call.

The functions `random`, `standard_normal`, `uniform`, `normal`, `exponential`, `integers`,
`permutation` and `choice` are the methods of one Generator, whose seed is 0 until `seed` is called.
"""

import numbers
import secrets
from typing import Any

from bktensor import _core
from bktensor._core import Tensor
from bktensor._dtypes import iinfo
from bktensor._exchange import asarray
from bktensor._standard import broadcast_arrays
from bktensor.typing import DeviceLike, DTypeLike, ShapeLike, TensorLike

MAX_INTEGERS = 2**32
"""The widest range of `integers`. Up to it, no chance is off by more than 1 part in 2^21."""


def _seed(seed: int | None) -> int:
    return secrets.randbits(64) if seed is None else seed


def _or_scalar(size: ShapeLike | None) -> Any:
    return () if size is None else size


def _fitted(
    size: ShapeLike | None, dtype: DTypeLike | None, device: DeviceLike | None, *parameters: Any
) -> list[Tensor]:
    """The parameters in the shape and dtype of a draw. By default it is on their device."""
    devices = (x.device for x in parameters if isinstance(x, Tensor))
    place = next(devices, None) if device is None else device
    tensors = [asarray(x, dtype=dtype or _core._precision(place), device=place) for x in parameters]
    if size is None:
        return list(broadcast_arrays(*tensors))
    return [_core.broadcast_to(x, size) for x in tensors]


def _like(x: Tensor) -> dict[str, Any]:
    return {"size": x.shape, "dtype": x.dtype, "device": x.device}


def _check_chances(weights: Tensor, count: int, needed: int) -> None:
    """Traced chances have no values to check."""
    if weights.shape != (count,):
        raise ValueError(f"choice: p has the shape {weights.shape}, for {count} choices")
    if _core._is_within_transform():
        return
    if not _core.all(_core.isfinite(weights) & (weights >= 0)):
        raise ValueError("choice: the chances must be finite, and not negative")
    if _core.sum(weights > 0) < needed:
        raise ValueError(f"choice: at least {needed} of the chances must be above 0")


class Generator:
    """A stream of random numbers. One seed gives the same uniform draws on every backend.

    `size` is the shape of a draw, by default that of its parameters. Gradients reach those.
    The seed None is one from the operating system.
    """

    def __init__(self, seed: int | None = 0) -> None:
        self._stream = _core._RandomStream(_seed(seed))

    def seed(self, seed: int | None) -> None:
        """Starts the stream again, for functions that were compiled with it too."""
        self._stream.seed(_seed(seed))

    def random(
        self,
        size: ShapeLike | None = None,
        *,
        dtype: DTypeLike | None = None,
        device: DeviceLike | None = None,
    ) -> Tensor:
        """Uniform in [0, 1), in float32 or float64."""
        return self._stream.uniform(
            _or_scalar(size), dtype or _core._precision(device), _core._device(device)
        )

    def standard_normal(
        self,
        size: ShapeLike | None = None,
        *,
        dtype: DTypeLike | None = None,
        device: DeviceLike | None = None,
    ) -> Tensor:
        """Normal, with mean 0 and variance 1."""
        return self._stream.normal(
            _or_scalar(size), dtype or _core._precision(device), _core._device(device)
        )

    def uniform(
        self,
        low: TensorLike = 0.0,
        high: TensorLike = 1.0,
        size: ShapeLike | None = None,
        *,
        dtype: DTypeLike | None = None,
        device: DeviceLike | None = None,
    ) -> Tensor:
        """Uniform from low to high."""
        first, last = _fitted(size, dtype, device, low, high)
        return self.random(**_like(first)) * (last - first) + first

    def normal(
        self,
        loc: TensorLike = 0.0,
        scale: TensorLike = 1.0,
        size: ShapeLike | None = None,
        *,
        dtype: DTypeLike | None = None,
        device: DeviceLike | None = None,
    ) -> Tensor:
        """Normal, with the mean loc and the standard deviation scale."""
        mean, deviation = _fitted(size, dtype, device, loc, scale)
        return self.standard_normal(**_like(mean)) * deviation + mean

    def exponential(
        self,
        scale: TensorLike = 1.0,
        size: ShapeLike | None = None,
        *,
        dtype: DTypeLike | None = None,
        device: DeviceLike | None = None,
    ) -> Tensor:
        """Exponential, with the mean scale."""
        (mean,) = _fitted(size, dtype, device, scale)
        return -_core.log1p(-self.random(**_like(mean))) * mean

    def integers(
        self,
        low: int,
        high: int | None = None,
        size: ShapeLike | None = None,
        *,
        dtype: DTypeLike = _core.int64,
        device: DeviceLike | None = None,
    ) -> Tensor:
        """From low up to, but without, high. With one bound, from 0 up to that."""
        first, stop = (0, low) if high is None else (low, high)
        if not 0 < stop - first <= MAX_INTEGERS:
            raise ValueError(f"integers: there must be 1 to 2^32 from {first} up to {stop}")
        limits = iinfo(dtype)
        if first < limits.min or stop - 1 > limits.max:
            raise ValueError(f"integers: {limits.dtype} cannot hold {first} up to {stop}")
        unit = self.random(size, dtype=_core.float64, device=device)
        return (unit * (stop - first)).astype(_core.int64).astype(dtype) + first

    def permutation(self, x: TensorLike, *, device: DeviceLike | None = None) -> Tensor:
        """The rows of a tensor in a random order, or the integers below a number."""
        if not isinstance(x, numbers.Integral):
            rows = asarray(x, device=device)
            return rows[self.permutation(len(rows), device=rows.device)]
        return _core.argsort(self.random(int(x), dtype=_core.float64, device=device))

    def choice(
        self,
        a: TensorLike,
        size: ShapeLike | None = None,
        replace: bool = True,
        p: TensorLike | None = None,
        *,
        device: DeviceLike | None = None,
    ) -> Tensor:
        """Rows of a tensor, or integers below a number, with chances in proportion to p."""
        if not isinstance(a, numbers.Integral):
            rows = asarray(a, device=device)
            return rows[self.choice(len(rows), size, replace, p, device=rows.device)]
        count = int(a)
        if p is None and replace:
            return self.integers(count, size=size, device=device)
        wanted = _core.broadcast_to(0, _or_scalar(size))
        if not replace and wanted.size > count:
            raise ValueError(f"choice: {wanted.size} cannot be taken from {a} without replacement")
        (weights,) = _fitted(
            count if p is None else None, _core.float64, device, 1 if p is None else p
        )
        _check_chances(weights, count, 1 if replace else wanted.size)
        if replace:
            totals = weights.cumsum()
            levels = self.random(size, dtype=_core.float64, device=weights.device) * totals[-1]
            return _core.searchsorted(totals, levels, side="right")
        # In a race of exponential times with these rates, each is next with its chance.
        times = self.exponential(1 / weights, dtype=_core.float64)
        return _core.argsort(times)[: wanted.size].reshape(wanted.shape)


def default_rng(seed: int | None = 0) -> Generator:
    """A Generator of its own."""
    return Generator(seed)


def _stream_of(rng: object) -> _core._RandomStream:
    """What a distribution draws from."""
    if rng is None:
        return _shared._stream
    if not isinstance(rng, Generator):
        raise TypeError(f"rng must be a Generator of bktensor.random, not {type(rng)}")
    return rng._stream


_shared = Generator()
seed = _shared.seed
random = _shared.random
standard_normal = _shared.standard_normal
uniform = _shared.uniform
normal = _shared.normal
exponential = _shared.exponential
integers = _shared.integers
permutation = _shared.permutation
choice = _shared.choice

"""Random draws, with the names of NumPy's Generator. A compiled function draws afresh on each call.

The module's functions share one Generator, whose seed is 0 until `seed` is called.
"""

from typing import Any

from bktensor import _core
from bktensor._core import Tensor
from bktensor._standard import broadcast_arrays
from bktensor.typing import DeviceLike, DTypeLike, ShapeLike, TensorLike

MAX_INTEGERS = 2**32
"""The widest range of `integers`. Up to it, no chance is off by more than 1 part in 2^21."""


def _shape(size: ShapeLike | None, *parameters: TensorLike) -> Any:
    return broadcast_arrays(*parameters)[0].shape if size is None else size


class Generator:
    """A stream of random numbers. One seed gives the same uniform draws on every backend.

    `size` is the shape of a draw, by default that of its parameters. Gradients reach those.
    """

    def __init__(self, seed: int = 0) -> None:
        self._stream = _core._RandomStream(seed)

    def seed(self, seed: int) -> None:
        """Starts the stream again, for functions that were compiled with it too."""
        self._stream.seed(seed)

    def random(
        self,
        size: ShapeLike = (),
        *,
        dtype: DTypeLike | None = None,
        device: DeviceLike | None = None,
    ) -> Tensor:
        """Uniform in [0, 1), in float32 or float64."""
        return self._stream.uniform(size, dtype or _core._precision(device), _core._device(device))

    def standard_normal(
        self,
        size: ShapeLike = (),
        *,
        dtype: DTypeLike | None = None,
        device: DeviceLike | None = None,
    ) -> Tensor:
        """Normal, with mean 0 and variance 1."""
        return self._stream.normal(size, dtype or _core._precision(device), _core._device(device))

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
        unit = self.random(_shape(size, low, high), dtype=dtype, device=device)
        return unit * _core.subtract(high, low) + low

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
        return (
            self.standard_normal(_shape(size, loc, scale), dtype=dtype, device=device) * scale + loc
        )

    def exponential(
        self,
        scale: TensorLike = 1.0,
        size: ShapeLike | None = None,
        *,
        dtype: DTypeLike | None = None,
        device: DeviceLike | None = None,
    ) -> Tensor:
        """Exponential, with the mean scale."""
        return -_core.log1p(-self.random(_shape(size, scale), dtype=dtype, device=device)) * scale

    def integers(
        self,
        low: int,
        high: int | None = None,
        size: ShapeLike = (),
        *,
        dtype: DTypeLike = _core.int64,
        device: DeviceLike | None = None,
    ) -> Tensor:
        """From low up to, but without, high. With one bound, from 0 up to that."""
        first, stop = (0, low) if high is None else (low, high)
        if not 0 < stop - first <= MAX_INTEGERS:
            raise ValueError(f"integers: there must be 1 to 2^32 from {first} up to {stop}")
        unit = self.random(size, dtype=_core.float64, device=device)
        return ((unit * (stop - first)).astype(_core.int64) + first).astype(dtype)

    def permutation(self, x: int | Tensor, *, device: DeviceLike | None = None) -> Tensor:
        """The rows of a tensor in a random order, or the integers below a number."""
        if isinstance(x, Tensor):
            return x[self.permutation(len(x), device=x.device)]
        return _core.argsort(self.random(x, dtype=_core.float64, device=device))

    def choice(
        self,
        a: int | Tensor,
        size: ShapeLike = (),
        replace: bool = True,
        p: TensorLike | None = None,
        *,
        device: DeviceLike | None = None,
    ) -> Tensor:
        """Rows of a tensor, or integers below a number, with chances in proportion to p."""
        if isinstance(a, Tensor):
            return a[self.choice(len(a), size, replace, p, device=a.device)]
        if p is None and replace:
            return self.integers(a, size=size, device=device)
        place = _core._device(device)
        weights = _core._full(a, 1 if p is None else p, _core.float64, place)
        if replace:
            totals = weights.cumsum()
            levels = self.random(size, dtype=_core.float64, device=place) * totals[-1]
            return _core.searchsorted(totals, levels, side="right")
        # In a race of exponential times with these rates, each is next with its chance.
        times = self.exponential(1 / weights, dtype=_core.float64, device=place)
        wanted = _core.broadcast_to(0, size)
        if wanted.size > a:
            raise ValueError(f"choice: {wanted.size} cannot be taken from {a} without replacement")
        return _core.argsort(times)[: wanted.size].reshape(wanted.shape)


def default_rng(seed: int = 0) -> Generator:
    """A Generator of its own."""
    return Generator(seed)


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

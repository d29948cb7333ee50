"""Distributions, and posteriors of named parameters with constraints."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

from bktensor import _core, mcmc, optimize
from bktensor._core import Tensor, _stats
from bktensor._core._stats import *
from bktensor._core._stats import Domain
from bktensor._exchange import asarray
from bktensor.typing import DeviceLike, DTypeLike, TensorLike


class Parameters:
    """Named parameters, whose free coordinates lie one after another in a vector: a point."""

    def __init__(self, domains: Mapping[str, Domain]) -> None:
        for name, domain in domains.items():
            if not isinstance(name, str) or not isinstance(domain, Domain):
                raise TypeError(
                    f"a parameter is a name and a Domain, as 'sd': positive(), not {name!r}: "
                    f"{domain!r}"
                )
        self._domains = dict(domains)
        self._compiled = _stats._Parameters(list(domains.items()))

    @property
    def size(self) -> int:
        """The number of coordinates in a point."""
        return self._compiled.size

    def constrain(self, point: TensorLike) -> tuple[dict[str, Tensor], Tensor]:
        """The values at a point, and the log of the absolute determinant of their Jacobian."""
        values, log_jacobian = self._compiled.constrain(point)
        return {name: values[name] for name in self._domains}, log_jacobian

    def unconstrain(
        self,
        values: Mapping[str, TensorLike],
        *,
        dtype: DTypeLike = _core.float64,
        device: DeviceLike | None = None,
    ) -> Tensor:
        """The point with these values. The coordinates of a parameter that is left out are 0."""
        devices = (x.device for x in values.values() if isinstance(x, Tensor))
        place = next(devices, None) if device is None else device
        return self._compiled.unconstrain(dict(values), dtype, _core._device(place))


@dataclasses.dataclass(frozen=True)
class Mode:
    """The greatest density that a search found, and how that for the least of its negative went."""

    values: dict[str, Tensor]
    """By name."""
    log_density: float
    """At those values, with no Jacobian terms."""
    search: optimize.Minimum
    """In the free coordinates."""


class Posterior:
    """A log density of named parameters. It need not be normalised, and has no Jacobian terms.

    `log_density` takes the parameters as keywords. So does `derived`, which gives a dict of further
    quantities to keep of each draw. `initial` has values to start from, for some or all.
    """

    def __init__(
        self,
        parameters: Mapping[str, Domain],
        log_density: Callable[..., TensorLike],
        *,
        initial: Mapping[str, TensorLike] | None = None,
        derived: Callable[..., Mapping[str, TensorLike]] | None = None,
        dtype: DTypeLike = _core.float64,
        device: DeviceLike | None = None,
    ) -> None:
        self.parameters = Parameters(parameters)
        """They map between named values and points."""
        self.log_density = log_density
        self.initial_point = self.parameters.unconstrain(initial or {}, dtype=dtype, device=device)
        """The free coordinates of `initial`."""
        self._derived = derived

    def _evaluate(self, values: dict[str, Tensor]) -> Tensor:
        given = self.log_density(**values)
        if given is None:
            raise TypeError("the log density must return a scalar, and returns nothing")
        result = asarray(given, device=self.initial_point.device)
        if result.ndim != 0:
            raise ValueError(
                f"the log density must be a scalar, not {result.shape}. Sum each of its terms"
            )
        return result

    def _kept(self, point: Tensor) -> dict[str, Any]:
        values, _ = self.parameters.constrain(point)
        derived = self._derived(**values) if self._derived else {}
        if clashes := sorted(values.keys() & derived.keys()):
            raise ValueError(f'sample: the derived "{clashes[0]}" has a parameter\'s name')
        return {**values, **derived}

    def free_log_density(self, point: TensorLike) -> Tensor:
        """The log density of the free coordinates, which has the Jacobian terms."""
        values, log_jacobian = self.parameters.constrain(point)
        return self._evaluate(values) + log_jacobian

    def sample(self, **options: Any) -> mcmc.Samples:
        """Draws by `mcmc.sample_nuts`, with its options. The result's `draws` is a dict."""
        if "keep" in options:
            raise ValueError("sample: in place of `keep`, give the posterior `derived`")
        return mcmc.sample_nuts(
            self.free_log_density, self.initial_point, keep=self._kept, **options
        )

    def maximize(self, **options: Any) -> Mode:
        """The mode of the density of the named values, by `optimize.lbfgs` with its options."""

        def loss(point: Tensor) -> Tensor:
            return -self._evaluate(self.parameters.constrain(point)[0])

        search = optimize.lbfgs(loss, self.initial_point, **options)
        return Mode(self.parameters.constrain(search.point)[0], -search.loss, search)

"""Linear and generalised linear mixed models, from a formula in lme4's notation."""

import dataclasses
import functools
import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bktensor import _core, _frames, _nuts_defaults
from bktensor._core import Backend, Tensor, _glmm

__all__ = ["Estimate", "Fit", "Predictions", "Priors", "Residuals", "fit"]

_Numbers: TypeAlias = NDArray[np.float64]


@dataclasses.dataclass(frozen=True)
class Priors:
    """The scales of the priors of `nuts`, for predictors and a Gaussian response of sd 1."""

    intercept: float = 5.0
    """Normal, about the link of the mean response."""
    coefficient: float = 2.5
    """Normal, about 0."""
    sd: float = 2.5
    """Half-normal, for each sd of a random term."""
    lkj: float = 2.0
    """The shape of the LKJ prior on each term's correlations."""
    dispersion: float = 1.0
    """Half-normal, on the residual sd or on 1 / sqrt(shape)."""


@dataclasses.dataclass(frozen=True)
class Estimate:
    """The `estimate` of the parameter `name`, with a 95% interval from `lower` to `upper`.

    Under `nuts`, the estimate and its `standard_error` are the posterior's mean and sd.
    """

    name: str
    estimate: float
    standard_error: float
    lower: float
    upper: float


@dataclasses.dataclass(frozen=True)
class Predictions:
    """The `estimate` of each row's mean response, with a 95% interval from `lower` to `upper`.

    A frame's or a dict's rows keep their places, with NaN where a value is missing. A file's
    complete rows come with their `lines`.
    """

    lines: NDArray[np.int64] | None
    estimate: _Numbers
    lower: _Numbers
    upper: _Numbers
    linear_predictor: _Numbers
    """On the scale of the link."""


@dataclasses.dataclass(frozen=True)
class Residuals:
    """The `observed` and `fitted` response of each row, with `lines` and places as in Predictions.

    A binomial response is a share of its trials.
    """

    lines: NDArray[np.int64] | None
    observed: _Numbers
    fitted: _Numbers
    residual: _Numbers
    """Observed less fitted."""
    pearson: _Numbers
    """The residual over the sd that the model gives the row."""


def _on_host(x: Tensor) -> Any:
    return _core.backend("reference").to_numpy(x)


def _by_name(estimates: Iterable[_glmm.Estimate]) -> dict[str, Estimate]:
    return {e.name: e for e in (Estimate(*estimate.fields) for estimate in estimates)}


def _placed(columns: Sequence[Tensor], rows: int | None) -> list[Any]:
    """The first of `columns` has the lines. `rows` is None for a file."""
    lines, *values = map(_on_host, columns)
    if rows is None:
        return [lines, *values]
    placed = np.full((len(values), rows), np.nan)
    placed[:, lines] = values
    return [None, *placed]


def _warn(messages: Iterable[str], category: type[Warning]) -> None:
    for message in messages:
        warnings.warn(f"glmm: {message}", category, stacklevel=3)


class Fit:
    """A fitted model, from `fit`. Print it for a summary."""

    def __init__(self, model: _glmm.MixedModel, method: str, rows: int | None) -> None:
        self._model, self._rows = model, rows
        self.method = method
        """One of nuts, reml and ml."""
        self.fixed_effects = _by_name(model.fixed_effects)
        """By name, with the intercept first."""
        self.variance_components = _by_name(model.variance_components)
        """Each term's sds and correlations, and then `sd_residual` or `shape`."""
        self.log_likelihood = model.log_likelihood
        """With all constants. It is NaN under `nuts`."""
        self.aic = model.aic
        """Akaike's information criterion, or NaN under `nuts`."""
        self.bic = model.bic
        """The Bayesian information criterion, or NaN under `nuts`."""
        self.observations = model.observations
        """The number of rows that were fitted."""
        self.dropped_rows = model.dropped_rows
        """The number of rows that have a missing value."""
        self.converged = model.converged
        """Whether the search converged, or under `nuts` every R-hat is at most 1.01."""
        self.divergences = model.divergences
        """Under `nuts`, the number of draws that diverged."""
        self.singular = model.singular
        """Whether an sd is 0, or a correlation 1 or -1. Never under `nuts`."""
        self.separated = model.separated
        """Whether the data puts no bound on some fixed effects."""
        self.aliased = model.aliased
        """The fixed effects that were dropped, as combinations of earlier ones."""
        self.warnings = model.warnings
        """Reasons to doubt the fit, each with its remedy."""
        self.seconds = model.seconds
        """Of the search or the sampling alone."""

    @functools.cached_property
    def group_effects(self) -> dict[str, dict[str, dict[str, Estimate]]]:
        """By group, coefficient and label: `group_effects["Subject"]["Days"]["308"]`."""
        groups: dict[str, dict[str, dict[str, Estimate]]] = {}
        for effects in self._model.group_effects:
            groups.setdefault(effects.group, {})[effects.coefficient] = _by_name(effects.levels)
        return groups

    @property
    def model_matrix(self) -> _Numbers:
        """[observations, fixed effects]."""
        return np.asarray(_on_host(self._model.model_matrix))

    @property
    def covariance(self) -> _Numbers:
        """Of the fixed effects."""
        if self.method != "nuts":
            return np.asarray(_on_host(self._model.covariance))
        draws = _on_host(self._model.draws[..., : len(self.fixed_effects)])
        return np.atleast_2d(np.cov(np.concatenate(draws), rowvar=False))

    @functools.cached_property
    def draws(self) -> dict[str, _Numbers]:
        """Under `nuts`, [chains, draws] by name, and [chains, draws, groups] as `u(x | g)`."""
        if self.method != "nuts":
            raise ValueError("draws: only the method nuts has draws")
        model = self._model
        values = _on_host(model.draws)
        main = [e.fields[0] for e in (*model.fixed_effects, *model.variance_components)]
        draws = {name: values[..., place] for place, name in enumerate(main)}
        end = len(main)
        for effects in model.group_effects:
            start, end = end, end + len(effects.levels)
            draws[f"u({effects.coefficient} | {effects.group})"] = values[..., start:end]
        return draws

    def log_likelihood_draws(self) -> _Numbers:
        """Under `nuts`, each fitted row's at each draw, for LOO: [chains, draws, observations]."""
        return np.asarray(_on_host(self._model.log_likelihood_draws()))

    def save_draws(self, path: str | os.PathLike[str], *, log_lik: bool = False) -> list[Path]:
        """Writes NAME_1.csv and so on for NAME.csv, in CmdStan's layout, and gives their paths."""
        paths, doubts = self._model.save_draws(os.fspath(path), log_lik)
        _warn(doubts, RuntimeWarning)
        return list(map(Path, paths))

    def predict(
        self, data: Any, *, group_effects: bool = True, encoding: str = "UTF-8"
    ) -> Predictions:
        """For data of any kind that `fit` takes. A new group gets no effect.

        Without `group_effects` no group does, and the data needs no columns of groups.
        """
        table = _frames.table_of(data, self._model.predictors(group_effects), encoding)
        _warn(table.notes, UserWarning)
        rows = None if _frames.is_path(data) else table.rows
        return Predictions(*_placed(self._model.predict(table, group_effects), rows))

    def residuals(self) -> Residuals:
        """With the fitted values."""
        return Residuals(*_placed(self._model.residuals(), self._rows))

    def summary(self, *, group_effects: bool = False) -> str:
        """The model, its tables of estimates and its warnings, for people to read."""
        text = self._model.summary() + (self._model.group_summary() if group_effects else "")
        return "\n".join([text, *(f"Warning: {warning}" for warning in self.warnings)]).rstrip()

    def __repr__(self) -> str:
        return self.summary()


def fit(
    formula: str,
    data: Any,
    *,
    family: str = "gaussian",
    link: str | None = None,
    method: str = "nuts",
    priors: Priors | Mapping[str, float] | None = None,
    iterations: int = 200,
    chains: int = _nuts_defaults.CHAINS,
    warmup: int = _nuts_defaults.WARMUP,
    draws: int = _nuts_defaults.DRAWS,
    seed: int = _nuts_defaults.SEED,
    target_acceptance: float = _nuts_defaults.TARGET_ACCEPTANCE,
    max_depth: int = _nuts_defaults.MAX_DEPTH,
    encoding: str = "UTF-8",
    backend: Backend | str | None = None,
) -> Fit:
    """Fits `y ~ x + (1 + x | g)` to a pandas frame, a dict of columns or the path of a CSV file.

    The families are gaussian, binomial (with the link logit or probit), poisson, negative-binomial
    and gamma. The methods are reml and ml, which take `iterations`, and nuts, which takes the
    priors and the sampler's options. A categorical keeps the order of its levels. Each reason to
    doubt the fit is a RuntimeWarning, and each note on the data a UserWarning.
    """
    method = method.lower()
    if priors is not None and method != "nuts":
        raise ValueError("only the method nuts takes priors")
    scales = priors if isinstance(priors, Priors) else Priors(**(priors or {}))
    table = _frames.table_of(data, _glmm.columns_of(formula), encoding)
    model = _glmm.fit(
        backend if isinstance(backend, Backend) else _core.backend(backend, "float64"),
        formula,
        table,
        family,
        link or "",
        method,
        dataclasses.astuple(scales),
        iterations,
        chains,
        warmup,
        draws,
        seed,
        target_acceptance,
        max_depth,
    )
    _warn(model.notes, UserWarning)
    _warn(model.warnings, RuntimeWarning)
    return Fit(model, method, None if _frames.is_path(data) else table.rows)

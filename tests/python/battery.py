"""Densities that are hard to sample from a default start: badly scaled regressions, and funnels.

bench/wrong_chains.py counts Stan's wrong chains on the same ones.
"""

from dataclasses import dataclass

import numpy as np

import bktensor as bk

FAMILIES = ["normal", "poisson", "bernoulli", "gamma"]
GAMMA_SHAPE = 2


@dataclass(frozen=True)
class Regression:
    """Coefficients have normal priors about 0. A normal family adds log sigma, with a flat one."""

    family: str
    x: np.ndarray
    y: np.ndarray
    prior_sd: np.ndarray

    @property
    def size(self):
        return self.x.shape[1] + (self.family == "normal")

    def log_density(self, point):
        x, y, prior_sd = (bk.asarray(a, dtype=bk.float64) for a in (self.x, self.y, self.prior_sd))
        b = point[: x.shape[1]]
        eta = x @ b
        if self.family == "normal":
            terms = -(((y - eta) * bk.exp(-point[-1])) ** 2) / 2 - point[-1]
        elif self.family == "poisson":
            terms = y * eta - bk.exp(eta)
        elif self.family == "bernoulli":
            terms = y * eta - bk.logaddexp(eta, 0.0)
        else:
            terms = -GAMMA_SHAPE * (eta + y * bk.exp(-eta))
        return bk.sum(terms) - bk.sum((b / prior_sd) ** 2) / 2

    def moments(self):
        """Means and sds by Laplace's approximation, from reweighted least squares."""
        x, y = self.x, self.y
        eta = {"normal": y, "bernoulli": 0 * y}.get(self.family, np.log(abs(y) + 0.5))
        variance = y.var()
        for _ in range(50):
            if self.family == "normal":
                slope, weight = (y - eta) / variance, np.full(len(y), 1 / variance)
            elif self.family == "poisson":
                slope, weight = y - np.exp(eta), np.exp(eta)
            elif self.family == "bernoulli":
                p = 1 / (1 + np.exp(-eta))
                slope, weight = y - p, p * (1 - p)
            else:
                weight = GAMMA_SHAPE * y * np.exp(-eta)
                slope = weight - GAMMA_SHAPE
            covariance = np.linalg.inv(x.T * weight @ x + np.diag(self.prior_sd**-2.0))
            b = covariance @ x.T @ (weight * eta + slope)
            eta = x @ b
            variance = ((y - eta) ** 2).sum() / (len(y) - len(b))
        mean, sd = b, np.sqrt(np.diag(covariance))
        if self.family != "normal":
            return mean, sd
        return np.append(mean, np.log(variance) / 2), np.append(sd, (2 * len(y)) ** -0.5)


@dataclass(frozen=True)
class Funnel:
    """A log scale with a normal prior, and effects of that scale that are seen with some noise."""

    prior_sd: float
    y: np.ndarray
    noise_sd: np.ndarray
    centred: bool

    @property
    def size(self):
        return 1 + len(self.y)

    def log_density(self, point):
        y, noise_sd = (bk.asarray(a, dtype=bk.float64) for a in (self.y, self.noise_sd))
        log_scale, rest = point[0], point[1:]
        effects = rest if self.centred else rest * bk.exp(log_scale)
        standard = rest * bk.exp(-log_scale) if self.centred else rest
        squares = bk.sum(standard**2 + ((y - effects) / noise_sd) ** 2)
        jacobian = len(self.y) * log_scale if self.centred else 0.0
        return -(squares + (log_scale / self.prior_sd) ** 2) / 2 - jacobian

    def moments(self):
        """Those of the log scale alone, by quadrature."""
        grid = np.linspace(-15, 15, 6001)
        variance = np.exp(2 * grid)[:, None] + self.noise_sd**2
        terms = (np.log(variance) + self.y**2 / variance).sum(1) + (grid / self.prior_sd) ** 2
        weights = np.exp((terms.min() - terms) / 2)
        mean = np.average(grid, weights=weights)
        return np.array([mean]), np.sqrt([np.average((grid - mean) ** 2, weights=weights)])


def regression(family, predictors, coefficients, prior_sd=10.0):
    """An intercept comes first. Responses are drawn from the model."""
    random = np.random.RandomState(1)
    x = np.column_stack([np.ones(len(predictors[0])), *predictors])
    eta = x @ coefficients
    y = {
        "normal": lambda: eta + eta.std() / 3 * random.standard_normal(len(eta)),
        "poisson": lambda: random.poisson(np.exp(eta)),
        "bernoulli": lambda: random.rand(len(eta)) < 1 / (1 + np.exp(-eta)),
        "gamma": lambda: random.gamma(GAMMA_SHAPE, np.exp(eta) / GAMMA_SHAPE),
    }[family]()
    return Regression(family, x, y.astype(float), np.broadcast_to(prior_sd, x.shape[1]) * 1.0)


def make_battery():
    line = np.linspace(-1, 1, 100)
    a, b, c = np.random.RandomState(2).standard_normal((3, 100))
    groups = list(np.eye(20)[:, np.arange(100) % 20])
    wide = np.column_stack([np.ones(100), 60 * line])
    school_effects = np.array([28.0, 8, -3, 7, -1, 1, 18, 12]) - 8
    school_errors = np.array([15.0, 10, 16, 11, 9, 11, 10, 18])
    return {
        "poisson_wide": Regression(
            "poisson", wide, np.round(np.exp(wide @ [1, -0.02])), np.full(2, 10.0)
        ),
        "poisson_uncentred": regression("poisson", [470 + 65 * line], [11, -0.02]),
        "poisson_three_scales": regression(
            "poisson", [a / 100, b, 50 * c], [1, 30, 0.3, 0.01], 100
        ),
        "poisson_large_counts": regression("poisson", [10 * line, b], [12, 0.1, 0.5]),
        "poisson_groups": regression(
            "poisson", [60 * line, *groups], [1, -0.02, *a[:20]], [10, 10] + [1] * 20
        ),
        "gamma_wide": regression("gamma", [100 * line, b], [8, 0.02, 0.5]),
        "logistic_wide": regression("bernoulli", [3000 * line, b / 100], [0.5, 5e-4, 80], 1000),
        "linear_three_scales": regression("normal", [a / 1e3, b, 1e4 * c], [1, 1e3, 1, 1e-4], 1e4),
        "linear_large_response": regression("normal", [100 * a, b], [2e6, 3e3, 1e5], 1e7),
        "linear_small_response": regression("normal", [a, b], [2e-6, 3e-6, 1e-6]),
        "linear_uncentred": regression("normal", [170 + 25 * line], [-80, 0.9], 1e3),
        "funnel_of_neal": Funnel(1.5, np.zeros(9), np.full(9, 1e9), centred=True),
        "funnel_of_schools": Funnel(1.5, school_effects, school_errors, centred=True),
        "funnel_uncentred": Funnel(1.5, school_effects, school_errors, centred=False),
        "funnel_inverted": Funnel(1.5, 3 * a[:10], np.full(10, 0.1), centred=False),
    }


BATTERY = make_battery()


def wrong_chains(model, draws):
    """Counts those of [chains, draws, parameters] with a mean 1 sd off, or an sd off by 2 times."""
    mean, sd = model.moments()
    draws = draws[..., : len(mean)]
    ratio = draws.std(1) / sd
    right = (abs(draws.mean(1) - mean) < sd) & (ratio > 1 / 2) & (ratio < 2)
    return int((~right.all(1)).sum())


def sample(model, chains, seed=1):
    """With the default options, from zeros."""
    start = bk.zeros(model.size, dtype=bk.float64)
    return np.asarray(bk.mcmc.sample_nuts(model.log_density, start, chains=chains, seed=seed).draws)

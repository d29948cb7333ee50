"""Each distribution with its counterpart in SciPy, and parameters and values to try."""

import dataclasses
from collections.abc import Callable

import numpy as np
from scipy import stats as scipy
from scipy.special import expit

LINE = [-40.0, -1.3, 0.4, 2.5, 900.0]
HALF_LINE = [1e-3, 0.4, 1.0, 2.5, 300.0]
COUNTS = [0.0, 1.0, 2.0, 7.0, 12.0]


@dataclasses.dataclass(frozen=True)
class Family:
    counterpart: Callable
    parameters: tuple
    inside: list
    outside: tuple = ()
    fixed: int = 0  # How many of the first parameters are counts.

    @property
    def is_discrete(self):
        return hasattr(self.counterpart(*self.parameters), "logpmf")

    def log_density(self, x, *parameters):
        frozen = self.counterpart(*parameters)
        return frozen.logpmf(x) if self.is_discrete else frozen.logpdf(x)


class HalfT(scipy.rv_continuous):
    def _logpdf(self, x, degrees):
        return np.log(2) + scipy.t.logpdf(x, degrees)

    def _cdf(self, x, degrees):
        return 2 * scipy.t.cdf(x, degrees) - 1


def by_mean(mean, shape):
    return scipy.nbinom(shape, shape / (shape + mean))


def on_half_line(counterpart, *parameters):
    return Family(counterpart, parameters, HALF_LINE, (-1e-9, -3.0, np.inf, -np.inf))


def on_counts(counterpart, *parameters):
    return Family(counterpart, parameters, COUNTS, (-1.0, 0.5, np.inf))


FAMILIES = {
    "normal": Family(scipy.norm, (0.7, 1.9), LINE),
    "student_t": Family(scipy.t, (3.5, 0.7, 1.9), LINE),
    "cauchy": Family(scipy.cauchy, (0.7, 1.9), LINE),
    "laplace": Family(scipy.laplace, (0.7, 1.9), LINE),
    "logistic": Family(scipy.logistic, (0.7, 1.9), LINE),
    "half_normal": on_half_line(lambda s: scipy.halfnorm(scale=s), 1.9),
    "half_student_t": on_half_line(lambda n, s: HalfT(a=0)(n, scale=s), 1.5, 1.9),
    "half_cauchy": on_half_line(lambda s: scipy.halfcauchy(scale=s), 1.9),
    "log_normal": on_half_line(lambda m, s: scipy.lognorm(s, scale=np.exp(m)), 0.7, 1.2),
    "exponential": on_half_line(lambda r: scipy.expon(scale=1 / r), 1.9),
    "gamma": on_half_line(lambda a, r: scipy.gamma(a, scale=1 / r), 2.5, 1.9),
    "inverse_gamma": on_half_line(lambda a, s: scipy.invgamma(a, scale=s), 2.5, 1.9),
    "chi_square": on_half_line(scipy.chi2, 1.3),
    "weibull": on_half_line(lambda k, s: scipy.weibull_min(k, scale=s), 1.6, 1.9),
    "uniform": Family(
        lambda a, b: scipy.uniform(a, b - a), (-0.5, 2.0), [-0.1, 0.3, 1.9], (-0.6, 2.1, np.inf)
    ),
    "beta": Family(scipy.beta, (0.6, 3.5), [1e-3, 0.3, 0.99], (-0.1, 1.1, np.inf)),
    "bernoulli": Family(scipy.bernoulli, (0.3,), [0.0, 1.0], (-1.0, 0.5, 2.0)),
    "bernoulli_logit": Family(
        lambda t: scipy.bernoulli(expit(t)), (0.8,), [0.0, 1.0], (-1.0, 0.5, 2.0)
    ),
    "binomial": Family(scipy.binom, (12, 0.3), COUNTS, (-1.0, 0.5, 13.0), fixed=1),
    "binomial_logit": Family(
        lambda n, t: scipy.binom(n, expit(t)), (12, 0.8), COUNTS, (-1.0, 0.5, 13.0), fixed=1
    ),
    "poisson": on_counts(scipy.poisson, 3.2),
    "poisson_log": on_counts(lambda t: scipy.poisson(np.exp(t)), 1.2),
    "negative_binomial": on_counts(by_mean, 3.2, 1.7),
    "negative_binomial_log": on_counts(lambda t, k: by_mean(np.exp(t), k), 1.2, 0.6),
}


def slopes(function, x, step=1e-6):
    """The Jacobian by central differences, with the axes of x last."""
    x = np.asarray(x, float)
    steps = step * np.eye(x.size).reshape(x.size, *x.shape)
    columns = [(np.asarray(function(x + h)) - np.asarray(function(x - h))) / 2 for h in steps]
    return np.stack(columns, -1).reshape(columns[0].shape + x.shape) / step

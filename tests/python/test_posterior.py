"""Parameters with constraints, and the posteriors over them."""

import gc

import numpy as np
import pytest
from families import slopes
from numpy.testing import assert_allclose, assert_array_equal

import bktensor as bk
from bktensor import stats


def whole(x):
    return x


def ascends(x):
    return np.all(np.diff(x) > 0)


def is_simplex(x):
    return np.all(x > 0) and np.allclose(x.sum(-1), 1, rtol=1e-14)


def is_factor(x):
    positive = np.all(np.diagonal(x, axis1=-2, axis2=-1) > 0)
    return positive and np.all(np.triu(x, 1) == 0) and np.allclose((x * x).sum(-1), 1, rtol=1e-14)


def below_diagonal(x):
    return x[..., *np.tril_indices(x.shape[-1], -1)]


# Each has what its values satisfy, and the part of them whose density the Jacobian is for.
DOMAINS = {
    "real": (stats.real((2, 3)), lambda x: True, whole),
    "positive": (stats.positive(), lambda x: x > 0, whole),
    "above": (stats.bounded(-2, np.inf, 3), lambda x: np.all(x > -2), whole),
    "below": (stats.bounded(high=-2, shape=3), lambda x: np.all(x < -2), whole),
    "between": (stats.bounded([1, 2], 3, (3, 2)), lambda x: np.all((x > [1, 2]) & (x < 3)), whole),
    "ordered": (stats.ordered((2, 4)), ascends, whole),
    "long ordered": (stats.ordered(12), ascends, whole),
    "positive ordered": (
        stats.positive_ordered((2, 3)),
        lambda x: ascends(x) and x.min() > 0,
        whole,
    ),
    "simplex": (stats.simplex((2, 4)), is_simplex, lambda x: x[..., :-1]),
    "long simplex": (stats.simplex(12), is_simplex, lambda x: x[:-1]),
    "factor": (stats.correlation_factor(4, batch=2), is_factor, below_diagonal),
    "large factor": (stats.correlation_factor(9), is_factor, below_diagonal),
}


@pytest.mark.parametrize("name", DOMAINS)
def test_values_jacobians_and_inverses(name, device):
    domain, holds, part = DOMAINS[name]
    parameters = stats.Parameters({"x": domain})
    point = np.random.default_rng(2).normal(size=parameters.size) * 0.7
    given = bk.asarray(point, device=device)
    jacobian = slopes(lambda q: part(np.asarray(parameters.constrain(q)[0]["x"])).ravel(), point)
    batched = bk.compile(bk.vmap(parameters.constrain))(bk.stack([given * 0, given]))
    for values, log_jacobian in (
        parameters.constrain(given),
        bk.compile(parameters.constrain)(given),
        bk.tree_map(lambda x: x[1], batched),
    ):
        assert values["x"].shape == domain.shape and holds(np.asarray(values["x"]))
        assert_allclose(log_jacobian, np.linalg.slogdet(jacobian)[1], atol=1e-7)
        assert_allclose(parameters.unconstrain(values), point, atol=1e-12)

    def mixture(q):
        values, log_jacobian = parameters.constrain(q)
        return bk.sin(values["x"]).sum() + log_jacobian

    assert_allclose(bk.compile(bk.grad(mixture))(given), slopes(mixture, point), atol=1e-7)
    assert mixture(given.astype(bk.float32)).dtype == bk.float32


def test_the_origin_is_the_middle_and_a_size_of_one_has_no_coordinates():
    parameters = stats.Parameters(
        {
            "shares": stats.simplex(5),
            "one": stats.simplex(1),
            "factor": stats.correlation_factor(3),
            "unit": stats.correlation_factor(1),
            "none": stats.positive(0),
        }
    )
    values, _ = parameters.constrain(np.zeros(7))
    assert list(values) == ["shares", "one", "factor", "unit", "none"]
    for found, expected in zip(values.values(), [0.2, 1, np.eye(3), 1, 0], strict=True):
        assert_allclose(found, expected, atol=1e-15)
    assert_allclose(parameters.unconstrain(values), 0, atol=1e-15)


@pytest.mark.parametrize(
    ("domain", "point", "expected"),
    [
        (stats.bounded(0, 2), [900.0], np.log(2) - 900),
        (stats.simplex(2), [-900.0], -900),
        (stats.ordered(2), [900.0, 3.0], 3),
        (stats.correlation_factor(2), [900.0], np.log(4) - 1800),
    ],
)
def test_jacobians_and_their_gradients_are_finite_far_out(domain, point, expected):
    posterior = stats.Posterior({"x": domain}, lambda x: x.sum() * 0)
    value, gradient = bk.value_and_grad(posterior.free_log_density)(bk.asarray(np.array(point)))
    assert_allclose(value, expected, rtol=1e-15)
    assert bk.all(bk.isfinite(gradient))


def test_a_bound_may_depend_on_earlier_parameters():
    parameters = stats.Parameters(
        {"a": stats.positive(), "b": stats.bounded(lambda a: -a, lambda a: a * a, 2)}
    )
    gc.collect()
    point = np.array([0.7, -1.0, 2.0])
    values, log_jacobian = parameters.constrain(point)
    jacobian = slopes(lambda q: np.hstack(list(parameters.constrain(q)[0].values())), point)
    assert_allclose(log_jacobian, np.linalg.slogdet(jacobian)[1], atol=1e-8)
    assert_allclose(parameters.unconstrain(values), point)
    assert_allclose(parameters.unconstrain({"b": 0.5}), [0, np.log(3), np.log(3)])


def assert_means(draws, expected):
    summaries = bk.mcmc.summarize(draws)
    for summary, mean in zip(summaries, np.ravel(expected), strict=True):
        assert abs(summary.mean - mean) <= 4 * summary.sd / np.sqrt(summary.ess_bulk)


def test_draws_have_their_names_and_known_means(tmp_path):
    def log_density(rate, shares, factor, pair):
        return (
            stats.gamma(3, 2).log_density(rate)
            + stats.dirichlet([1, 2, 5]).log_density(shares)
            + stats.lkj_cholesky(3, 2).log_density(factor)
            + stats.normal(0, 1).log_density(pair).sum()
        )

    def derived(rate, factor, **_):
        return {"count": stats.poisson(rate).draw(), "squares": (factor @ factor.T)[2, :2] ** 2}

    parameters = {
        "rate": stats.positive(),
        "shares": stats.simplex(3),
        "factor": stats.correlation_factor(3),
        "pair": stats.ordered(2),
    }
    bk.random.seed(1)
    posterior = stats.Posterior(parameters, log_density, derived=derived)
    samples = posterior.sample(chains=3, target_acceptance=0.95)
    draws = samples.draws
    assert list(draws) == [*parameters, "count", "squares"]
    assert draws["factor"].shape == (3, 1000, 3, 3)
    assert_means(draws["rate"], 1.5)
    assert_means(draws["count"], 1.5)
    assert_means(draws["shares"], [1 / 8, 2 / 8, 5 / 8])
    assert_means(draws["squares"], [1 / 6, 1 / 6])
    assert_means(draws["pair"], np.array([-1, 1]) / np.sqrt(np.pi))
    path, *_ = bk.mcmc.save_cmdstan_csv(tmp_path / "draws.csv", samples)
    assert ",rate,shares.1,shares.2,shares.3,factor.1.1," in path.read_text()


def test_a_flat_density_may_be_a_number():
    draws = stats.Posterior({"x": stats.bounded(1, 4)}, lambda x: 0).sample().draws
    assert_means(draws["x"], 2.5)


def test_the_mode_is_that_of_the_named_values(device):
    y = np.array([1.0, 2.0, 4.0, 9.0])
    posterior = stats.Posterior(
        {"mean": stats.real(), "sd": stats.positive()},
        lambda mean, sd: stats.normal(mean, sd).log_density(y).sum(),
        initial={"sd": 5},
        device=device,
    )
    assert_array_equal(posterior.initial_point, [0, np.log(5)])
    mode = posterior.maximize(gradient_tolerance=1e-7)
    assert_allclose([mode.values["mean"], mode.values["sd"]], [y.mean(), y.std()], rtol=1e-6)
    assert_allclose(mode.log_density, -2 * np.log(2 * np.pi * np.e * y.var()))
    assert mode.search.stop == "gradient"


def started_at(domain, **initial):
    return stats.Posterior({"x": domain}, lambda x: -x * x, initial=initial)


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: stats.simplex(()), "simplex: the shape must have a last axis"),
        (lambda: stats.real(-1), "negative"),
        (lambda: stats.correlation_factor(0), "the size must be positive"),
        (lambda: stats.Parameters({}), "no parameter is declared"),
        (lambda: stats.Parameters({"x": stats.real}), "a name and a Domain"),
        (lambda: stats.Parameters({"x": stats.real(2)}).constrain([1.0]), "a vector of 2 floats"),
        (lambda: started_at(stats.bounded(1, 1)), "low must be below high"),
        (lambda: started_at(stats.bounded([0, -np.inf], 1, 2)), "a bound must be finite"),
        (lambda: started_at(stats.bounded([0, 0], 1)), "bounded.*broadcast"),
        (lambda: started_at(stats.real(), y=1), '"y", which is no parameter'),
        (lambda: started_at(stats.real(2), x=[1, 2, 3]), "x: .*broadcast"),
        (lambda: started_at(stats.positive(), x=0), '"x" is outside its domain'),
        (lambda: started_at(stats.ordered(2), x=[2, 1]), '"x" is outside its domain'),
        (lambda: started_at(stats.simplex(2), x=[0.5, 0.6]), '"x" is outside its domain'),
        (lambda: started_at(stats.correlation_factor(2), x=0.6), '"x" is outside its domain'),
        (lambda: started_at(stats.real(2)).sample(), "must be a scalar"),
        (lambda: stats.Posterior({"x": stats.real()}, lambda x: None).sample(), "returns nothing"),
        (lambda: started_at(stats.real()).sample(keep=whole), "give the posterior `derived`"),
        (
            lambda: stats.Posterior({"x": stats.real()}, lambda x: -x * x, derived=dict).sample(),
            'the derived "x" has a parameter\'s name',
        ),
    ],
)
def test_mistakes_are_named(action, message):
    with pytest.raises((ValueError, TypeError), match=message):
        action()

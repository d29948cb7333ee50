"""The draws of the distributions: seeded tests of fit, and their gradients."""

import numpy as np
import pytest
from families import FAMILIES, slopes
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats as scipy
from scipy.special import polygamma

import bktensor as bk
from bktensor import stats

COUNT = 20000
LEVEL = 1e-4
"""The chance that a sound method fails one test of fit with a new seed."""


@pytest.fixture
def rng():
    return bk.random.default_rng(5)


def assert_fits(draws, counterpart):
    """By Kolmogorov and Smirnov's test. A count is spread evenly over its step of the CDF."""
    x = np.asarray(draws, float)
    levels = counterpart.cdf(x)
    if hasattr(counterpart, "pmf"):
        levels -= np.random.default_rng(0).random(x.shape) * counterpart.pmf(x)
    assert scipy.kstest(levels, "uniform").pvalue > LEVEL


def assert_mean(draws, expected):
    x = np.asarray(draws, float)
    assert np.all(np.abs(x.mean(0) - expected) <= 4.5 * x.std(0) / np.sqrt(len(x)))


@pytest.mark.parametrize("name", FAMILIES)
def test_draws_fit_and_are_the_same_compiled_and_on_each_backend(name, rng):
    family, make = FAMILIES[name], getattr(stats, name)

    def draws(function, count, device=None):
        rng.seed(5)
        given = [bk.asarray(p, dtype=bk.float64, device=device) for p in family.parameters]
        return function(lambda *p: make(*p).draw(count, rng=rng))(*given)

    eager = draws(lambda f: f, COUNT)
    assert eager.dtype == (bk.int64 if family.is_discrete else bk.float64)
    assert_fits(eager, family.counterpart(*family.parameters))
    assert_allclose(draws(bk.compile, COUNT), eager, rtol=1e-10)
    assert_allclose(draws(lambda f: f, 20, "reference"), eager[:20], rtol=1e-10)


@pytest.mark.parametrize(
    ("name", "parameters"),
    [("gamma", (a, 1)) for a in (0.03, 0.999, 1, 1e4, 1e12)]
    + [("beta", p) for p in ((0.05, 2), (1e5, 1e6))]
    + [("poisson", (rate,)) for rate in (1e-2, 1, 9.9, 10, 1e3, 1e9)]
    + [("binomial", p) for p in ((1, 0.5), (5, 0.97), (20, 0.5), (900, 0.8), (1e12, 2e-12))]
    + [("negative_binomial", (30, 0.1)), ("student_t", (0.3, 0, 1))],
)
def test_draws_fit_at_extreme_parameters(name, parameters, rng):
    draws = getattr(stats, name)(*parameters).draw(COUNT, rng=rng, dtype=bk.float64)
    assert_fits(draws, FAMILIES[name].counterpart(*parameters))


def test_certain_outcomes(rng):
    assert_array_equal(stats.poisson(0).draw(50, rng=rng), 0)
    assert_array_equal(stats.negative_binomial(0, 1).draw(50, rng=rng), 0)
    assert_array_equal(
        stats.binomial([7, 7, 0], [0, 1, 0.5]).draw((50, 3), rng=rng), [[0, 7, 0]] * 50
    )
    assert_array_equal(stats.categorical([0, 3, 0]).draw(50, rng=rng), 1)
    assert_array_equal(stats.multinomial(4, [0, 3, 0]).draw(50, rng=rng), [[0, 4, 0]] * 50)
    assert_allclose(stats.dirichlet([1e-6, 1e-6]).draw(50, rng=rng).sum(-1), 1)
    assert_array_equal(stats.lkj_cholesky(1, 1e-3).draw(50, rng=rng), 1)


@pytest.mark.parametrize("name", ["gamma", "poisson", "binomial", "student_t", "negative_binomial"])
def test_each_member_of_a_batch_and_each_step_of_a_loop_has_its_own_draws(name, rng):
    family = FAMILIES[name]
    *others, last = family.parameters

    def one(p):
        return getattr(stats, name)(*others, p).draw(rng=rng)

    many = bk.full(2000, last, dtype=bk.float64)
    in_turn = bk.compile(lambda ps: bk.scan(lambda state, p: (state, one(p)), 0, ps)[1])
    for function in bk.vmap(one), bk.compile(bk.vmap(one)), in_turn:
        assert_fits(function(many), family.counterpart(*family.parameters))
    assert not bk.all(in_turn(many) == in_turn(many))


@pytest.mark.parametrize("shape", [1.0, 1.7, 30.0, 1e5])
def test_a_gamma_draw_moves_with_its_quantile(shape, rng):
    def draw(a):
        x = stats.gamma(a, 1).draw(rng=rng)
        return x.sum(), x

    shapes = bk.full(500, shape, dtype=bk.float64)
    (_, x), found = bk.compile(bk.value_and_grad(draw))(shapes)
    levels = scipy.gamma.cdf(x, shape)
    expected = slopes(lambda a: scipy.gamma.ppf(levels, a), shape, step=1e-5 * shape)
    assert_allclose(found, expected, rtol=1e-7)


@pytest.mark.parametrize(
    ("statistic", "at", "expected"),
    [
        (lambda a, r: bk.log(stats.gamma(a, 2).draw(rng=r)), 0.2, polygamma(1, 0.2)),
        (lambda a, r: stats.beta(a, 3).draw(rng=r), 2.0, 3 / 25),
        (lambda n, r: stats.student_t(n, 0, 1).draw(rng=r) ** 2, 12.0, -2 / 100),
        (lambda s, r: stats.normal(1, s).draw(rng=r) ** 2, 1.5, 3.0),
        (lambda a, r: stats.dirichlet(bk.stack([a, 0 * a + 3])).draw(rng=r)[0], 2.0, 3 / 25),
        (lambda c, r: stats.lkj_cholesky(3, c).draw(rng=r)[2, 0] ** 2, 1.5, -2 / 25),
        (lambda m, r: m * stats.negative_binomial(m, m).draw(rng=r), 2.0, 2.0),
    ],
)
def test_the_mean_gradient_of_draws_is_the_gradient_of_their_mean(statistic, at, expected, rng):
    """The last has counts, which are constants to a gradient."""
    gradients = bk.vmap(bk.grad(lambda p: statistic(p, rng)))
    assert_mean(gradients(bk.full(4000, at, dtype=bk.float64)), expected)


@pytest.mark.parametrize("batched", [False, True])
def test_categories(batched, rng):
    chances = np.array([0.1, 0.0, 0.6, 0.3])
    weights = np.tile(3 * chances, (COUNT, 1)) if batched else 3 * chances
    counterpart = scipy.rv_discrete(values=(range(4), chances))
    assert_fits(stats.categorical(weights).draw(COUNT, rng=rng), counterpart)
    assert_fits(stats.categorical_logit(bk.log(weights)).draw(COUNT, rng=rng), counterpart)
    counts = bk.compile(lambda w: stats.multinomial(20, w).draw(COUNT, rng=rng))(weights)
    assert_array_equal(counts.sum(-1), 20)
    for column in 0, 2, 3:
        assert_fits(counts[:, column], scipy.binom(20, chances[column]))
    shares = stats.dirichlet(weights + 0.2).draw(COUNT, rng=rng)
    assert_fits(shares[:, 0], scipy.beta(0.5, 3.3))
    assert_fits(shares[:, 1:3].sum(-1), scipy.beta(2.2, 1.6))


def test_categories_under_vmap(rng):
    def draw(weights):
        return stats.categorical(weights).draw(rng=rng), stats.multinomial(9, weights).draw(rng=rng)

    index, counts = bk.compile(bk.vmap(draw))(np.tile([0.7, 0.3], (3000, 1)))
    assert_fits(index, scipy.bernoulli(0.3))
    assert_fits(counts[:, 1], scipy.binom(9, 0.3))


@pytest.mark.parametrize("batch", [(), (1,)])
def test_multivariate_normal(batch, rng):
    mean, covariance = np.array([1.0, -2.0]), np.array([[2.0, -0.9], [-0.9, 0.7]])
    matrix = covariance.reshape(*batch, 2, 2)
    for normal in (
        stats.multivariate_normal(mean, matrix),
        stats.multivariate_normal_cholesky(mean, np.linalg.cholesky(matrix)),
    ):
        draws = np.asarray(normal.draw(COUNT, rng=rng))
        for way in np.array([[1, 0], [0, 1], [1, 2]]):
            assert_fits(draws @ way, scipy.norm(mean @ way, np.sqrt(way @ covariance @ way)))


def test_each_correlation_of_lkj_has_its_beta_distribution(rng):
    factors = np.asarray(stats.lkj_cholesky(4, 0.8).draw(COUNT, rng=rng, dtype=bk.float64))
    correlations = factors @ np.swapaxes(factors, 1, 2)
    assert_allclose(np.diagonal(correlations, axis1=1, axis2=2), 1)
    assert_array_equal(np.triu(factors, 1), 0)
    for row, column in zip(*np.tril_indices(4, -1), strict=True):
        assert_fits(correlations[:, row, column], scipy.beta(1.8, 1.8, -1, 2))


def test_shapes_dtypes_and_the_shared_generator():
    normal = stats.normal(bk.zeros(3, dtype=bk.float32), 1)
    assert (normal.draw().shape, normal.draw().dtype) == ((3,), bk.float32)
    assert normal.draw((2, 3), device="reference").device.id == "reference:0"
    dirichlet = stats.dirichlet(np.ones((5, 2)))
    assert (dirichlet.batch_shape, dirichlet.event_shape) == ((5,), (2,))
    assert dirichlet.draw((0, 5)).shape == (0, 5, 2)
    bk.random.seed(3)
    assert_array_equal(normal.draw(), normal.draw(rng=bk.random.default_rng(3)))
    with pytest.raises(ValueError, match=r"\[3\] do not broadcast to the draw's shape \[2\]"):
        normal.draw(2)
    with pytest.raises(TypeError, match="normal: a draw cannot be int64"):
        normal.draw(dtype=bk.int64)
    with pytest.raises(TypeError, match="rng must be a Generator"):
        normal.draw(rng=np.random.default_rng())

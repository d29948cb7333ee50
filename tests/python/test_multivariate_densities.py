"""The log densities of categories, vectors and matrices."""

import numpy as np
import pytest
from families import slopes
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate
from scipy import stats as scipy
from scipy.special import log_softmax, softmax

import bktensor as bk
from bktensor import stats

WEIGHTS = np.array([[2.0, 5.0, 3.0], [0.1, 0.1, 0.8]])
CHANCES = WEIGHTS / WEIGHTS.sum(-1, keepdims=True)
COVARIANCE = np.array([[2.0, 0.6, -0.3], [0.6, 1.0, 0.2], [-0.3, 0.2, 0.5]])
MEAN = np.array([1.0, -2.0, 0.5])
POINTS = np.random.default_rng(1).normal(size=(4, 2, 3))


def assert_density(function, reference, *arguments, device):
    """Its values, and those of its gradient by the first argument."""
    given = [bk.asarray(x, device=device) for x in arguments]
    for found in function(*given), bk.compile(function)(*given):
        assert_allclose(found, reference(*arguments), rtol=1e-12)
    expected = slopes(lambda x: np.sum(reference(x, *arguments[1:])), arguments[0])
    gradient = bk.grad(lambda *x: function(*x).sum())
    for found in gradient(*given), bk.compile(gradient)(*given):
        assert_allclose(found, expected, rtol=1e-6, atol=1e-7)
    twice = bk.vmap(lambda x: gradient(x, *given[1:]))(bk.stack([given[0]] * 2))
    assert_allclose(twice[1], expected, rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize("rows", [0, slice(None)])
def test_categorical(rows, device):
    def reference(logits, k):
        return (log_softmax(logits, -1) * (k[..., None] == np.arange(3))).sum(-1)

    logits, k = np.log(WEIGHTS[rows]), np.array([[0], [2], [1], [2]])
    for make in stats.categorical_logit, lambda t: stats.categorical(bk.exp(t)):
        assert_density(
            lambda t, k, f=make: f(t).log_density(k), reference, logits, k, device=device
        )


def test_multinomial(device):
    def reference(logits, k):
        return scipy.multinomial.logpmf(k, 7, softmax(logits, -1))

    logits, k = np.log(WEIGHTS), np.array([[[0, 3, 4]], [[7, 0, 0]], [[2, 2, 3]]])
    for make in stats.multinomial_logit, lambda n, t: stats.multinomial(n, bk.exp(t)):
        assert_density(
            lambda t, k, f=make: f(7, t).log_density(k), reference, logits, k, device=device
        )


def test_dirichlet(device):
    def reference(a, x):
        return np.array([scipy.dirichlet.logpdf(x, row) for row in a])

    def density(a, x):
        return stats.dirichlet(a).log_density(x)

    assert_density(density, reference, WEIGHTS, CHANCES[0], device=device)


@pytest.mark.parametrize("x", [POINTS[0, 0], POINTS])
@pytest.mark.parametrize("batched", [False, True])
def test_multivariate_normal(x, batched, device):
    def reference(matrix, mean):
        even = (matrix + np.swapaxes(matrix, -1, -2)) / 2
        if not batched:
            return scipy.multivariate_normal.logpdf(x, mean, even)
        rows = np.moveaxis(np.broadcast_to(x, np.broadcast_shapes(x.shape, (2, 3))), -2, 0)
        each = zip(rows, even, strict=True)
        return np.stack([scipy.multivariate_normal.logpdf(r, mean, c) for r, c in each], -1)

    def by_covariance(matrix, mean):
        return stats.multivariate_normal(mean, matrix).log_density(x)

    matrix = np.stack([COVARIANCE, COVARIANCE + np.eye(3)]) if batched else COVARIANCE
    assert_density(by_covariance, reference, matrix, MEAN, device=device)
    assert_density(
        lambda t: by_covariance(t[0] * bk.asarray(matrix, device=device), t),
        lambda t: reference(t[0] * matrix, t),
        MEAN,
        device=device,
    )
    assert_density(
        lambda f, mean: stats.multivariate_normal_cholesky(mean, f).log_density(x),
        lambda f, mean: reference(np.tril(f) @ np.swapaxes(np.tril(f), -1, -2), mean),
        np.linalg.cholesky(matrix),
        MEAN,
        device=device,
    )


def test_the_multivariate_normal_has_second_and_forward_derivatives():
    def density(t):
        return stats.multivariate_normal(t[0], COVARIANCE + t[1] * np.eye(3)).log_density(MEAN)

    at = np.array([0.3, 0.8])
    expected = slopes(lambda t: bk.grad(density)(bk.asarray(t)), at)
    assert_allclose(bk.hessian(density)(bk.asarray(at)), expected, rtol=1e-6)
    forward = bk.jacfwd(density)(bk.asarray(at))
    assert_allclose(forward, slopes(lambda t: density(bk.asarray(t)), at), rtol=1e-6)


@pytest.mark.parametrize("concentration", [0.7, 1.0, 2.5, 1e8])
def test_lkj_of_two_rows_is_a_beta_distribution(concentration):
    r = np.array([-0.9, 0.0, 0.4]) / np.sqrt(max(1, concentration))
    factors = np.linalg.cholesky(np.eye(2) + r[:, None, None] * (1 - np.eye(2)))
    expected = scipy.beta.logpdf((r + 1) / 2, concentration, concentration) - np.log(2)
    found = stats.lkj_cholesky(2, concentration).log_density(factors)
    assert_allclose(found, expected, rtol=1e-13 * max(1, concentration))


def test_lkj_is_a_power_of_the_determinant_over_its_integral(device):
    lower = np.tril_indices(4, -1)

    def factor_of(elements):
        factor = np.zeros((4, 4))
        factor[lower] = elements
        return factor + np.diag(np.sqrt(1 - (factor**2).sum(1)))

    def reference(concentration, factor):
        # A partial correlation of order k has the weight (1 - r^2)^(concentration - k / 2).
        def integral(k):
            return integrate.quad(lambda r: (1 - r * r) ** (concentration - k / 2), -1, 1)[0]

        def correlations(elements):
            return (factor_of(elements) @ factor_of(elements).T)[lower]

        jacobian = np.linalg.det(slopes(correlations, factor[lower], step=1e-5))
        volume = sum((3 - k) * np.log(integral(k)) for k in range(3))
        return (
            (concentration - 1) * np.linalg.slogdet(factor @ factor.T)[1]
            + np.log(jacobian)
            - volume
        )

    factor = factor_of([0.3, -0.5, 0.2, 0.1, 0.6, -0.4])
    both = bk.value_and_grad(lambda c, x: stats.lkj_cholesky(4, c).log_density(x))
    found = bk.compile(both)(*(bk.asarray(np.array(x), device=device) for x in (3.0, factor)))
    expected = reference(3.0, factor), slopes(lambda c: reference(c, factor), 3.0, step=1e-4)
    assert_allclose(found, expected, rtol=1e-7)
    assert stats.lkj_cholesky(1, 0.5).log_density([[1.0]]) == 0


@pytest.mark.parametrize(
    ("make", "outside"),
    [
        (lambda t: stats.categorical(t * np.array([0, 1, 2])), [-1, 3, 0.5, np.inf]),
        (lambda t: stats.categorical_logit(t * WEIGHTS[0]), [-1, 3, 0.5, np.inf]),
        (lambda t: stats.multinomial(3, t * np.array([0, 1, 2])), [[1, 1, 0], [4, -1, 0]]),
        (lambda t: stats.dirichlet(t * WEIGHTS[0]), [[0.5, 0.6, -0.1], [0.2, 0.2, 0.2]]),
        (
            lambda t: stats.lkj_cholesky(2, t),
            [[[0.8, 0.6], [0, 1]], [[1, 0], [0.6, -0.8]], [[1, 0], [0.5, 0.5]], [[1, 0], [1, 0]]],
        ),
    ],
)
def test_outside_the_support(make, outside):
    given = bk.asarray(np.array(1.5)), bk.asarray(np.array(outside, float))
    assert_array_equal(make(given[0]).log_density(given[1]), -np.inf)
    gradients = bk.grad(lambda t, x: make(t).log_density(x).sum(), argnums=(0, 1))
    for gradient in *gradients(*given), *bk.compile(gradients)(*given):
        assert_array_equal(gradient, 0)


def test_categories_that_are_impossible_or_nearly():
    assert_array_equal(
        stats.categorical_logit([0, -1e4, -np.inf]).log_density([1, 2]), [-1e4, -np.inf]
    )
    assert_allclose(stats.multinomial_logit(2, [0, 0, -np.inf]).log_density([1, 1, 0]), np.log(0.5))
    gradient = bk.grad(lambda w: stats.categorical(w).log_density(1))(bk.asarray([0.0, 1.0, 1.0]))
    assert_allclose(gradient, [-0.5, 0.5, -0.5])


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: stats.categorical(1), "weights must have a last axis"),
        (lambda: stats.categorical([1, -1]), "weights must be finite and not negative"),
        (lambda: stats.multinomial(2, [0, 0]), "the weights must not all be 0"),
        (lambda: stats.dirichlet([1, 0]), "concentration must be positive"),
        (
            lambda: stats.dirichlet([1, 1]).log_density([1]),
            r"last axes of the values must be \[2\]",
        ),
        (lambda: stats.multivariate_normal([0, 0], COVARIANCE), "does not fit the matrix"),
        (lambda: stats.multivariate_normal(0, WEIGHTS), "multivariate_normal.*square"),
        (lambda: stats.multivariate_normal(0, -COVARIANCE).draw(), "not positive definite"),
        (lambda: stats.multivariate_normal_cholesky(0, -np.eye(2)), "diagonal of the factor"),
        (lambda: stats.lkj_cholesky(0, 1), "the size must be positive"),
    ],
)
def test_bad_parameters(action, message):
    with pytest.raises(ValueError, match=message):
        action()

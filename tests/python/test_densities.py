"""The log densities of one number or count, against SciPy and formulas."""

import math
from decimal import Decimal, localcontext

import numpy as np
import pytest
from families import FAMILIES, slopes
from numpy.testing import assert_allclose, assert_array_equal

import bktensor as bk
from bktensor import stats

every_family = pytest.mark.parametrize("name", FAMILIES)


def density_of(name):
    return lambda x, *parameters: getattr(stats, name)(*parameters).log_density(x)


def tensors(device, *values, dtype=bk.float64):
    return [bk.asarray(x, dtype=dtype, device=device) for x in values]


@every_family
def test_values_are_scipys_eager_compiled_and_batched(name, device):
    family, density = FAMILIES[name], density_of(name)
    x = np.array([*family.inside, *family.outside, np.nan])
    columns = [np.array([[p], [p * 2]]) for p in family.parameters]
    with np.errstate(all="ignore"):
        expected = np.where(np.isinf(x), -np.inf, family.log_density(x, *columns))
    given = tensors(device, x, *columns)
    batched = bk.vmap(lambda *row: density(given[0], *row))
    for found in density(*given), bk.compile(density)(*given), bk.compile(batched)(*given[1:]):
        assert found.device == given[0].device
        assert_allclose(found, expected, rtol=1e-13, atol=1e-14)


@every_family
def test_float32_stays_float32_beside_numbers_and_counts(name):
    family = FAMILIES[name]
    x = bk.asarray(family.inside, dtype=bk.int64 if family.is_discrete else bk.float32)
    *others, last = family.parameters
    found = density_of(name)(x, *others, bk.asarray(last, dtype=bk.float32))
    assert found.dtype == bk.float32
    expected = family.log_density(family.inside, *family.parameters)
    assert_allclose(found, expected, rtol=3e-6, atol=3e-6)


@every_family
def test_gradients_are_scipys_slopes_and_zero_outside_the_support(name, device):
    family, density = FAMILIES[name], density_of(name)
    inside, fixed = np.array(family.inside), family.parameters[: family.fixed]
    free = np.array(family.parameters[family.fixed :])
    count = len(inside)

    def of_one(x, p):
        return density(x, *fixed, *p)

    both = bk.compile(bk.vmap(bk.grad(of_one, argnums=(0, 1)), in_axes=(0, None)))
    by_x, by_parameters = both(*tensors(device, [*inside, *family.outside], free))
    expected = slopes(lambda p: family.log_density(inside, *fixed, *p), free)
    assert_allclose(by_parameters[:count], expected, rtol=1e-6, atol=1e-7)
    assert_array_equal(by_parameters[count:], 0)
    assert_array_equal(by_x[count:], 0)
    if not family.is_discrete:
        along = slopes(lambda h: family.log_density(inside * (1 + h), *free), 0) / inside
        assert_allclose(by_x[:count], along, rtol=1e-6, atol=1e-6)


@every_family
def test_second_derivatives_are_the_slopes_of_the_first(name):
    family = FAMILIES[name]
    fixed, free = family.parameters[: family.fixed], np.array(family.parameters[family.fixed :])

    def total(p):
        return density_of(name)(np.array(family.inside[1:4]), *fixed, *p).sum()

    expected = slopes(lambda p: bk.grad(total)(bk.asarray(p)), free)
    assert_allclose(bk.hessian(total)(bk.asarray(free)), expected, rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize(
    ("name", "x", "parameters", "expected"),
    [
        ("cauchy", 1e200, (0, 1), -math.log(math.pi) - 400 * math.log(10)),
        ("student_t", -1e200, (2, 0, 1), -600 * math.log(10)),
        ("student_t", 3, (1e15, 0, 1), -4.5 - math.log(2 * math.pi) / 2),
        ("logistic", -1e4, (0, 1), -1e4),
        ("logistic", math.inf, (0, 1), -math.inf),
        ("log_normal", math.exp(-700), (0, 1), 700 - 245000 - math.log(2 * math.pi) / 2),
        ("beta", 1e-18, (1, 1e18), math.log(1e18) - 1),
        ("bernoulli", 0, (1e-30,), -1e-30),
        ("bernoulli_logit", 1, (50,), -math.exp(-50)),
        ("bernoulli_logit", 0, (1e4,), -1e4),
        ("binomial_logit", 9, (9, 50), -9 * math.exp(-50)),
        ("binomial_logit", 9, (9, math.inf), 0),
        ("binomial", 2, (1e15, 1e-15), -1 - math.log(2)),
        ("poisson_log", 2, (-1e4,), -2e4 - math.log(2)),
        ("poisson_log", 0, (-math.inf,), 0),
        ("negative_binomial", 3, (2, 1e16), 3 * math.log(2) - 2 - math.log(6)),
        ("negative_binomial_log", 3, (0, 1e16), -1 - math.log(6)),
        ("negative_binomial_log", 3, (1e3, 1), -1e3),
        # The edges of the support and of the parameters' ranges.
        ("gamma", 0, (1, 3), math.log(3)),
        ("gamma", 0, (2, 3), -math.inf),
        ("gamma", 0, (0.5, 3), math.inf),
        ("weibull", 0, (1, 2), -math.log(2)),
        ("inverse_gamma", 0, (1, 2), -math.inf),
        ("log_normal", 0, (1, 2), -math.inf),
        ("beta", 1, (3, 1), math.log(3)),
        ("bernoulli", 1, (0,), -math.inf),
        ("binomial", 0, (0, 0.3), 0),
        ("negative_binomial", 0, (0, 2), 0),
    ],
)
def test_tails_and_edges(name, x, parameters, expected, device):
    given = tensors(device, x, *parameters)
    for density in density_of(name), bk.compile(density_of(name)):
        assert_allclose(density(*given), expected, rtol=1e-13, atol=1e-15 * (expected == 0))


@pytest.mark.parametrize("shape", [1e-200, 1e-3, 0.9, 7.5, 8.5, 1e3, 1e9, 1e15])
def test_the_negative_binomial_and_its_slope_at_any_shape(shape):
    count, mean = 40, 25
    with localcontext(prec=300):
        exact = Decimal(shape)
        value = sum(((exact + j) / (j + 1) * mean / (exact + mean)).ln() for j in range(count))
        value += exact * (exact / (exact + mean)).ln()
        slope = sum(1 / (exact + j) for j in range(count)) + (exact / (exact + mean)).ln()
        slope = exact * (slope + (mean - count) / (exact + mean))

    def of_log_shape(t):
        return stats.negative_binomial(mean, shape * bk.exp(t)).log_density(count)

    found = bk.value_and_grad(of_log_shape)(bk.zeros((), dtype=bk.float64))
    assert_allclose(found, [float(value), float(slope)], rtol=1e-13, atol=2e-13)


@pytest.mark.parametrize(
    ("function", "at", "expected"),
    [
        (lambda r: stats.poisson(r).log_density([0, 0]).sum(), 0, -2),
        (lambda p: stats.binomial(4, p).log_density([4, 5, -1]).sum(), 1, 4),
        (lambda p: stats.bernoulli(p).log_density([0, 2]).sum(), 0, -1),
        (lambda a: stats.gamma(a, 1).log_density(2), 1, math.log(2) + np.euler_gamma),
        (lambda s: stats.cauchy(0, s).log_density(1e200), 1, 1),
        (lambda t: stats.binomial_logit(9, t).log_density(9), 50, 9 * math.exp(-50)),
        (bk.grad(lambda x: stats.logistic(0, 1).log_density(x)), 0, -0.5),
        (bk.grad(lambda t: stats.binomial_logit(8, t).log_density(3)), 0, -2),
    ],
)
def test_derivatives_where_a_formula_changes_its_form(function, at, expected):
    assert_allclose(bk.grad(function)(bk.asarray(at, dtype=bk.float64)), expected, rtol=1e-13)


@pytest.mark.parametrize(
    ("name", "parameters", "message"),
    [
        ("normal", (0, 0), "normal: scale must be positive"),
        ("normal", (0, math.nan), "normal: scale must be positive"),
        ("student_t", (-0.5, 0, 1), "degrees must be positive"),
        ("half_cauchy", (-1,), "scale must be positive"),
        ("gamma", (-0.5, 1), "gamma: shape must be positive"),
        ("beta", (1, math.inf), "b must be positive and finite"),
        ("uniform", (2, 1), "low must be below high"),
        ("bernoulli", (1.5,), "probability must be from 0 to 1"),
        ("binomial", (-2, 0.5), "trials must be a whole number"),
        ("binomial_logit", (2.5, 0), "trials must be a whole number"),
        ("poisson", (-0.1,), "rate must be finite and not negative"),
        ("negative_binomial", (1, 0), "shape must be positive"),
    ],
)
def test_a_bad_parameter_is_an_error_or_if_traced_nan(name, parameters, message):
    make = getattr(stats, name)
    with pytest.raises(ValueError, match=message):
        make(*parameters)
    density, draw = bk.compile(lambda *p: (make(*p).log_density(1), make(*p).draw()))(
        *tensors(None, *parameters)
    )
    assert bk.isnan(density)
    assert draw == -1 if FAMILIES[name].is_discrete else bk.isnan(draw)


def test_bad_shapes_and_dtypes():
    with pytest.raises(ValueError, match=r"normal: scale is .*\[3\], which does not broadcast"):
        stats.normal(np.zeros(2), np.ones(3))
    with pytest.raises(ValueError, match=r"normal: the values .*\[3\] do not broadcast"):
        stats.normal(np.zeros(2), 1).log_density(np.ones(3))
    with pytest.raises(TypeError, match=r"normal.*complex"):
        stats.normal(0, 1).log_density(1j)
    assert stats.gamma(np.ones(0), 1).log_density(1).shape == (0,)


def test_the_density_of_plain_numbers_does_not_widen_a_sum():
    assert (bk.ones(2, dtype=bk.float32) + stats.gamma(2, 1).log_density(3)).dtype == bk.float32


def test_known_data_leaves_no_guard_or_constant_in_the_kernel():
    counts = bk.arange(1, 200)

    def total(log_rate):
        return stats.negative_binomial_log(log_rate, 2).log_density(counts).sum()

    listing = str(bk.compile(bk.value_and_grad(total)).report(bk.zeros(199)))
    assert listing.count("exp(") == listing.count("log1p(") == 1
    assert "lgamma" not in listing and "floor" not in listing and "launches: 1," in listing

"""Searching, statistics, methods and random draws, beside NumPy and SciPy."""

import numpy as np
import pytest
import scipy.special
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from operands import ALL, REALS, check, operand

import bktensor as bk

A = np.random.default_rng(1).normal(size=(3, 4, 6))


@given(operand(ALL))
def test_unique_and_nonzero(pair):
    a, x = pair
    for found, expected in zip(bk.unique_all(x), np.unique_all(a), strict=True):
        check(found, expected)
    check(bk.unique_values(x), np.unique(a))
    check(bk.unique_counts(x).counts, np.unique_counts(a).counts)
    check(bk.unique_inverse(x).inverse_indices, np.unique_inverse(a).inverse_indices)


@given(operand(REALS), operand(REALS), st.sampled_from(["left", "right"]))
def test_searchsorted(keys, values, side):
    ordered = np.sort(keys[0], None)
    check(bk.searchsorted(ordered, values[1], side=side), np.searchsorted(ordered, values[0], side))


@pytest.mark.parametrize("axis", [None, 0, -1, (0, 2)])
@pytest.mark.parametrize("keepdims", [False, True])
def test_median_and_quantile(axis, keepdims):
    a = np.where(np.arange(72).reshape(A.shape) == 9, np.nan, A) if axis == 0 else A
    check(bk.median(a, axis, keepdims=keepdims), np.median(a, axis, keepdims=keepdims))
    for q in (0.3, [[0, 1], [0.5, 0.99]]):
        check(
            bk.quantile(a, q, axis, keepdims=keepdims), np.quantile(a, q, axis, keepdims=keepdims)
        )
    with pytest.raises(ValueError, match="from 0 to 1, and not 50"):
        bk.quantile(a, 50)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", "nansum nanmean nanvar nanstd nanmin nanmax".split())
def test_reductions_that_pass_over_nan(name):
    a, op = np.where(A > 0.3, np.nan, A), getattr(bk, name)
    check(op(a, 0, keepdims=True), getattr(np, name)(a, 0, keepdims=True))
    gradient = np.asarray(bk.grad(lambda x: bk.nansum(op(x, 0)))(a))
    assert np.isfinite(gradient).all()
    assert not gradient[np.isnan(a)].any()


def test_small_ops():
    x = bk.asarray(A)
    check(bk.partition(x, 2)[..., 2], np.partition(A, 2)[..., 2])
    check(bk.argpartition(x, -1, 0)[-1], A.argmax(0))
    check(bk.sliding_window(x, 3, 1), np.lib.stride_tricks.sliding_window_view(A, 3, 1))
    check(bk.outer(x[0], x[1, 1]), np.outer(A[0], A[1, 1]))
    for k in (-5, 0, 2):
        check(bk.diag(x[0], k), np.diag(A[0], k))
        check(bk.diag(x[0, 0], k), np.diag(A[0, 0], k))
    check(bk.fft.hfft(x + 1j, n=9, norm="ortho"), np.fft.hfft(A + 1j, 9, norm="ortho"))
    check(bk.fft.ihfft(x), np.fft.ihfft(A))
    check(bk.linspace(1j, 2, 5, dtype=bk.complex128), np.linspace(1j, 2, 5))
    assert not bk.eye(3, k=2**70).any()
    assert bk.allclose(x, A + 1e-9)
    check(bk.isclose([1, np.inf, np.nan], [1.1, np.inf, np.nan], 0.1), [True, True, False])


def test_interp_at_ends_repeats_and_infinities():
    xp, fp = np.array([0, 1, 1, 2, 3.0]), np.array([1, 2, 5, np.inf, 0])
    x = np.array([-np.inf, -1, 0, 0.5, 1, 2, 3, 9, np.nan])
    check(bk.interp(x, xp, fp, right=7), np.interp(x, xp, fp, right=7))
    check(bk.interp(x[:-1], xp[:1], fp[:1]), np.ones(8))
    check(
        bk.grad(lambda t: bk.sum(bk.interp(t, [0, 1, 2], [0, 3, 4])))(np.array([-1, 0.5, 1, 3])),
        [0, 3.0, 1, 0],
    )


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_nextafter_at_every_power_of_two(dtype):
    known = np.finfo(dtype)
    powers = np.ldexp(1.0, np.arange(known.minexp - known.nmant, known.maxexp)).astype(dtype)
    sizes = np.concatenate(
        [powers, np.nextafter(powers, 0), powers + powers / 3, [known.max, np.inf]], dtype=dtype
    )
    for x in (sizes, -sizes):
        for towards in (np.inf, -np.inf):
            with np.errstate(over="ignore"):
                expected = np.nextafter(x, towards).tobytes()
            for run in (bk.nextafter, bk.compile(bk.nextafter)):
                assert np.asarray(run(x, towards)).tobytes() == expected


def test_log_probabilities_in_their_tails():
    x = np.concatenate([-np.geomspace(1e-3, 1e9, 300), np.linspace(-13, 30, 300)])
    np.testing.assert_allclose(bk.log_sigmoid(x), scipy.special.log_expit(x), 1e-15)
    np.testing.assert_allclose(bk.log_ndtr(x), scipy.special.log_ndtr(x), 1e-13)
    ratio = np.sqrt(2 / np.pi) / scipy.special.erfcx(-x / np.sqrt(2))
    np.testing.assert_allclose(bk.grad(lambda t: bk.log_ndtr(t).sum())(x), ratio, 1e-12)
    assert bk.log_ndtr(np.array([-np.inf, np.inf])).tolist() == [-np.inf, 0]


@pytest.mark.parametrize(
    "call",
    [
        *"sum() prod(1) mean((0,2),keepdims=True) var(0,ddof=1) std() min(-1) max() any(0)".split(),
        *"all() argmax(1) argmin() cumsum() cumprod(2) argsort(0) clip(-1,1) round()".split(),
        *"conj() copy() flatten() ravel() squeeze() swapaxes(0,-1) transpose()".split(),
        "transpose(1,0,2)",
    ],
)
def test_methods(call):
    check(eval(f"x.{call}", {"x": bk.asarray(A)}), eval(f"x.{call}", {"x": A}))


def test_numpys_functions_give_numpys_arrays():
    x = bk.asarray(A)
    for function in (
        np.sum,
        np.mean,
        np.std,
        np.max,
        np.any,
        np.argmax,
        np.cumsum,
        np.squeeze,
        np.transpose,
        np.round,
    ):
        assert type(function(x)) is type(function(A))
        np.testing.assert_array_equal(function(x), function(A))
    assert type(np.moveaxis(x, 0, 1)) is type(np.concatenate([x, A])) is np.ndarray
    assert (x.nbytes, x.itemsize) == (A.nbytes, A.itemsize)
    assert [bk.result_type(name).kind for name in ALL] == [np.dtype(name).kind for name in ALL]


def test_random_draws_have_their_distributions():
    rng, size, stats = bk.random.default_rng(3), 20_000, scipy.stats
    for draws, law in [
        (rng.uniform(-1, 3, size), stats.uniform(-1, 4)),
        (rng.normal(2, 3, size), stats.norm(2, 3)),
        (rng.exponential(bk.full(size, 2.0)), stats.expon(0, 2)),
    ]:
        assert stats.kstest(np.asarray(draws), law.cdf).pvalue > 0.001
    p = np.array([0.1, 0, 0.6, 0.3])
    firsts = bk.compile(lambda: rng.choice(4, 2, replace=False, p=p)[0])
    for draws, chances in [
        (rng.integers(-2, 2, size) + 2, [0.25] * 4),
        (rng.choice(4, size, p=p), p),
        ([int(firsts()) for _ in range(size)], p),
    ]:
        np.testing.assert_allclose(np.bincount(draws) / size, chances, atol=0.015)
    assert sorted(order := rng.permutation(30).tolist()) == list(range(30)) != order


def test_the_shared_stream_starts_again_and_passes_gradients():
    bk.random.seed(5)
    first = bk.random.normal(size=3)
    bk.random.seed(5)
    check(bk.grad(lambda scale: bk.random.normal(0, scale).sum())(bk.ones(3)), first)
    assert "random" not in bk.__all__


def test_interp_has_its_slope_at_the_last_point_and_infinities_between():
    xp, fp = np.array([0, 0.3]), np.array([0.7, 0.1])
    check(bk.grad(lambda t: bk.sum(bk.interp(t, xp, fp)))(xp), [-2.0, -2])
    x, heights = np.array([0.5, 1.5, 2.5, np.nan]), np.array([np.inf, 0, -np.inf, -np.inf])
    check(bk.interp(x, np.arange(4.0), heights), np.interp(x, np.arange(4.0), heights))


def test_a_quantile_has_its_slope_at_both_ends():
    check(bk.grad(lambda q: bk.quantile([1.0, 2, 7], q).sum())(np.array([0.0, 1])), [2.0, 10])
    check(bk.quantile([-np.inf, 3], [0, 1]), [-np.inf, 3])


def test_draws_take_arrays_and_follow_their_size_and_dtype():
    rng = bk.random.default_rng(None)
    assert sorted(rng.permutation(np.array([7, 8, 9])).tolist()) == [7, 8, 9]
    assert rng.choice([2.5, 4.5], p=[0, 1]).tolist() == 4.5
    assert rng.random(None).shape == ()
    assert rng.normal(np.zeros(3), size=(2, 3), dtype="float32").dtype == bk.float32
    assert set(rng.integers(-128, 128, 10_000, dtype="int8").tolist()) == set(range(-128, 128))


@pytest.mark.parametrize(
    ("message", "draw"),
    [
        ("broadcast", lambda rng: rng.normal(bk.zeros((2, 3)), size=3)),
        ("cannot hold", lambda rng: rng.integers(300, dtype="uint8")),
        ("p has the shape", lambda rng: rng.choice(3, p=[1.0])),
        ("not negative", lambda rng: rng.choice(2, p=[2, -1])),
        ("finite", lambda rng: rng.choice(2, p=[1, np.nan])),
        ("at least 1", lambda rng: rng.choice(2, p=[0, 0])),
        ("at least 2", lambda rng: rng.choice(3, 2, replace=False, p=[0, 1, 0])),
    ],
)
def test_a_draw_that_cannot_be_made_is_an_error(message, draw):
    with pytest.raises(ValueError, match=message):
        draw(bk.random.default_rng())


def test_parameters_take_nested_lists_and_refuse_flags():
    found = bk.optimize.lbfgs(
        lambda p: bk.sum((p["w"] - bk.eye(2)) ** 2), {"w": [[0, 3], [1, 2.5]]}
    )
    np.testing.assert_allclose(found.point["w"], np.eye(2), atol=1e-6)
    with pytest.raises(TypeError, match=r"parameters\['centred'\] is a bool"):
        bk.optimize.lbfgs(lambda p: p["w"] ** 2, {"w": 1.0, "centred": True})


def test_a_mask_of_size_zero_fits_any_axis():
    for shape, mask in [((0, 1), np.zeros((0, 0), bool)), ((3, 2), np.zeros(0, bool))]:
        check(bk.asarray(np.ones(shape))[bk.asarray(mask)], np.ones(shape)[mask])


@pytest.mark.parametrize("name", ["reference", "cpu"])
def test_a_gather_does_not_check_the_indices_that_it_has_replaced(name):
    def gathered(x):
        return bk.take(x, bk.argsort(x)), x[::-1] + 1

    a = np.arange(10_000)[::-1] + 50_000
    ordered, _ = bk.compile(gathered)(bk.asarray(a, device=name))
    check(ordered, np.sort(a))

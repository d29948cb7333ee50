"""bktensor.linalg beside NumPy and SciPy, at the sizes where the backends change their methods."""

import pickle
import runpy
from pathlib import Path

import numpy as np
import pytest
import scipy.linalg
import scipy.stats

import bktensor as bk
from bktensor import linalg

DTYPES = ["float32", "float64", "complex64", "complex128"]
# Vectors of small matrices with some left over, one too large for those, and several halvings.
BATCHES = [(37, 1), (37, 4), (19, 12), (3, 13), (1, 150), (2, 270)]


def draw(*shape, dtype="float64"):
    real, imaginary = np.random.default_rng(shape).normal(size=(2, *shape))
    return (real + 1j * imaginary if dtype[0] == "c" else real).astype(dtype)


def adjoint(a):
    return np.conj(np.asarray(a)).mT


def definite(*shape, dtype="float64"):
    a = draw(*shape, dtype=dtype)
    return (a @ adjoint(a) / shape[-1] + np.eye(shape[-1])).astype(dtype)


def close(found, expected, ulps=100):
    """To so many units in the last place of the largest element."""
    found, expected = np.asarray(found), np.asarray(expected)
    assert found.shape == expected.shape
    allowed = ulps * np.finfo(found.dtype).eps * np.abs(expected).max(initial=0)
    np.testing.assert_allclose(found, expected, 0, allowed)


def orthonormal(q):
    q = np.asarray(q)
    close(
        adjoint(q) @ q,
        np.broadcast_to(np.eye(q.shape[-1]), (*q.shape[:-2], q.shape[-1], q.shape[-1])),
    )


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("count", "n"), BATCHES)
class TestEachMethod:
    def test_cholesky(self, count, n, dtype):
        a, b = definite(count, n, n, dtype=dtype), draw(count, n, 3, dtype=dtype)
        close(linalg.cholesky(a), np.linalg.cholesky(a))
        close(
            linalg.cholesky_solve(linalg.cholesky(a, upper=True), b, upper=True),
            np.linalg.solve(a, b),
        )

    @pytest.mark.parametrize("columns", [1, 5, 70])
    def test_solves(self, count, n, dtype, columns):
        a, b = draw(count, n, n, dtype=dtype), draw(count, n, columns, dtype=dtype)
        x = np.asarray(linalg.solve(a, b))
        assert abs(a @ x - b).max() <= 20 * np.finfo(dtype).eps * (abs(a) @ abs(x)).max()
        a = (a / n + 4 * np.eye(n)).astype(dtype)
        for lower, trans, unit in [
            (True, "N", False),
            (False, "N", True),
            (True, "T", True),
            (False, "C", False),
        ]:
            options = {"lower": lower, "trans": trans, "unit_diagonal": unit}
            close(
                linalg.solve_triangular(a, b, **options),
                scipy.linalg.solve_triangular(a, b, **options),
            )

    @pytest.mark.parametrize("extra", [(0, 0), (5, 0), (0, 20)])
    def test_rectangular_factorisations(self, count, n, dtype, extra):
        a = draw(count, n + extra[0], n + extra[1], dtype=dtype)
        p, lower, upper = map(np.asarray, linalg.lu(a))
        close(p @ lower @ upper, a, 400)
        assert abs(lower).max() <= 2**0.5 + 1e-6
        q, r = linalg.qr(a, mode="complete")
        close(q @ r, a)
        orthonormal(q)
        assert not np.tril(r, -1).any()
        u, s, vh = linalg.svd(a, full_matrices=False)
        close((u * s[..., None, :]) @ vh, a)
        close(s, np.linalg.svdvals(a))
        orthonormal(u)
        orthonormal(adjoint(vh))

    def test_eigh_and_determinants(self, count, n, dtype):
        a = definite(count, n, n, dtype=dtype)
        values, vectors = linalg.eigh(a)
        close(values, np.linalg.eigvalsh(a))
        close(a @ vectors, vectors * values[..., None, :])
        orthonormal(vectors)
        sign, logarithm = linalg.slogdet(a[:, ::-1])
        close(sign, np.linalg.slogdet(a[:, ::-1]).sign, 400)
        close(logarithm, np.linalg.slogdet(a).logabsdet)


@pytest.mark.parametrize("n", [3, 15])
@pytest.mark.parametrize(
    ("batch", "sides"), [((), (5,)), ((4, 1), (5,)), ((2,), ()), ((1, 1), (3,))]
)
def test_batches_broadcast(n, batch, sides):
    a, b = definite(*batch, n, n), draw(*sides, n, 2)
    close(linalg.solve(a, b), np.linalg.solve(a, b))
    close(linalg.solve(a, b.reshape(-1)[:n]), np.linalg.solve(a, b.reshape(-1)[:n]))
    close(linalg.cholesky_solve(linalg.cholesky(a), b), np.linalg.solve(a, b))
    close(linalg.lstsq(a, b).solution, np.linalg.solve(a, b))


def test_integers_give_float64_and_halves_keep_their_dtype():
    a = np.array([[4, 1], [1, 3]])
    for name in "inv det cholesky pinv eigvalsh svdvals".split():
        close(getattr(linalg, name)(a), getattr(np.linalg, name)(a))
        half = getattr(linalg, name)(a.astype(np.float16))
        assert half.dtype == bk.float16
        close(half, getattr(np.linalg, name)(a), 1)
    assert linalg.matrix_power(a, 5).tolist() == np.linalg.matrix_power(a, 5).tolist()


@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (3, 0), (0, 2, 2), (2, 0, 0)])
def test_empty_matrices_have_numpys_results(shape):
    square = "inv det slogdet cholesky eigh".split() if shape[-1] == shape[-2] else []
    for name in ["qr", "svd", "pinv", *square]:
        found, expected = (getattr(xp.linalg, name)(np.zeros(shape)) for xp in (bk, np))
        for own, other in zip(bk.tree_leaves(found), bk.tree_leaves(expected), strict=True):
            np.testing.assert_array_equal(np.asarray(own), other, strict=True)


@pytest.mark.parametrize("shape", [(9, 4), (4, 4), (3, 7)])
@pytest.mark.parametrize("deficient", [False, True])
@pytest.mark.parametrize("sides", [(), (2,)])
def test_lstsq_gives_what_numpy_does(shape, deficient, sides):
    a = draw(shape[0], 2) @ draw(2, shape[1]) if deficient else draw(*shape)
    b = draw(shape[0], *sides)
    solution, residuals, rank, values = linalg.lstsq(a, b)
    expected = np.linalg.lstsq(a, b)
    close(solution, expected[0], 1000)
    close(residuals, expected[1])
    assert rank == expected[2] == linalg.matrix_rank(a)
    close(values, expected[3])


def test_lstsq_reproduces_the_certified_longley_coefficients(device):
    """The data are Longley's (1967), and the coefficients those of NIST's reference datasets."""
    employed = [60323, 61122, 60171, 61187, 63221, 63639, 64989, 63761]
    employed += [66019, 67857, 68169, 66513, 68655, 69564, 69331, 70551]
    columns = """
        83.0 88.5 88.2 89.5 96.2 98.1 99.0 100.0 101.2 104.6 108.4 110.8 112.6 114.2 115.7 116.9
        234289 259426 258054 284599 328975 346999 365385 363112
        397469 419180 442769 444546 482704 502601 518173 554894
        2356 2325 3682 3351 2099 1932 1870 3578 2904 2822 2936 4681 3813 3931 4806 4007
        1590 1456 1616 1650 3099 3594 3547 3350 3048 2857 2798 2637 2552 2514 2572 2827
        107608 108632 109773 110929 112075 113270 115094 116219
        117388 118734 120445 121950 123366 125368 127852 130081"""
    design = np.array([*[1] * 16, *columns.split(), *range(1947, 1963)], float).reshape(7, 16).T
    certified = [-3482258.63459582, 15.0618722713733, -0.0358191792925910, -2.02022980381683]
    certified += [-1.03322686717359, -0.0511041056535807, 1829.15146461355]
    found = linalg.lstsq(bk.asarray(design, device=device), employed).solution
    np.testing.assert_allclose(found, certified, rtol=1e-9)


@pytest.mark.parametrize("scale", [0, 1e-9, 1, 40])
def test_expm_and_its_gradient(scale):
    a, g = scale * (draw(3, 5, 5) - 2 * np.eye(5)), draw(5, 5)
    for run in (linalg.expm, bk.compile(linalg.expm), bk.vmap(linalg.expm)):
        close(run(a), scipy.linalg.expm(a), 2000)
    gradient = bk.compile(bk.grad(lambda x: bk.sum(linalg.expm(x) * g)))(a[0])
    close(gradient, scipy.linalg.expm_frechet(a[0].T, g)[1], 2000)


class TestGradients:
    def test_the_determinant_of_a_singular_matrix_has_its_cofactors(self):
        close(bk.grad(linalg.det)(np.array([[1.0, 2], [2, 4]])), [[4, -2], [-2, 1]])
        close(bk.grad(linalg.det)(np.diag([0.0, 2, 3])), np.diag([6, 0, 0]))

    @pytest.mark.parametrize("n", [4, 40])
    def test_a_log_determinant_has_the_inverse(self, n):
        a = definite(n, n)
        by_factor = bk.grad(lambda x: 2 * bk.sum(bk.log(bk.diagonal(linalg.cholesky(x)))))
        for gradient in (by_factor, bk.grad(lambda x: linalg.slogdet(x)[1])):
            close(gradient(a), np.linalg.inv(a))

    def test_a_large_solve_to_second_order(self):
        a, b, v = definite(20, 20), draw(20), draw(20, 20)
        inverse = np.linalg.inv(a)
        left, x = inverse.sum(0), inverse @ b
        expected = np.outer(left @ v @ inverse, x) + np.outer(left, inverse @ v @ x)
        close(bk.hvp(lambda m: bk.sum(linalg.solve(m, b)), (a,), (v,)), expected)

    def test_equal_eigenvalues_spoil_only_what_depends_on_their_vectors(self):
        a = np.diag([1.0, 1, 3])
        close(bk.grad(lambda x: bk.sum(linalg.eigvalsh(x) ** 2))(a), 2 * a)
        top = bk.grad(lambda x: linalg.eigh(x)[1][0, 2] * linalg.eigh(x)[1][2, 2])(a)
        close(top, [[0, 0, 0.25], [0, 0, 0], [0.25, 0, 0]])
        assert not np.isfinite(bk.grad(lambda x: bk.sum(linalg.eigh(x)[1]))(a)).all()

    def test_the_pseudo_inverse_where_singular_values_are_equal(self):
        close(bk.grad(lambda x: bk.sum(linalg.pinv(x)))(np.eye(3)), -np.ones((3, 3)))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_cholesky_of_the_symmetric_part_with_any_rows_left_over(dtype):
    for n in [*range(13, 100), 1024, 1100]:
        a, skew = definite(n, n, dtype=dtype), draw(n, n, dtype=dtype) / n
        factor = np.asarray(linalg.cholesky(bk.asarray(a + skew - skew.T, device="cpu")))
        close(factor, np.linalg.cholesky(a))
        assert not np.triu(factor, 1).any()


@pytest.mark.parametrize("value", [-1, np.nan])
@pytest.mark.parametrize("row", [0, 150, 300])
def test_cholesky_finds_a_bad_pivot_in_any_row(row, value):
    a = definite(301, 301)
    a[row, row] = value
    with pytest.raises(linalg.LinAlgError, match="is not positive definite"):
        linalg.cholesky(bk.asarray(a, device="cpu"))


@pytest.mark.parametrize("n", [2, 20])
@pytest.mark.parametrize(
    ("call", "text"),
    [
        (linalg.cholesky, "is not positive definite"),
        (linalg.inv, "is singular"),
        (lambda a: linalg.solve(a, a[..., :1]), "is singular"),
        (lambda a: linalg.solve_triangular(a, a[..., :1]), "is singular"),
    ],
)
def test_a_bad_matrix_is_an_error_when_eager_and_spoils_only_itself_otherwise(
    device, n, call, text
):
    matrices = definite(2, 5, n, n)
    matrices[1, 3, 0] = matrices[1, 3, :, 0] = 0
    a = bk.asarray(matrices, device=device)
    with pytest.raises(linalg.LinAlgError, match=rf"the matrix at \[1, 3\] of .* {text}"):
        call(a)
    with pytest.raises(np.linalg.LinAlgError, match=rf"the matrix, float64\[{n}, {n}\], {text}"):
        bk.grad(lambda x: bk.sum(call(x)))(a[1, 3])
    for run in (
        bk.compile(call),
        bk.vmap(call),
        bk.compile(lambda x: bk.scan(lambda c, row: (c, call(row)), 0, x)[1]),
    ):
        assert np.argwhere(~np.isfinite(run(a)).all((2, 3))).tolist() == [[1, 3]]


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_matrix_that_is_not_finite_gives_nan_and_prints_nothing(device, bad, capfd):
    a = np.stack([np.eye(30), np.eye(30)])
    a[0, 3, 2] = bad
    for call in (linalg.eigh, linalg.svd, linalg.pinv, linalg.expm):
        for part in bk.tree_leaves(call(bk.asarray(a, device=device))):
            assert np.isnan(part[0]).all()
            assert np.isfinite(part[1]).all()
    assert capfd.readouterr() == ("", "")


@pytest.mark.filterwarnings("ignore:sample_nuts")
def test_the_sampler_rejects_an_indefinite_matrix():
    """With no other term, the density of a correlation r is 1 - r^2 on (-1, 1), of variance 1/5."""

    def log_density(r):
        return 2 * bk.sum(bk.log(bk.diagonal(linalg.cholesky(bk.eye(2) * (1 - r) + r))))

    draws = np.asarray(bk.mcmc.sample_nuts(log_density, bk.zeros((), dtype="f8"), jitter=0.5).draws)
    assert abs(draws).max() < 1
    assert draws.var() == pytest.approx(0.2, abs=0.02)


def test_a_loop_with_small_factorisations_is_one_native_function():
    a = definite(50, 3, 3)

    def total(matrices):
        return bk.scan(
            lambda s, m: (s + linalg.slogdet(m)[1] + linalg.inv(m)[0, 0], None), 0.0, matrices
        )[0]

    compiled = bk.compile(total)
    close(compiled(a), np.sum(np.linalg.slogdet(a)[1] + np.linalg.inv(a)[:, 0, 0]))
    if "native" in bk.asarray(a).device.capability:
        assert set(compiled.report(a).executors) == {"native code"}


@pytest.mark.parametrize(
    ("text", "call"),
    [
        (r"a square matrix is needed, and not float64\[2, 3\]", linalg.det),
        ("a matrix is needed", lambda a: linalg.svd(a[0])),
        ("differ in their rows", lambda a: linalg.lstsq(a, a[0])),
        ("do not broadcast", lambda a: linalg.solve(np.ones((2, 1, 1)), np.ones((3, 1, 1)))),
        ("must have size 3", lambda a: linalg.cross(a, a, axis=0)),
        ("ord must be", lambda a: linalg.matrix_norm(a, ord=3)),
        ("mode must be", lambda a: linalg.qr(a, mode="r")),
    ],
)
def test_errors(text, call):
    with pytest.raises(ValueError, match=text):
        call(np.ones((2, 3)))


def test_results_and_errors_can_be_pickled():
    close(pickle.loads(pickle.dumps(linalg.svd(np.eye(2)))).S, [1, 1])
    assert type(pickle.loads(pickle.dumps(linalg.LinAlgError("x")))) is linalg.LinAlgError


@pytest.mark.parametrize("rcond", [None, -1])
def test_lstsq_keeps_the_trend_over_years_in_float32(rcond):
    years = np.linspace(1990, 2020, 400, dtype="float32")
    design, trend = np.stack([np.ones_like(years), years], 1), years / 2 - 900
    found, expected = linalg.lstsq(design, trend, rcond), np.linalg.lstsq(design, trend, rcond)
    close(found.solution, expected[0])
    assert (int(found.rank), found.solution.dtype) == (2, bk.float32)
    assert int(linalg.lstsq(np.diag([1.0, 0]), np.ones(2), rcond).rank) == 1


def test_the_cofactors_of_a_badly_scaled_singular_matrix():
    close(bk.grad(linalg.det)(np.diag(np.float32([1e8, 0, 1]))), np.diag([0, 1e8, 0]))
    close(bk.grad(linalg.det)(np.array([[0, 1e-30], [0, 0]])), [[0, 0], [-1e-30, 0]])


def test_a_norm_has_no_gradient_at_the_origin():
    slopes = bk.grad(lambda x: bk.sum(linalg.vector_norm(x, axis=1, ord=3)))
    close(slopes(np.array([[0.0, 0], [0, -2]])), [[0, 0], [0, -1]])


def test_the_gaussian_process_of_the_manual():
    found = runpy.run_path(Path(__file__).parents[2] / "examples/python/gaussian_process.py")
    x = np.linspace(0, 10, 100)

    def expected(length):
        covariance = np.exp(-0.5 * ((x[:, None] - x) / length) ** 2) + 0.1 * np.eye(100)
        law = scipy.stats.multivariate_normal(cov=covariance)
        return law.logpdf(np.sin(x)) + 50 * np.log(2 * np.pi)

    assert float(found["value"]) == pytest.approx(expected(1.5), 1e-4)
    slope = (expected(1.5001) - expected(1.4999)) / 0.0002
    assert float(found["slope"]) == pytest.approx(slope, 1e-3)

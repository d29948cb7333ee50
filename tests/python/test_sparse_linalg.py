"""Conjugate gradients and the sparse Cholesky factorisation, beside dense results and SciPy."""

import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg
from test_linalg import close, draw

import bktensor as bk
from bktensor import linalg


def grid_matrix(side=7, dtype="float64"):
    """Positive definite, badly scaled, and with a factor that fills in."""
    line = scipy.sparse.diags([-1.0, 2.1, -1.0], [-1, 0, 1], (side, side))
    scales = np.exp(draw(side * side, dtype=dtype))
    return scipy.sparse.csr_array(
        scipy.sparse.kronsum(line, line).toarray() * np.outer(scales, scales.conj())
    )


def by_cg(a, b):
    return linalg.cg(a, b, rtol=1e-15, M="jacobi").x


def by_factor(a, b):
    return linalg.SparseCholesky(a).solve(b)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("solve", [by_cg, by_factor])
def test_solutions_and_their_gradients(solve, dtype):
    given, b = grid_matrix(dtype=dtype), draw(49, dtype=dtype)
    a, inverse = bk.SparseMatrix.from_scipy(given), np.linalg.inv(given.toarray())
    close(solve(given, b), inverse @ b, 1e3)
    whole = -np.outer(inverse.sum(1), np.conj(inverse @ b))
    if solve is by_factor:
        whole = (whole + whole.conj().T) / 2
    gradient = bk.grad(lambda m, v: bk.sum(solve(m, v)).real, (0, 1))
    for by_a, by_b in (gradient(a, b), bk.compile(gradient)(a, b)):
        close(by_a.values, whole[tuple(np.asarray(a.indices).T)], 1e3)
        close(by_b, inverse.sum(1), 1e3)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_the_log_determinant_and_its_gradient(dtype):
    given = grid_matrix(dtype=dtype)
    a = bk.SparseMatrix.from_scipy(given)
    value, gradient = bk.compile(bk.value_and_grad(lambda m: linalg.SparseCholesky(m).logdet()))(a)
    close(value, np.linalg.slogdet(given.toarray()).logabsdet)
    close(gradient.values, np.linalg.inv(given.toarray())[tuple(np.asarray(a.indices).T)], 1e3)


@pytest.mark.parametrize("solve", [by_cg, by_factor])
def test_within_a_loop_and_a_batch(solve):
    given, b = grid_matrix(), draw(3, 49)
    a, inverse = bk.SparseMatrix.from_scipy(given), np.linalg.inv(given.toarray())

    def implicit_steps(scale, start):
        scaled = a.with_values(scale * a.values)
        return bk.sum(bk.fori_loop(0, 2, lambda _, u: solve(scaled, u), start))

    scales = np.array([1.0, 2, 4])
    expected = -2 * (b @ inverse @ inverse).sum(1) / scales**3
    close(bk.compile(bk.vmap(bk.grad(implicit_steps)))(scales, b), expected, 1e3)
    close(bk.grad(lambda s: bk.sum(bk.vmap(implicit_steps)(s, b)))(scales), expected, 1e3)


def test_cg_takes_dense_matrices_and_functions_of_any_shape():
    given, b = grid_matrix().toarray(), draw(49)
    x = np.linalg.solve(given, b)
    for a in (given, lambda v: bk.matmul(given, v)):
        close(linalg.cg(a, b, rtol=1e-15, M=np.diag(1 / given.diagonal())).x, x, 1e3)
    image = draw(4, 5)
    slope = bk.grad(lambda k: bk.sum(linalg.cg(lambda v: k * v, image).x))
    close(slope(np.float64(2)), -image.sum() / 4)


def test_cg_stops_as_scipys_does():
    given, b = grid_matrix(), draw(49)
    x, info = linalg.cg(given, b, maxiter=5)
    expected, count = scipy.sparse.linalg.cg(given, b, maxiter=5)
    close(x, expected, 1e3)
    assert info == count == 5
    assert np.isnan(bk.grad(lambda v: bk.sum(linalg.cg(given, v, maxiter=5).x))(b)).all()
    assert (
        linalg.cg(given, b, maxiter=60, M="jacobi").info
        == 0
        != linalg.cg(given, b, maxiter=60).info
    )
    assert linalg.cg(given, b, np.linalg.solve(given.toarray(), b), maxiter=0).info == 0
    for scale in (0, 1e-200, 1e200):
        close(by_cg(given, scale * b), scale * np.linalg.solve(given.toarray(), b), 1e3)


def test_bad_matrices():
    given = grid_matrix()
    with pytest.raises(linalg.LinAlgError, match="not positive definite"):
        linalg.SparseCholesky(-given)
    with pytest.raises(ValueError, match="Give both triangles"):
        linalg.SparseCholesky(scipy.sparse.tril(given))
    negative = bk.SparseMatrix.from_scipy(-given)
    assert np.isnan(bk.compile(by_factor)(negative, np.zeros(49))).all()
    assert np.isnan(bk.compile(lambda m: linalg.SparseCholesky(m).logdet())(negative))


def test_an_operator_of_scipy_is_refused_by_name():
    with pytest.raises(TypeError, match="LinearOperator"):
        linalg.cg(scipy.sparse.linalg.aslinearoperator(np.eye(2)), np.ones(2))

"""Linear algebra: the array API standard's extension, with more from NumPy and SciPy.

A matrix is the last two axes, and the axes before them are a batch. A singular or indefinite matrix
is a LinAlgError in an eager call. Within compile or vmap, its results are not finite.
"""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from bktensor._core import LinAlgError as LinAlgError
from bktensor._core import Tensor, _linalg
from bktensor._core import matmul as matmul
from bktensor._core import matrix_transpose as matrix_transpose
from bktensor._core._linalg import *
from bktensor._standard import tensordot as tensordot
from bktensor._standard import vecdot as vecdot
from bktensor.typing import TensorLike


class LUResult(NamedTuple):
    """A permutation `P`, a unit lower triangle `L` and an upper one `U`, from `lu`."""

    P: Tensor
    L: Tensor
    U: Tensor


class QRResult(NamedTuple):
    """`Q` with orthonormal columns and the upper triangular `R`, from `qr`."""

    Q: Tensor
    R: Tensor


class EighResult(NamedTuple):
    """Real `eigenvalues` in ascending order, and `eigenvectors` as columns, from `eigh`."""

    eigenvalues: Tensor
    eigenvectors: Tensor


class SVDResult(NamedTuple):
    """The singular values `S` in descending order, between `U` and `Vh`, from `svd`."""

    U: Tensor
    S: Tensor
    Vh: Tensor


class SlogdetResult(NamedTuple):
    """The determinant is `sign` * exp(`logabsdet`). A singular matrix gives 0 and -inf."""

    sign: Tensor
    logabsdet: Tensor


class LstsqResult(NamedTuple):
    """The `solution`, its squared `residuals`, and the matrix's `rank` and `singular_values`."""

    solution: Tensor
    residuals: Tensor
    rank: Tensor
    singular_values: Tensor


class CGResult(NamedTuple):
    """The solution `x` from `cg`. Not converging is no error, so check `info`."""

    x: Tensor
    info: Tensor
    """As in SciPy, 0 if it has converged, and otherwise the number of iterations, or 1 for none."""


def lu(x: TensorLike, /) -> LUResult:
    """P @ L @ U, as in SciPy: a permutation, a unit lower triangle and an upper one."""
    return LUResult(*_linalg._lu(x))


def qr(x: TensorLike, /, *, mode: Literal["reduced", "complete"] = "reduced") -> QRResult:
    """Q @ R, where Q has orthonormal columns and R is upper triangular."""
    if mode not in ("reduced", "complete"):
        raise ValueError(f"qr: mode must be 'reduced' or 'complete', and not {mode!r}")
    return QRResult(*_linalg._qr(x, mode == "complete"))


def eigh(x: TensorLike, /) -> EighResult:
    """The eigenvalues of a Hermitian matrix in ascending order, and eigenvectors as columns."""
    return EighResult(*_linalg._eigh(x))


def svd(x: TensorLike, /, *, full_matrices: bool = True) -> SVDResult:
    """U @ diag(S) @ Vh, with S in descending order."""
    return SVDResult(*_linalg._svd(x, full_matrices))


def slogdet(x: TensorLike, /) -> SlogdetResult:
    """The sign of the determinant, and the logarithm of its absolute value."""
    return SlogdetResult(*_linalg._slogdet(x))


def lstsq(a: TensorLike, b: TensorLike, rcond: TensorLike | None = None) -> LstsqResult:
    """The least-squares solution of least norm, with the other results that NumPy gives."""
    return LstsqResult(*_linalg._lstsq(a, b, rcond))


def cg(
    A: TensorLike | Callable[[Tensor], Any],
    b: TensorLike,
    x0: TensorLike | None = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: TensorLike | Callable[[Tensor], Any] | Literal["jacobi"] | None = None,
) -> CGResult:
    """Solves A @ x = b for a positive definite A by conjugate gradients, as SciPy's does.

    A, and the preconditioner M, may each be a sparse or dense matrix or a function. The gradient by
    b, and by A's values or what it captures, takes one more solve.
    """
    if hasattr(A, "matvec") or hasattr(M, "matvec"):
        raise TypeError("cg: a LinearOperator works on NumPy's arrays. Pass a function of a tensor")
    x, converged, iterations = _linalg._cg(A, b, x0, rtol, atol, maxiter, M)
    return CGResult(x, ~converged * iterations.clip(1))

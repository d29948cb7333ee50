#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "bk/ops/sparse.hpp"

/// Solving with large positive definite matrices. Failures are reported as in bk/linalg.hpp.
namespace bk::linalg {

/// Multiplies a vector by some matrix. It may capture tensors, traced ones too.
using LinearOperator = std::function<Tensor(const Tensor&)>;

/// For `cg`.
struct CgOptions {
  Tensor x0 = {};  ///< The first guess, by default zero.
  /// It has converged when the norm of b - a x is at most `rtol` times that of `b`, or `atol`.
  double rtol = 1e-5;
  double atol = 0;                                  ///< The absolute tolerance.
  std::optional<std::int64_t> max_iterations = {};  ///< By default, 10 times the size of `b`.
  /// Multiplies by a positive definite approximation of the inverse of `a`.
  LinearOperator preconditioner = {};
};

/// What `cg` gives.
struct CgResult {
  Tensor x;           ///< The solution, or the last guess, shaped like `b`.
  Tensor converged;   ///< A bool. Not converging is no error, so check it.
  Tensor iterations;  ///< The number that it took.
};

/// Solves a x = b by conjugate gradients. An operator may take a tensor of any shape as its vector.
/// The gradient, by `b` and by what the operator captures, takes one more solve, and is NaN if that
/// does not converge.
BK_API CgResult cg(const LinearOperator& a, const Tensor& b, const CgOptions& options = {});
/// The same for a sparse matrix.
BK_API CgResult cg(const SparseMatrix& a, const Tensor& b, const CgOptions& options = {});

/// Divides by the diagonal of `a`.
BK_API LinearOperator jacobi_preconditioner(const SparseMatrix& a);

/// The Cholesky factorisation of a sparse matrix, which it reads as (a + a') / 2. The pattern must
/// be symmetric. Its ordering is found once, and serves all matrices made by `with_values`. The
/// work is done on the host, in double precision.
class BK_API SparseCholesky {
 public:
  /// Factorises `a`, which must be positive definite.
  explicit SparseCholesky(const SparseMatrix& a);

  /// The x with a x = b, for a vector or a matrix `b`.
  Tensor solve(const Tensor& b) const;
  /// The logarithm of the determinant of `a`.
  Tensor logdet() const;

 private:
  SparseMatrix matrix_;
  Tensor factor_;
};

}  // namespace bk::linalg

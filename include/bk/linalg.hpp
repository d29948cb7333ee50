#pragma once

#include <cstdint>
#include <optional>

#include "bk/ops/matmul.hpp"
#include "bk/ops/shape.hpp"
#include "bk/tensor.hpp"

/// Dense linear algebra, with the names of the array API standard, NumPy and SciPy. A matrix is the
/// last two axes of a tensor, and the axes before them are a batch, which broadcasts. A right side
/// `b` with one axis is a vector. A' is the conjugate transpose of A.
///
/// A matrix that is singular, or not positive definite, is a LinAlgError in an eager call. Within
/// `compile` or `vmap`, the results for that matrix are not finite. docs/linalg.md has
/// more.
namespace bk::linalg {

using bk::matmul;
using bk::matrix_transpose;
using bk::qualified::outer;
using bk::qualified::tensordot;
using bk::qualified::vecdot;

// Solving.

/// The x with a x = b, by LU factorisation with partial pivoting.
BK_API Tensor solve(const Tensor& a, const Tensor& b);
/// The inverse of a square matrix. To apply it, `solve` is quicker and more accurate.
BK_API Tensor inv(const Tensor& a);

/// For `solve_triangular`.
struct TriangularOptions {
  bool lower = false;          ///< Which triangle of `a` is read.
  bool adjoint = false;        ///< Whether to solve a' x = b instead.
  bool unit_diagonal = false;  ///< Whether to take ones in place of the diagonal.
};

/// The x with a x = b, where only one triangle of `a` is read: by default the upper.
BK_API Tensor solve_triangular(const Tensor& a, const Tensor& b,
                               const TriangularOptions& options = {});

/// For `cholesky` and `cholesky_solve`.
struct CholeskyOptions {
  bool upper = false;  ///< Whether the factor is U, with U' U = a, and not L, with L L' = a.
};

/// The triangular factor of a positive definite matrix. It reads `a` as (a + a') / 2.
BK_API Tensor cholesky(const Tensor& a, const CholeskyOptions& options = {});
/// The x with a x = b, given the `factor` of `a` that `cholesky` gives with the same options.
BK_API Tensor cholesky_solve(const Tensor& factor, const Tensor& b,
                             const CholeskyOptions& options = {});

/// Singular values of at most `rtol` times the greatest count as zero. By default it is the
/// dtype's epsilon times the longer side of the matrix, and a negative one stands for epsilon. It
/// broadcasts with the batch.
struct RankOptions {
  Tensor rtol = {};
};

/// What `lstsq` gives.
struct LstsqResult {
  Tensor solution;  ///< The x, with a column for each of `b`.
  /// The sum of squares of each column of b - a x. As in NumPy, it is empty unless `a` has more
  /// rows than columns, and also for one matrix of deficient rank in an eager call.
  Tensor residuals;
  Tensor rank;             ///< That of `a`, as `matrix_rank` counts it.
  Tensor singular_values;  ///< Those of `a`, in descending order.
};

/// The x of least norm among those that minimise the norm of b - a x. As in NumPy, it is found in
/// double precision, whose epsilon sets the rank.
BK_API LstsqResult lstsq(const Tensor& a, const Tensor& b, const RankOptions& options = {});
/// The Moore-Penrose pseudo-inverse.
BK_API Tensor pinv(const Tensor& a, const RankOptions& options = {});
/// The number of singular values that do not count as zero.
BK_API Tensor matrix_rank(const Tensor& a, const RankOptions& options = {});

// Factorising.

/// a = p l u, with a permutation matrix, ones on the diagonal of `l`, and as many columns in `l` as
/// the shorter side of `a`.
struct LuResult {
  Tensor p;
  Tensor l;
  Tensor u;
};

/// Factorises a matrix of any shape, with partial pivoting. A singular one is no error.
BK_API LuResult lu(const Tensor& a);

/// For `qr`.
struct QrOptions {
  bool complete = false;  ///< Whether `q` is square even for a tall matrix.
};

/// a = q r, where `q` has orthonormal columns and `r` is upper triangular.
struct QrResult {
  Tensor q;
  Tensor r;
};

/// Factorises a matrix of any shape. By default `q` has as many columns as the shorter side.
BK_API QrResult qr(const Tensor& a, const QrOptions& options = {});

/// What `eigh` gives.
struct EighResult {
  Tensor eigenvalues;   ///< Real, in ascending order.
  Tensor eigenvectors;  ///< One in each column. Their signs or phases depend on the backend.
};

/// The eigenvalues and eigenvectors of a Hermitian matrix. It reads `a` as (a + a') / 2.
BK_API EighResult eigh(const Tensor& a);
/// The eigenvalues of `eigh` alone, which is quicker.
BK_API Tensor eigvalsh(const Tensor& a);

/// For `svd`.
struct SvdOptions {
  bool full_matrices = true;  ///< Whether `u` and `vh` are both square.
};

/// a = u diag(s) vh, with `s` real and in descending order.
struct SvdResult {
  Tensor u;
  Tensor s;
  Tensor vh;
};

/// The singular value decomposition of a matrix of any shape.
BK_API SvdResult svd(const Tensor& a, const SvdOptions& options = {});
/// The singular values alone, in descending order.
BK_API Tensor svdvals(const Tensor& a);

// Functions of matrices.

/// The determinant of a square matrix. Where it could overflow, use `slogdet`.
BK_API Tensor det(const Tensor& a);

/// The determinant is sign * exp(logabsdet). A singular matrix gives 0 and -infinity.
struct SlogdetResult {
  Tensor sign;
  Tensor logabsdet;
};

/// The determinant's sign and logarithm, which do not overflow.
BK_API SlogdetResult slogdet(const Tensor& a);

/// The matrix exponential.
BK_API Tensor expm(const Tensor& a);
/// A negative power is that of the inverse.
BK_API Tensor matrix_power(const Tensor& a, std::int64_t power);

/// A view of the elements for which column - row is `offset`.
BK_API Tensor diagonal(const Tensor& a, std::int64_t offset = 0);

/// For `trace`.
struct TraceOptions {
  std::int64_t offset = 0;          ///< As for `diagonal`.
  std::optional<DType> dtype = {};  ///< As for `sum`.
};

/// The sum of a diagonal of each matrix.
BK_API Tensor trace(const Tensor& a, const TraceOptions& options = {});

/// The cross product along an axis of size 3. The other axes broadcast.
BK_API Tensor cross(const Tensor& a, const Tensor& b, int axis = -1);

// Norms.

/// For `vector_norm`.
struct VectorNormOptions {
  double ord = 2;         ///< Any power, or an infinity. 0 counts the elements that are not zero.
  bool keepdims = false;  ///< Keeps the reduced axes, with size 1.
};

/// sum(abs(x)^ord)^(1 / ord) over `axes`, by default all of them. It is real.
BK_API Tensor vector_norm(const Tensor& x, const Axes& axes = Axes(),
                          const VectorNormOptions& options = {});

/// With NumPy's `ord` for each.
enum class MatrixNorm : std::uint8_t {
  frobenius,           ///< "fro"
  nuclear,             ///< "nuc": the sum of the singular values.
  max_singular_value,  ///< 2
  min_singular_value,  ///< -2
  max_column_sum,      ///< 1
  min_column_sum,      ///< -1
  max_row_sum,         ///< inf
  min_row_sum,         ///< -inf
};

/// For `matrix_norm`.
struct MatrixNormOptions {
  MatrixNorm ord = MatrixNorm::frobenius;  ///< Which norm.
  bool keepdims = false;                   ///< Keeps the last two axes, with size 1.
};

/// A real number for each matrix, by default the root of the sum of its squares.
BK_API Tensor matrix_norm(const Tensor& a, const MatrixNormOptions& options = {});

}  // namespace bk::linalg

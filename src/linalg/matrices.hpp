#pragma once

#include <functional>
#include <string_view>

#include "bk/linalg.hpp"
#include "bk/ops/creation.hpp"
#include "bk/ops/elementwise.hpp"
#include "bk/ops/rearrange.hpp"
#include "bk/ops/reduce.hpp"
#include "ops/multi_result_rules.hpp"
#include "ops/operands.hpp"
#include "src/core/call.hpp"
#include "src/core/fail.hpp"

/// What the functions of linear algebra share: checks, batches, and their rules for the transforms.
/// In comments, A' is the conjugate transpose, and gA the gradient by A.
namespace bk::detail {

void require_matrix(std::string_view op, const Tensor& a);
void require_square(std::string_view op, const Tensor& a);

/// The dtype of a result, in which integers give float64 as in NumPy. It is computed in `widened`.
constexpr DType linalg_dtype(DType dtype) { return is_inexact(dtype) ? dtype : float64; }
inline Tensor in_working_dtype(const Tensor& a) {
  return astype(a, widened(linalg_dtype(a.dtype())));
}
/// A result in the precision of the operand `like`. It stays real or complex.
Tensor in_precision_of(const Tensor& like, const Tensor& result);

inline Tensor adjoint(const Tensor& a) { return matrix_transpose(conj(a)); }
inline Tensor hermitian_part(const Tensor& a) { return 0.5 * a + 0.5 * adjoint(a); }
inline Tensor identity_like(const Tensor& a, std::int64_t n) {
  return eye(n, a.dtype(), a.device());
}
/// The diagonal matrices with these vectors on their diagonals.
Tensor diagonal_matrices(const Tensor& vectors);
inline Tensor columns_of(const Tensor& a, const Slice& range) { return slice_axis(a, -1, range); }
inline Tensor rows_of(const Tensor& a, const Slice& range) { return slice_axis(a, -2, range); }

/// The shape of `a` with `sizes` in place of its last two axes.
Shape with_batch_of(const Tensor& a, const Shape& sizes);
inline std::int64_t matrix_count(const Tensor& a) { return element_count(with_batch_of(a, {})); }

/// Runs or records the work, on row-major copies of the operands where those are needed.
Tensors submit_on_matrices(std::string_view op, const CallDescription& work, Inputs operands,
                           const std::vector<ResultType>& results);

/// A primitive op whose operands are batches of matrices that broadcast, or absent. Under `vmap` it
/// has one more batch axis.
struct MatrixRules {
  std::function<Tensors(Inputs x)> run;
  /// The operands' gradients, given the results `y` and their gradients `g`, absent for zero.
  std::function<Tensors(Inputs x, Inputs y, const Tensors& g, const Marks& wanted)> vjp;
  /// Whether the last operand is a right side, and the first result its solution. A batch of them
  /// that shares one matrix then becomes the columns of one right side.
  bool solves = false;
};

Tensors apply_to_matrices(std::string_view op, Tensors operands, const MatrixRules& rules);

/// Checks `b` against the rows of `a`, and calls `solver` with both as matrices of one working
/// dtype. It gives that result in the shape and dtype that the caller expects.
Tensor with_right_side(std::string_view op, const Tensor& a, const Tensor& b,
                       const std::function<Tensor(const Tensor& a, const Tensor& b)>& solver);

/// Whether `x` has values that can be read now, outside any trace.
bool is_eager(const Tensor& x);

/// In an eager call, throws a LinAlgError that names the first matrix of `a` that has `failed`. Its
/// `problem` is such as "is singular".
void raise_if(std::string_view op, const Tensor& failed, const Tensor& a, std::string_view problem);

/// Whether each matrix has a zero on its diagonal.
inline Tensor has_zero_pivot(const Tensor& a) { return any(diagonal(a) == 0, -1); }

/// `solve_triangular` on matrices of a working dtype, with no checks.
Tensor substitute(const Tensor& a, const Tensor& b, const linalg::TriangularOptions& options);

/// The x with x u' = b, for an upper triangular u.
inline Tensor over_adjoint(const Tensor& b, const Tensor& u) {
  return adjoint(substitute(u, adjoint(b), {}));
}

}  // namespace bk::detail

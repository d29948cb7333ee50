#include <cmath>

#include "ops/elementwise.hpp"
#include "src/linalg/matrices.hpp"

namespace bk {

using namespace detail;

namespace {

/// As in NumPy, the greatest of no magnitudes is 0, and the least is an error.
Tensor greatest_magnitude(const Tensor& sizes, const Axes& axes, bool keepdims) {
  return sizes.size() == 0 ? sum(sizes, axes, {keepdims}) : max(sizes, axes, {keepdims});
}

Tensor norm_of_vectors(const Tensor& x, const Axes& axes, double ord, bool keepdims) {
  if (ord == 2) return sqrt_with_finite_gradient(sum(abs_squared(x), axes, {keepdims}));
  if (ord == 0) return astype(sum(x != 0, axes, {keepdims}), real_dtype(x.dtype()));
  if (ord == 1) return sum(abs(x), axes, {keepdims});
  if (ord == HUGE_VAL) return greatest_magnitude(abs(x), axes, keepdims);
  if (ord == -HUGE_VAL) return min(abs(x), axes, {keepdims});
  const Tensor total = sum(pow(abs(x), ord), axes, {keepdims});
  if (ord < 1) return pow(total, 1 / ord);
  // At the origin the gradient is 0, as that of `abs` is.
  return where(total == 0, 0, pow(where(total == 0, 1, total), 1 / ord));
}

Tensor norm_of_matrices(const Tensor& a, linalg::MatrixNorm ord) {
  using enum linalg::MatrixNorm;
  switch (ord) {
    case frobenius: return norm_of_vectors(a, {-2, -1}, 2, false);
    case nuclear: return sum(linalg::svdvals(a), -1);
    case max_singular_value: return greatest_magnitude(linalg::svdvals(a), -1, false);
    case min_singular_value: return min(linalg::svdvals(a), -1);
    case max_column_sum: return greatest_magnitude(sum(abs(a), -2), -1, false);
    case min_column_sum: return min(sum(abs(a), -2), -1);
    case max_row_sum: return greatest_magnitude(sum(abs(a), -1), -1, false);
    default: return min(sum(abs(a), -1), -1);
  }
}

}  // namespace

Tensor linalg::vector_norm(const Tensor& x, const Axes& axes, const VectorNormOptions& options) {
  return in_precision_of(
      x, norm_of_vectors(in_working_dtype(x), normalize_axes("vector_norm", axes, x.ndim()),
                         options.ord, options.keepdims));
}

Tensor linalg::matrix_norm(const Tensor& a, const MatrixNormOptions& options) {
  require_matrix("matrix_norm", a);
  const Tensor norm = in_precision_of(a, norm_of_matrices(in_working_dtype(a), options.ord));
  return options.keepdims ? reshape(norm, with_batch_of(a, {1, 1})) : norm;
}

}  // namespace bk

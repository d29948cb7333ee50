// The triangles and diagonals of matrices.

#include <algorithm>

#include "bk/ops/creation.hpp"
#include "bk/ops/elementwise.hpp"
#include "bk/ops/rearrange.hpp"
#include "bk/ops/shape.hpp"
#include "src/core/fail.hpp"

namespace bk {

using namespace detail;

namespace {

/// column - row, for each element of one of the matrices of `x`.
Tensor diagonal_numbers(std::string_view op, const Tensor& x) {
  if (x.ndim() < 2) fail<ValueError>("{}: a matrix is needed, and not {}", op, describe(x));
  return arange(x.shape(-1), int64, x.device()) -
         expand_dims(arange(x.shape(-2), int64, x.device()), 1);
}

}  // namespace

// `false` is the zero that promotes no dtype, not even bool.

Tensor qualified::tril(const Tensor& x, const Tensor& k) {
  return where(diagonal_numbers("tril", x) <= k, x, false);
}

Tensor qualified::triu(const Tensor& x, const Tensor& k) {
  return where(diagonal_numbers("triu", x) >= k, x, false);
}

Tensor qualified::diag(const Tensor& x, std::int64_t k) {
  const std::int64_t distance = std::abs(std::max(k, -INT64_MAX));
  if (x.ndim() == 2) return diagonal(slice_axis(x, k < 0 ? 0 : 1, {distance}));
  if (x.ndim() != 1)
    fail<ValueError>("diag: a vector or a matrix is needed, and not {}", describe(x));
  const Tensor row = pad(x, {k < 0 ? Padding{0, distance} : Padding{distance, 0}});
  return where(eye(row.size(), row.size(), k, bool_, x.device()), row, false);
}

}  // namespace bk

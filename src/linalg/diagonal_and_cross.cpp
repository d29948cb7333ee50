#include "src/linalg/matrices.hpp"

namespace bk {

using namespace detail;

Tensor linalg::diagonal(const Tensor& a, std::int64_t offset) {
  require_matrix("diagonal", a);
  return bk::diagonal(offset >= 0 ? columns_of(a, {offset})
                                  : rows_of(a, {-std::max(offset, -a.shape(-2))}));
}

Tensor linalg::trace(const Tensor& a, const TraceOptions& options) {
  require_matrix("trace", a);
  return sum(linalg::diagonal(a, options.offset), -1, {.dtype = options.dtype});
}

Tensor linalg::cross(const Tensor& a, const Tensor& b, int axis) {
  const Tensor u = moveaxis(a, normalize_axis("cross", axis, a.ndim()), -1);
  const Tensor v = moveaxis(b, normalize_axis("cross", axis, b.ndim()), -1);
  if (u.shape(-1) != 3 || v.shape(-1) != 3)
    fail<ValueError>("cross: axis {} must have size 3 in {} and {}", axis, describe(a),
                     describe(b));
  return moveaxis(roll(u, -1, -1) * roll(v, 1, -1) - roll(u, 1, -1) * roll(v, -1, -1), -1, axis);
}

}  // namespace bk

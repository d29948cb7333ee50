#include "bk/ops/elementwise.hpp"
#include "bk/ops/rearrange.hpp"
#include "bk/ops/scan.hpp"
#include "bk/ops/shape.hpp"
#include "ops/operands.hpp"
#include "src/core/fail.hpp"

namespace bk {

using namespace detail;

namespace {

Tensor with_ends(const Tensor& x, int axis, const DiffOptions& options) {
  std::vector<Tensor> parts;
  for (const Tensor& part : {options.prepend, x, options.append}) {
    if (!part.has_value()) continue;
    Shape others = part.shape();
    if (others.size() == x.ndim()) others[axis] = x.shape(axis);
    if (others != x.shape())
      fail<ValueError>("diff: {} cannot be joined to {} along axis {}", describe(part), describe(x),
                       axis);
    parts.push_back(part);
  }
  // As after `concat`, a tensor that was computed from scalars alone no longer yields in promotion.
  return parts.size() == 1 ? astype(x, x.dtype()) : concat(parts, axis);
}

}  // namespace

Tensor qualified::diff(const Tensor& x, int axis, const DiffOptions& options) {
  if (options.n < 0) fail<ValueError>("diff: n is {}, and must not be negative", options.n);
  const int along = normalize_axis("diff", axis, x.ndim());
  Tensor y = with_ends(x, along, options);
  if (options.n > 0 && y.dtype() == bool_)
    fail<TypeError>("diff: not defined for bool; use a logical op: {}", describe(y));
  for (std::int64_t i = 0; i < options.n && y.shape(along) > 0; ++i)
    y = slice_axis(y, along, {.start = 1}) - slice_axis(y, along, {.stop = -1});
  return y;
}

}  // namespace bk

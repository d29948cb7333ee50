#pragma once

#include "bk/ops/rearrange.hpp"
#include "bk/ops/shape.hpp"

namespace bk::detail {

/// `x` moved `count` places up `axis`, or down if that is negative, with `fill` in the gap. `count`
/// is at most the axis's size, and not 0.
inline Tensor shifted(const Tensor& x, std::int64_t count, int axis, const Tensor& fill) {
  std::vector<Padding> widths(static_cast<std::size_t>(x.ndim()));
  widths[axis] = count > 0 ? Padding{count, 0} : Padding{0, -count};
  return pad(slice_axis(x, axis, count > 0 ? Slice{.stop = -count} : Slice{.start = -count}),
             widths, fill);
}

}  // namespace bk::detail

#pragma once

#include <cstdint>
#include <vector>

#include "bk/ops/rearrange.hpp"
#include "bk/tensor.hpp"

namespace bk {

/// Each list has an entry for each spatial axis, or is empty for the default.
struct CorrelateOptions {
  std::vector<Padding> padding = {};   ///< By default none.
  Boundary boundary = Boundary::zero;  ///< What the padding holds.
  Shape strides = {};                  ///< The distance between results, by default 1.
  Shape dilation = {};                 ///< The distance between the kernel's taps, by default 1.
  /// The channels fall into this many consecutive sets, each correlated on its own.
  std::int64_t groups = 1;
};

/// The cross-correlation of x [N, spatial..., Ci] with w [kernel..., Ci / groups, Co], over one to
/// three spatial axes. It gives [N, spatial..., Co]. The kernel is neither flipped nor conjugated.
/// It may be larger than `x`, but not than `x` with its padding.
BK_API Tensor correlate(const Tensor& x, const Tensor& w, const CorrelateOptions& options = {});

}  // namespace bk

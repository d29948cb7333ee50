#pragma once

#include <vector>

#include "bk/ops/rearrange.hpp"
#include "bk/tensor.hpp"

/// Pooling reduces each window of x [N, spatial..., C] to one element, in each channel apart. The
/// channels are last, as for `correlate`. `window` has the window's size on each spatial axis.
namespace bk {

/// Each list has an entry for each spatial axis, or is empty for the default.
struct PoolOptions {
  std::vector<Padding> padding = {};  ///< By default none.
  Shape strides = {};   ///< By default the window's sizes, so that windows lie side by side.
  Shape dilation = {};  ///< The distance between a window's elements, by default 1.
  /// Keeps a last window that runs past the padding, if it starts before the end of `x`.
  bool ceil_mode = false;
  /// Whether `average_pool` counts the padding as zeros. By default it averages elements of `x`
  /// alone.
  bool count_padding = false;
};

namespace qualified {

/// NaN propagates. The padding is the dtype's lowest value, which for floats is minus infinity.
BK_API Tensor max_pool(const Tensor& x, const Shape& window, const PoolOptions& options = {});

/// Integers give float64, as in `mean`. A window in which nothing counts gives NaN.
BK_API Tensor average_pool(const Tensor& x, const Shape& window, const PoolOptions& options = {});

}  // namespace qualified

}  // namespace bk

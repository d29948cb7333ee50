#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "bk/ops/pool.hpp"

namespace bk::detail {

/// Where the windows of a pooling op lie. Its methods take tensors with the spatial sizes of the
/// `x` [N, spatial..., C] that it is made for.
class PoolWindows {
 public:
  /// Checks the window and the options. Errors carry the name `op`.
  PoolWindows(std::string_view op, const Tensor& x, const Shape& window,
              const PoolOptions& options);

  Tensor sums(const Tensor& x) const { return reduce(x, false); }
  Tensor maxima(const Tensor& x) const { return reduce(x, true); }

  /// How many elements each window has: of the input, or of that with the padding that was asked
  /// for. It broadcasts against `sums`.
  Tensor counts(bool with_padding) const;

  /// The elements of each window, as [N, windows..., C, elements], with `fill` for the padding.
  Tensor elements(const Tensor& x, const Tensor& fill) const;

 private:
  /// How the window slides along one spatial axis.
  struct Axis {
    /// The span of the input that one window covers.
    std::int64_t reach() const { return (window - 1) * dilation + 1; }

    std::int64_t size;  ///< The input's.
    std::int64_t window;
    std::int64_t stride;
    std::int64_t dilation;
    Padding padding;
    std::int64_t steps = 0;  ///< The number of windows.
  };

  int rank() const { return static_cast<int>(axes_.size()); }
  Tensor reduce(const Tensor& x, bool greatest) const;
  /// [windows, elements] positions in the padded input.
  Tensor positions_along(int axis) const;

  Device& device_;
  std::vector<Axis> axes_;
  /// The padding that the windows cover, for each axis of `x`.
  std::vector<Padding> widths_;
};

}  // namespace bk::detail

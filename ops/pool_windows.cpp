#include "ops/pool_windows.hpp"

#include <algorithm>

#include "bk/ops/creation.hpp"
#include "bk/ops/elementwise.hpp"
#include "bk/ops/index.hpp"
#include "bk/ops/reduce.hpp"
#include "bk/ops/shape.hpp"
#include "ops/dtype_limits.hpp"
#include "src/core/fail.hpp"

namespace bk::detail {

PoolWindows::PoolWindows(std::string_view op, const Tensor& x, const Shape& window,
                         const PoolOptions& options)
    : device_(x.device()), widths_(x.ndim()) {
  const auto require = [&](bool holds, std::string_view problem) {
    if (!holds)
      fail<ValueError>("{}: {}: {} with the window {}", op, problem, describe(x),
                       to_string(window));
  };
  require(x.ndim() == window.size() + 2,
          "the input must be [N, spatial..., C], and the window have a size for each spatial axis");
  for (const int given : {static_cast<int>(options.padding.size()), options.strides.size(),
                          options.dilation.size()}) {
    require(given == 0 || given == window.size(),
            "padding, strides and dilation need an entry for each spatial axis");
  }
  // Sums and products of two such numbers cannot overflow.
  constexpr std::int64_t limit = std::int64_t{1} << 31;
  for (int at = 0; at < window.size(); ++at) {
    Axis axis{.size = x.shape(at + 1),
              .window = window[at],
              .stride = options.strides.empty() ? window[at] : options.strides[at],
              .dilation = options.dilation.empty() ? 1 : options.dilation[at],
              .padding = options.padding.empty() ? Padding{} : options.padding[at]};
    const auto [before, after] = axis.padding;
    for (const std::int64_t given : {axis.window, axis.stride, axis.dilation})
      require(given >= 1 && given <= limit,
              "the window's sizes, strides and dilation must be from 1 to 2^31");
    for (const std::int64_t given : {before, after})
      require(given >= 0 && given <= limit, "a padding must be from 0 to 2^31");

    const std::int64_t padded = axis.size + before + after;
    const std::int64_t room = padded - axis.reach() + (options.ceil_mode ? axis.stride - 1 : 0);
    if (room < 0) {
      fail<ValueError>(
          "{}: on spatial axis {}, the window spans {} elements, and the input has {} with its "
          "padding",
          op, at, axis.reach(), padded);
    }
    axis.steps = room / axis.stride + 1;
    // Rounding up adds no window that starts beyond the input.
    if (options.ceil_mode && axis.steps > 1 && (axis.steps - 1) * axis.stride >= axis.size + before)
      --axis.steps;
    const std::int64_t end = (axis.steps - 1) * axis.stride + axis.reach();
    widths_[at + 1] = {before, std::max<std::int64_t>(end - axis.size - before, 0)};
    axes_.push_back(axis);
  }
}

// A window is a box, so it can be reduced along one axis after another.
Tensor PoolWindows::reduce(const Tensor& x, bool greatest) const {
  // A few shifted views fuse into one loop with no inner one.
  constexpr std::int64_t max_views = 8;
  Tensor y = pad(x, widths_, greatest ? extreme_of(x.dtype(), false) : Tensor(0));
  for (int at = 0; at < rank(); ++at) {
    const Axis& axis = axes_[at];
    if (axis.window > max_views) {
      const Tensor members = take(y, positions_along(at), at + 1);
      y = greatest ? max(members, at + 2) : sum(members, at + 2);
      continue;
    }
    Tensor combined;
    for (std::int64_t start = 0; start < axis.reach(); start += axis.dilation) {
      const Tensor view =
          slice_axis(y, at + 1, {start, start + (axis.steps - 1) * axis.stride + 1, axis.stride});
      combined = start == 0 ? view : greatest ? maximum(combined, view) : combined + view;
    }
    y = combined;
  }
  return y;
}

Tensor PoolWindows::counts(bool with_padding) const {
  Tensor product = 1;
  for (int at = 0; at < rank(); ++at) {
    const auto [before, after] = axes_[at].padding;
    const std::int64_t end = before + axes_[at].size;
    const Tensor places = positions_along(at);
    const Tensor counted =
        with_padding ? places < end + after : (places >= before) & (places < end);
    // An axis of size 1 for each later spatial axis, and for the channels.
    Shape shape = Shape::filled(rank() + 1 - at, 1);
    shape[0] = axes_[at].steps;
    product = product * reshape(sum(counted, 1), shape);
  }
  return product;
}

Tensor PoolWindows::elements(const Tensor& x, const Tensor& fill) const {
  Tensor y = pad(x, widths_, fill);
  Shape shape = x.shape();
  shape.push_back(1);
  for (int at = 0; at < rank(); ++at) {
    y = moveaxis(take(y, positions_along(at), at + 1), at + 2, -1);
    shape[at + 1] = axes_[at].steps;
    shape[x.ndim()] *= axes_[at].window;
  }
  return reshape(y, shape);
}

Tensor PoolWindows::positions_along(int axis) const {
  const Axis& along = axes_[axis];
  return expand_dims(arange(along.steps, int64, device_) * along.stride, 1) +
         arange(along.window, int64, device_) * along.dilation;
}

}  // namespace bk::detail

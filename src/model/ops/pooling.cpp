// Pooling. The work is done with the channels last, as convolution leaves them.

#include "bk/ops/pool.hpp"
#include "ops/dtype_limits.hpp"
#include "ops/pool_windows.hpp"
#include "src/model/ops/window.hpp"

namespace bk::detail::onnx {
namespace {

/// A node's operand and attributes, as the library's pooling takes them.
struct Pooling {
  explicit Pooling(const Call& call)
      : options{.ceil_mode = call.flag("ceil_mode"),
                .count_padding = call.flag("count_include_pad")} {
    for (const Window& axis : windows_of(call, call.integers("kernel_shape"))) {
      const int at = window.size() + 2;
      const int64_t padded = call[0].shape(at) + axis.padding.before + axis.padding.after;
      // The library would name the axis and the shape with the channels last.
      require(padded + (options.ceil_mode ? axis.stride - 1 : 0) >= axis.reach(),
              "the kernel is larger than axis {} of {} with its padding", at, describe(call[0]));
      window.push_back(axis.kernel);
      options.padding.push_back(axis.padding);
      options.strides.push_back(axis.stride);
      options.dilation.push_back(axis.dilation);
    }
    x = moveaxis(call[0], 1, -1);
  }

  Tensor x;
  Shape window;
  PoolOptions options;
};

Tensors pool_maxima(const Call& call) {
  const auto [x, window, options] = Pooling(call);
  Tensors results{moveaxis(max_pool(x, window, options), -1, 1)};
  if (!call.wants(1)) return results;
  std::vector<int> order = axes_from(0, x.ndim());
  if (call.flag("storage_order")) std::reverse(order.begin() + 2, order.end());
  const Tensor numbers =
      permute_dims(reshape(positions(x.size(), call), permute_dims(call[0], order).shape()), order);
  const PoolWindows windows("max_pool", x, window, options);
  const Tensor places = windows.elements(moveaxis(numbers, 1, -1), -1),
               values = windows.elements(x, extreme_of(x.dtype(), false));
  // The padding may equal the greatest element, and must not win.
  const Tensor wins =
      (places >= 0) & ((values == max(values, -1, {.keepdims = true})) | (values != values));
  results.push_back(
      moveaxis(squeeze(take_along_axis(places, argmax(wins, -1, {.keepdims = true})), -1), -1, 1));
  return results;
}

Tensor pool_averages(const Call& call) {
  const auto [x, window, options] = Pooling(call);
  return moveaxis(average_pool(x, window, options), -1, 1);
}

/// It is a float in opset 1.
double order_of_norm(const Call& call) {
  return call.opset() < 2 ? call.real("p", 2) : static_cast<double>(call.integer("p", 2));
}

Tensor lp_pool(const Call& call) {
  const double p = order_of_norm(call);
  const auto [x, window, options] = Pooling(call);
  const PoolWindows windows("lp_pool", x, window, options);
  return moveaxis(pow(windows.sums(pow(abs(x), p)), 1 / p), -1, 1);
}

/// `reduce` takes the input with its channels last, and the spatial axes.
template <Tensor (*reduce)(const Tensor&, const Axes&, const ReduceOptions&)>
Tensor global_pool(const Call& call) {
  require_rank(call[0], 2);
  return moveaxis(
      reduce(moveaxis(call[0], 1, -1), axes_from(1, call[0].ndim() - 1), {.keepdims = true}), -1,
      1);
}

Tensor global_lp_pool(const Call& call) {
  const double p = order_of_norm(call);
  return pow(sum(pow(abs(call[0]), p), axes_from(2, call[0].ndim()), {.keepdims = true}), 1 / p);
}

}  // namespace

Operators pooling_operators() {
  return {
      {"MaxPool", pool_maxima,
       "auto_pad ceil_mode dilations kernel_shape pads storage_order strides"},
      {"AveragePool", pool_averages,
       "auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides", widening},
      {"LpPool", lp_pool, "auto_pad ceil_mode dilations kernel_shape p pads strides", widening},
      {"GlobalAveragePool", global_pool<mean>},
      {"GlobalMaxPool", global_pool<max>},
      {"GlobalLpPool", global_lp_pool, "p", widening},
  };
}

}  // namespace bk::detail::onnx

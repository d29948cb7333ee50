// Pooling. The work is done with the channels last, as convolution leaves them.

#include "src/model/ops/window.hpp"

namespace bk::detail::onnx {
namespace {

class Pool {
 public:
  explicit Pool(const Call& call)
      : call_(call),
        windows_(windows_of(call, call.integers("kernel_shape"))),
        widths_(call[0].ndim()) {
    for (int axis = 0; axis < rank(); ++axis) {
      const Window& window = windows_[axis];
      const int64_t size = call[0].shape(axis + 2), before = window.padding.before;
      const int64_t room = size + before + window.padding.after - window.reach();
      const int64_t steps = room + (call.flag("ceil_mode") ? window.stride - 1 : 0);
      require(steps >= 0, "the kernel is larger than axis {} of {} with its padding", axis + 2,
              describe(call[0]));
      int64_t count = steps / window.stride + 1;
      // Rounding up adds no window that starts beyond the input.
      if (call.flag("ceil_mode") && count > 1 && (count - 1) * window.stride >= size + before)
        --count;
      counts_.push_back(count);
      widths_[axis + 1] = {
          before,
          std::max<int64_t>((count - 1) * window.stride + window.reach() - size - before, 0)};
    }
  }

  int rank() const { return static_cast<int>(windows_.size()); }

  /// The sum or the greatest of each window of `x`, which has its channels last.
  Tensor reduce(const Tensor& x, bool greatest) const {
    // A few shifted views fuse into one loop with no inner one.
    constexpr int64_t most_views = 8;
    Tensor y = pad(x, widths_, greatest ? extreme_of(x.dtype(), false) : Tensor(0));
    for (int axis = 0; axis < rank(); ++axis) {
      const Window& window = windows_[axis];
      if (window.kernel > most_views) {
        const Tensor members = take(y, members_along(axis), axis + 1);
        y = greatest ? max(members, axis + 2) : sum(members, axis + 2);
        continue;
      }
      Tensor total;
      for (int64_t start = 0; start < window.reach(); start += window.dilation) {
        const Tensor view = slice_axis(
            y, axis + 1, {start, start + (counts_[axis] - 1) * window.stride + 1, window.stride});
        total = start == 0 ? view : greatest ? maximum(total, view) : total + view;
      }
      y = total;
    }
    return y;
  }

  /// How many elements each window has: of the input, or of that with the padding that was asked
  /// for.
  Tensor populations(bool with_padding) const {
    Tensor product = 1;
    for (int axis = 0; axis < rank(); ++axis) {
      const auto [before, after] = windows_[axis].padding;
      const int64_t end = before + call_[0].shape(axis + 2);
      const Tensor members = members_along(axis);
      const Tensor counted =
          with_padding ? members < end + after : (members >= before) & (members < end);
      product = product * along(sum(counted, 1), axis + 1, rank() + 2);
    }
    return product;
  }

  /// [N, windows..., C, members], with `fill` for the padding.
  Tensor members(const Tensor& x, const Tensor& fill) const {
    Tensor y = pad(x, widths_, fill);
    for (int axis = 0; axis < rank(); ++axis)
      y = moveaxis(take(y, members_along(axis), axis + 1), axis + 2, -1);
    return reshape(y, joined(sizes_of(y, 0, x.ndim()), {volume(y, x.ndim(), y.ndim())}));
  }

 private:
  /// [windows, kernel] positions in the padded input.
  Tensor members_along(int axis) const {
    return expand_dims(positions(counts_[axis], call_) * windows_[axis].stride, 1) +
           positions(windows_[axis].kernel, call_) * windows_[axis].dilation;
  }

  const Call& call_;
  std::vector<Window> windows_;
  std::vector<Padding> widths_;
  Integers counts_;
};

Tensors max_pool(const Call& call) {
  const Pool pool(call);
  const Tensor x = moveaxis(call[0], 1, -1);
  Tensors results{moveaxis(pool.reduce(x, true), -1, 1)};
  if (!call.wants(1)) return results;
  std::vector<int> order = axes_from(0, x.ndim());
  if (call.flag("storage_order")) std::reverse(order.begin() + 2, order.end());
  const Tensor numbers =
      permute_dims(reshape(positions(x.size(), call), permute_dims(call[0], order).shape()), order);
  const Tensor places = pool.members(moveaxis(numbers, 1, -1), -1),
               values = pool.members(x, extreme_of(x.dtype(), false));
  // The padding may equal the greatest element, and must not win.
  const Tensor wins =
      (places >= 0) & ((values == max(values, -1, {.keepdims = true})) | (values != values));
  results.push_back(
      moveaxis(squeeze(take_along_axis(places, argmax(wins, -1, {.keepdims = true})), -1), -1, 1));
  return results;
}

Tensor average_pool(const Call& call) {
  const Pool pool(call);
  const Tensor totals = pool.reduce(moveaxis(call[0], 1, -1), false);
  return moveaxis(totals / astype(pool.populations(call.flag("count_include_pad")), totals.dtype()),
                  -1, 1);
}

Tensor lp_pool(const Call& call) {
  const auto p = static_cast<double>(call.integer("p", 2));
  return moveaxis(pow(Pool(call).reduce(pow(abs(moveaxis(call[0], 1, -1)), p), false), 1 / p), -1,
                  1);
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
  const auto p = static_cast<double>(call.integer("p", 2));
  return pow(sum(pow(abs(call[0]), p), axes_from(2, call[0].ndim()), {.keepdims = true}), 1 / p);
}

}  // namespace

Operators pooling_operators() {
  return {
      {"MaxPool", max_pool, "auto_pad ceil_mode dilations kernel_shape pads storage_order strides"},
      {"AveragePool", average_pool,
       "auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides", widening},
      {"LpPool", lp_pool, "auto_pad ceil_mode dilations kernel_shape p pads strides", widening},
      {"GlobalAveragePool", global_pool<mean>},
      {"GlobalMaxPool", global_pool<max>},
      {"GlobalLpPool", global_lp_pool, "p", widening},
  };
}

}  // namespace bk::detail::onnx

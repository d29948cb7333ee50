// Reductions, running ones, and the greatest elements.

#include "bk/ops/scan.hpp"
#include "bk/ops/sort.hpp"
#include "ops/dtype_limits.hpp"
#include "src/model/ops/common.hpp"

namespace bk::detail::onnx {
namespace {

using Reduce = Tensor (*)(const Tensor&, const Axes&);

/// `reduce` drops the axes.
template <Reduce reduce>
Operator reduction(std::string_view name) {
  const auto body = [](const Call& call) {
    const Tensor& x = call[0];
    std::vector<int> axes = axes_within(call.integers("axes", 1), x.ndim());
    if (axes.empty() && !call.flag("noop_with_empty_axes")) axes = axes_from(0, x.ndim());
    Shape kept = x.shape();
    for (const int axis : axes) kept[axis] = 1;
    const Tensor result = astype(reduce(x, axes), x.dtype());
    return call.flag("keepdims", true) ? reshape(result, kept) : result;
  };
  return {name, body, "axes keepdims noop_with_empty_axes", widening, operands<1>};
}

/// Over no elements, it is the value that no element would change.
template <bool highest>
Tensor extreme(const Tensor& x, const Axes& axes) {
  if (x.size() == 0)
    return full(sum(x, axes).shape(), extreme_of(x.dtype(), !highest), x.dtype(), x.device());
  return highest ? max(x, axes) : min(x, axes);
}

Tensor total(const Tensor& x, const Axes& axes) { return sum(x, axes); }
Tensor product(const Tensor& x, const Axes& axes) { return prod(x, axes); }
Tensor average(const Tensor& x, const Axes& axes) { return mean(x, axes); }
Tensor total_size(const Tensor& x, const Axes& axes) { return sum(abs(x), axes); }
Tensor total_square(const Tensor& x, const Axes& axes) { return sum(square(x), axes); }
Tensor length(const Tensor& x, const Axes& axes) {
  return sqrt(total_square(is_integer(x.dtype()) ? astype(x, float64) : x, axes));
}
Tensor log_total(const Tensor& x, const Axes& axes) { return log(sum(x, axes)); }
Tensor soft_extreme(const Tensor& x, const Axes& axes) {
  return x.size() == 0 ? log_total(x, axes) : logsumexp(x, axes);
}

template <Tensor (*position_of)(const Tensor&, const Axes&, const ReduceOptions&)>
Tensor extreme_position(const Call& call) {
  const int axis = call.axis(0);
  const ReduceOptions options{.keepdims = call.flag("keepdims", true)};
  if (!call.flag("select_last_index")) return position_of(call[0], axis, options);
  return call[0].shape(axis) - 1 - position_of(flip(call[0], axis), axis, options);
}

/// `neutral` is the result over no elements.
template <Tensor (*accumulate)(const Tensor&, int), int neutral>
Tensor running(const Call& call) {
  const Tensor& x = call[0];
  const int axis = axis_within(call[1].item<int64_t>(), x.ndim());
  const auto directed = [&](const Tensor& y) { return call.flag("reverse") ? flip(y, axis) : y; };
  std::vector<Padding> widths(x.ndim());
  widths[axis].before = call.flag("exclusive") ? 1 : 0;
  const Tensor terms = slice_axis(pad(directed(x), widths, astype(neutral, x.dtype())), axis,
                                  {.stop = x.shape(axis)});
  return directed(astype(accumulate(terms, axis), x.dtype()));
}

/// Each step doubles the run of elements that a result covers. No one shift would keep the
/// exponentials of all the runs in range.
Tensor running_soft_extreme(const Call& call) {
  const int axis = call.axis(0);
  Tensor y = call[0];
  for (int64_t run = 1; run < y.shape(axis); run *= 2)
    y = concat({slice_axis(y, axis, {.stop = run}), logaddexp(slice_axis(y, axis, {.stop = -run}),
                                                              slice_axis(y, axis, {.start = run}))},
               axis);
  return y;
}

Tensors top_elements(const Call& call) {
  const int64_t k = call.has(1) ? call[1].item<int64_t>() : call.integer("k");
  const auto [values, indices] =
      top_k(call[0], k, call.axis(-1), {.largest = call.flag("largest", true)});
  return {values, indices};
}

}  // namespace

Operators reduction_operators() {
  return {
      reduction<total>("ReduceSum"),
      reduction<product>("ReduceProd"),
      reduction<average>("ReduceMean"),
      reduction<extreme<true>>("ReduceMax"),
      reduction<extreme<false>>("ReduceMin"),
      reduction<total_size>("ReduceL1"),
      reduction<length>("ReduceL2"),
      reduction<total_square>("ReduceSumSquare"),
      reduction<log_total>("ReduceLogSum"),
      reduction<soft_extreme>("ReduceLogSumExp"),
      {"ArgMax", extreme_position<argmax>, "axis keepdims select_last_index"},
      {"ArgMin", extreme_position<argmin>, "axis keepdims select_last_index"},
      {"CumSum", running<cumulative_sum, 0>, "exclusive reverse", 0, operands<1>},
      {"CumProd", running<cumulative_prod, 1>, "exclusive reverse", 0, operands<1>},
      {"LogCumSumExp", running_soft_extreme, "axis", widening},
      {"TopK", top_elements, "axis k largest sorted", 0, operands<1>},
  };
}

}  // namespace bk::detail::onnx

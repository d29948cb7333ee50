// The normalisations.

#include "src/model/memory_order.hpp"
#include "src/model/ops/common.hpp"

namespace bk::detail::onnx {
namespace {

constexpr double usual_epsilon = 1e-5;

struct Moments {
  Moments(const Tensor& x, const std::vector<int>& axes, double epsilon)
      : average(mean(x, axes, {.keepdims = true})),
        variance(mean(square(x - average), axes, {.keepdims = true})),
        inverse_deviation(1 / sqrt(variance + epsilon)),
        standardized((x - average) * inverse_deviation) {}

  Tensor average;
  Tensor variance;
  Tensor inverse_deviation;
  Tensor standardized;
};

Tensors batch_normalization(const Call& call) {
  const Tensor x = call[0].ndim() == 1 ? expand_dims(call[0], 1) : call[0];
  require_rank(x, 2);
  const auto by_channel = [&](Tensor values) {
    while (values.ndim() < x.ndim() - 1) values = expand_dims(values, -1);
    return values;
  };
  Tensor average = call[3], variance = call[4];
  Tensors results(3);
  if (call.opset() < 14 && (call.wants(1) || call.wants(2) || call.wants(3) || call.wants(4)))
    fail<UnsupportedError>("training mode before opset 14 is not supported");
  if (call.flag("training_mode") || (call.opset() < 7 && !call.flag("is_test", true))) {
    std::vector<int> others = axes_from(0, x.ndim());
    others.erase(others.begin() + 1);
    const Moments moments(x, others, 0);
    average = flatten(moments.average);
    variance = flatten(moments.variance);
    const double kept = call.real("momentum", 0.9);
    results = {{}, call[3] * kept + average * (1 - kept), call[4] * kept + variance * (1 - kept)};
  }
  const Tensor scale = call[1] / sqrt(variance + call.real("epsilon", usual_epsilon));
  const MemoryOrder order(x);
  const auto operand = [&](const Tensor& values) { return order.enter(by_channel(values)); };
  results[0] = order.leave(
      astype((order.enter(x) - operand(average)) * operand(scale) + operand(call[2]), x.dtype()));
  results[0] = reshape(results[0], call[0].shape());
  return results;
}

Tensor instance_normalization(const Call& call) {
  const Tensor& x = call[0];
  require_rank(x, 3);
  const Moments moments(x, axes_from(2, x.ndim()), call.real("epsilon", usual_epsilon));
  return moments.standardized * along(call[1], 1, x.ndim()) + along(call[2], 1, x.ndim());
}

Tensor group_normalization(const Call& call) {
  const Tensor& x = call[0];
  require_rank(x, 2);
  const int64_t groups = bounded(call.integer("num_groups"), "num_groups");
  require(x.shape(1) % groups == 0, "{} groups do not divide the channels of {}", groups,
          describe(x));
  const Tensor grouped =
      reshape(x, {x.shape(0), groups, x.shape(1) / groups, volume(x, 2, x.ndim())});
  // Before opset 21 there is a scale and a bias for each group, and from then for each channel.
  const auto factor = [&](int operand) { return reshape(call[operand], {groups, -1, 1}); };
  return reshape(
      Moments(grouped, {2, 3}, call.real("epsilon", usual_epsilon)).standardized * factor(1) +
          factor(2),
      x.shape());
}

Tensors layer_normalization(const Call& call) {
  const Tensor& x = call[0];
  const Moments moments(astype(x, promote_types(x.dtype(), float32)),
                        axes_from(call.axis(-1), x.ndim()), call.real("epsilon", usual_epsilon));
  const Tensor scaled = moments.standardized * call[1];
  const DType stashed = call.dtype("stash_type", float32);
  return {astype(call.has(2) ? scaled + call[2] : scaled, x.dtype()),
          astype(moments.average, stashed), astype(moments.inverse_deviation, stashed)};
}

Tensor rms_normalization(const Call& call) {
  const Tensor x = astype(call[0], promote_types(call[0].dtype(), float32));
  const Tensor power = mean(square(x), axes_from(call.axis(-1), x.ndim()), {.keepdims = true});
  return astype(x / sqrt(power + call.real("epsilon", usual_epsilon)) * call[1], call[1].dtype());
}

Tensor mean_variance_normalization(const Call& call) {
  const Tensor& x = call[0];
  const Integers axes = call.has("axes") ? call.integers("axes") : Integers{0, 2, 3};
  const Moments moments(x, axes.empty() ? axes_from(0, x.ndim()) : axes_within(axes, x.ndim()), 0);
  return (x - moments.average) / (sqrt(moments.variance) + call.real("epsilon", 1e-9));
}

Tensor lp_normalization(const Call& call) {
  const Tensor& x = call[0];
  const int64_t p = call.integer("p", 2);
  require(p == 1 || p == 2, "p is {}, and must be 1 or 2", p);
  const Tensor total = sum(p == 1 ? abs(x) : square(x), call.axis(-1), {.keepdims = true});
  const Tensor divisor = where(total == 0, 1, total);
  return x / (p == 1 ? divisor : sqrt(divisor));
}

Tensor local_response_normalization(const Call& call) {
  const Tensor& x = call[0];
  require_rank(x, 2);
  const int64_t size = bounded(call.integer("size"), "size"), channels = x.shape(1);
  std::vector<Padding> widths(x.ndim());
  widths[1] = {std::min((size - 1) / 2, channels), std::min(size / 2, channels)};
  const Tensor neighbours = expand_dims(positions(channels, call), 1) +
                            positions(widths[1].before + widths[1].after + 1, call);
  const Tensor total = sum(take(pad(square(x), widths), neighbours, 1), 2);
  return x /
         pow(call.real("bias", 1) + call.real("alpha", 1e-4) / static_cast<double>(size) * total,
             call.real("beta", 0.75));
}

}  // namespace

Operators normalization_operators() {
  return {
      {"BatchNormalization", batch_normalization, "epsilon momentum training_mode is_test spatial",
       widening},
      {"InstanceNormalization", instance_normalization, "epsilon", widening},
      {"GroupNormalization", group_normalization, "epsilon num_groups stash_type", widening},
      {"LayerNormalization", layer_normalization, "axis epsilon stash_type"},
      {"RMSNormalization", rms_normalization, "axis epsilon stash_type"},
      {"MeanVarianceNormalization", mean_variance_normalization, "axes epsilon", widening},
      {"LpNormalization", lp_normalization, "axis p", widening},
      {"LRN", local_response_normalization, "alpha beta bias size", widening},
  };
}

}  // namespace bk::detail::onnx

// A cascade's rules for grad and vmap. Each is another cascade, so it is a compiled loop even where
// the caller compiles nothing.

#include "src/signal/cascade.hpp"

#include "bk/ops/correlate.hpp"
#include "ops/multi_result_rules.hpp"
#include "src/control/function_transforms.hpp"
#include "src/signal/samples.hpp"

namespace bk::detail {
namespace {

Cascade cascade_of(Inputs operands) { return {operands[0], operands[1], operands[2], operands[3]}; }

/// The sum over j of u[i + j] conj(v[j]), for each channel.
Tensor lagged_products(const Tensor& u, const Tensor& v) {
  const std::int64_t channels = u.shape(1);
  const Tensor kernel = broadcast_to(expand_dims(conj(v), 1), {v.shape(0), 1, channels});
  return correlate(expand_dims(u, 0), kernel, {.groups = channels})[0];
}

/// The gradients of one section's operands, given those of its output `y` and its last state.
///
/// Over the samples and `order` more, b * x + state = (1, a) * y + (0, last state), where * is
/// convolution. The multiplier of each of these equations is the last state's gradient for the
/// further ones. Before those it is the gradient of y, filtered backwards by 1 / conj(1, a).
Cascade section_gradients(const Cascade& section, const Tensor& y, const signal::Filtered& g,
                          const Marks& wanted) {
  const std::int64_t order = section.order();
  const Tensor a = section.a[0], further = g.zf[0];
  // The state in which the further multipliers leave that filter.
  const Tensor poles =
      broadcast_to(pad(a, {{.after = order - 1}, {}}), {2 * order - 1, y.shape(1)});
  const Tensor start = -conj(lagged_products(poles, further));
  const Tensor impulse = reshape(eye(1, order + 1, real_dtype(y.dtype()), y.device()), {1, -1, 1});
  const Tensor backwards =
      apply_cascade({impulse, conj(section.a), flip(g.y, 0), expand_dims(start, 0)}).y;
  const Tensor multipliers = concat({flip(backwards, 0), further});

  Cascade gradients{.b = {},
                    .a = {},
                    .x = lagged_products(multipliers, section.b[0]),
                    .state = slice_axis(multipliers, 0, {0, order})};
  if (wanted[0]) gradients.b = lagged_products(multipliers, section.x);
  if (wanted[1]) gradients.a = -lagged_products(slice_axis(multipliers, 0, {1}), y);
  return gradients;
}

/// What passes between the sections is computed again, and then each is taken from the last.
Tensors cascade_gradients(const Cascade& cascade, const Tensor& y, const Tensors& g,
                          const Marks& wanted) {
  const std::int64_t count = cascade.sections();
  Tensors signals{cascade.x}, by_b(count), by_a(count), by_state(count);
  // Only the coefficients' gradients read them.
  for (std::int64_t i = 0; i + 1 < count; ++i) {
    signals.push_back(wanted[0] || wanted[1] ? apply_cascade(cascade.part({i, i + 1}, signals[i])).y
                                             : y);
  }
  signals.push_back(y);

  Tensor by_signal = or_zeros(g[0], y);
  const Tensor by_last_state = or_zeros(g[1], cascade.state);
  for (std::int64_t i = count - 1; i >= 0; --i) {
    const Cascade found =
        section_gradients(cascade.part({i, i + 1}, signals[i]), signals[i + 1],
                          {by_signal, slice_axis(by_last_state, 0, {i, i + 1})}, wanted);
    by_b[i] = found.b;
    by_a[i] = found.a;
    by_signal = found.x;
    by_state[i] = found.state;
  }
  const auto stacked = [](const Tensors& parts, const Tensor& operand) {
    return parts[0].has_value() ? cast_to_operand(stack(parts), TensorType(operand)) : Tensor();
  };
  return {stacked(by_b, cascade.b), stacked(by_a, cascade.a), by_signal, stack(by_state)};
}

/// The members of the batch become further channels.
Tensors cascade_batched(const Batch& batch) {
  const std::int64_t channels = batch[2].shape(-1);
  if (batch.size == 0) return {batch.full(2), batch.full(3)};
  Tensors operands;
  for (int i = 0; i < 4; ++i) {
    if (i < 2 && !batch.varies[i] && batch[i].shape(-1) == 1) {
      operands.push_back(batch[i]);
      continue;
    }
    const Tensor members = moveaxis(batch.full(i), 0, -2);
    Shape merged = with_samples(members, {});
    merged[merged.size() - 1] *= channels;
    operands.push_back(reshape(broadcast_to(members, with_samples(members, {channels})), merged));
  }
  const auto [y, state] = apply_cascade(cascade_of(operands));
  const auto by_member = [&](const Tensor& x) {
    return moveaxis(reshape(x, with_samples(x, {batch.size, channels})), -2, 0);
  };
  return {by_member(y), by_member(state)};
}

}  // namespace

Cascade Cascade::part(const Slice& range, const Tensor& samples) const {
  return {slice_axis(b, 0, range), slice_axis(a, 0, range), samples, slice_axis(state, 0, range)};
}

signal::Filtered apply_cascade(const Cascade& cascade) {
  const auto run = [](Inputs operands) {
    const auto [y, state] = run_cascade(cascade_of(operands));
    return Tensors{y, state};
  };
  const auto derivative = [](Inputs operands, Inputs results, const Marks& wanted) -> JointVjpRule {
    return [given = cascade_of(operands), y = results[0], wanted](const Tensors& g) {
      return cascade_gradients(given, y, g, wanted);
    };
  };
  const Tensors results =
      apply_rules("lfilter", std::array{cascade.b, cascade.a, cascade.x, cascade.state},
                  {run, cascade_batched, derivative});
  return {results[0], results[1]};
}

}  // namespace bk::detail

// Functions with the user's own derivative rule.

#include "bk/custom_vjp.hpp"

#include <algorithm>

#include "bk/ops/reduce.hpp"
#include "ops/multi_result_rules.hpp"
#include "src/core/fail.hpp"
#include "src/transform/backward.hpp"
#include "src/transform/batching.hpp"

namespace bk::detail {
namespace {

using Tensors = std::vector<Tensor>;

/// Wraps the tensors that `varies` marks as batches of `level`, or all if it is empty.
Tensors batched(Tensors list, std::uint64_t level, const std::vector<bool>& varies = {}) {
  for (std::size_t i = 0; i < list.size(); ++i) {
    if (list[i].has_value() && (varies.empty() || varies[i]))
      list[i] = wrap_batched(level, list[i]);
  }
  return list;
}

Tensors checked(Tensors gradients, const Tensors& arguments) {
  if (gradients.size() != arguments.size())
    fail<ValueError>(
        "custom_vjp: the backward function gives {} tensors, and the arguments hold {}",
        gradients.size(), arguments.size());
  for (std::size_t i = 0; i < gradients.size(); ++i) {
    if (!arguments[i].has_value()) gradients[i] = Tensor();
    if (gradients[i].has_value() && gradients[i].shape() != arguments[i].shape())
      fail<ValueError>("custom_vjp: the gradient {} has not the shape of its argument {}",
                       describe(gradients[i]), describe(arguments[i]));
  }
  return gradients;
}

/// Maps both functions over the batch, so that a `grad` further out still finds the custom rule.
Tensors call_batched(const Batch& batch, const FlatFunction& function,
                     const FlatBackward& backward) {
  const std::uint64_t level = batch.level;
  const std::int64_t size = batch.size;
  const std::vector<bool>& varies = batch.varies;
  Device* device = data_of(batch.operands[std::ranges::find(varies, true) - varies.begin()]).device;

  const auto forward_all = [&](const Tensors& x) {
    Tensors results = function(batched(x, level, varies));
    refuse_captures("custom_vjp", results, level + 1);
    for (Tensor& y : results) y = members_of(y, level, size, device);
    return results;
  };
  const auto backward_all = [=](const Tensors& x, const Tensors& y, const Tensors& g) {
    const Level again(size);
    const Tensors members = batched(x, again.id, varies);
    Tensors gradients =
        checked(backward(members, batched(y, again.id), batched(g, again.id)), members);
    for (std::size_t i = 0; i < gradients.size(); ++i) {
      gradients[i] = members_of(gradients[i], again.id, size, device);
      if (gradients[i].has_value() && !varies[i]) gradients[i] = sum(gradients[i], 0);
    }
    return gradients;
  };
  return call_custom({batch.operands.begin(), batch.operands.end()}, forward_all, backward_all);
}

/// The user's backward function is given zeros, never an absent gradient.
JointVjpRule custom_rule(Tensors arguments, Tensors results, FlatBackward backward) {
  return [x = std::move(arguments), y = std::move(results),
          backward = std::move(backward)](Tensors gradients) {
    for (std::size_t i = 0; i < y.size(); ++i) {
      if (y[i].has_value() && !gradients[i].has_value()) gradients[i] = zeros_of(TensorType(y[i]));
    }
    return checked(backward(x, y, gradients), x);
  };
}

}  // namespace

Tensors call_custom(const Tensors& arguments, const FlatFunction& function,
                    const FlatBackward& backward) {
  return apply_rules(
      "custom_vjp", arguments,
      {.run =
           [&](Inputs x) {
             return function({x.begin(), x.end()});
           },
       .batched = [&](const Batch& x) { return call_batched(x, function, backward); },
       .derivative =
           [&](Inputs x, Inputs y, const std::vector<bool>& /*wanted*/) {
             return custom_rule({x.begin(), x.end()}, {y.begin(), y.end()}, backward);
           }});
}

}  // namespace bk::detail

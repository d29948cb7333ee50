// Functions with the user's own derivative rule.

#include "bk/custom_vjp.hpp"

#include <algorithm>
#include <optional>

#include "bk/ops/reduce.hpp"
#include "ops/multi_result_rules.hpp"
#include "src/core/fail.hpp"
#include "src/transform/backward.hpp"
#include "src/transform/batching.hpp"

namespace bk::detail {
namespace {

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

/// The user's two functions. The operands after the first `count` are values that `function` had
/// captured when it was staged, of which `backward` knows nothing.
struct CustomRule {
  FlatFunction function;
  FlatBackward backward;
  std::size_t count;
  bool is_staged;
};

Tensors apply_custom(const CustomRule& rule, Inputs operands);

/// Maps both functions over the batch, so that a `grad` further out still finds the custom rule.
Tensors call_batched(const Batch& batch, const CustomRule& rule) {
  const std::int64_t size = batch.size;
  const Marks& varies = batch.varies;
  Device* device = data_of(batch.operands[std::ranges::find(varies, true) - varies.begin()]).device;

  // Unless it was staged, the function is called now, and may capture values of the same `vmap`.
  const auto forward_all = [=, own = batch.level](const Tensors& x) {
    std::optional<Level> again;
    const std::uint64_t level = rule.is_staged ? again.emplace(size).id : own;
    Tensors results = rule.function(batched(x, level, varies));
    refuse_captures("custom_vjp", results, level + 1);
    for (Tensor& y : results) y = members_of(y, level, size, device);
    return results;
  };
  const auto backward_all = [=](const Tensors& x, const Tensors& y, const Tensors& g) {
    const Level again(size);
    const Tensors members = batched(x, again.id, varies);
    Tensors gradients =
        checked(rule.backward(members, batched(y, again.id), batched(g, again.id)), members);
    for (std::size_t i = 0; i < gradients.size(); ++i) {
      gradients[i] = members_of(gradients[i], again.id, size, device);
      if (gradients[i].has_value() && !varies[i]) gradients[i] = sum(gradients[i], 0);
    }
    return gradients;
  };
  return apply_custom({forward_all, backward_all, rule.count, rule.is_staged}, batch.operands);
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

Tensors apply_custom(const CustomRule& rule, Inputs operands) {
  const auto derivative = [rule](Inputs x, Inputs y, const Marks& wanted) {
    if (std::ranges::count(sublist(wanted, rule.count), true) != 0) fail_captured("custom_vjp");
    return custom_rule(sublist(x, 0, rule.count), joined(y), rule.backward);
  };
  return apply_rules("custom_vjp", operands,
                     {.run = [function = rule.function](Inputs x) { return function(joined(x)); },
                      .batched = [rule](const Batch& x) { return call_batched(x, rule); },
                      .derivative = derivative});
}

}  // namespace

Tensors call_custom(const Tensors& arguments, const FlatFunction& function,
                    const FlatBackward& backward) {
  if (Stager::active() == nullptr)
    return apply_custom({std::cref(function), backward, arguments.size(), false}, arguments);
  // A loop's body outlives this call, and so must hold the function as ops.
  const Marks given = present(arguments);
  const auto [staged, captures] =
      stage([&](const Tensors& x) { return function(spread(x, given)); }, marked(arguments, given));
  const auto replay = [staged = staged, given](const Tensors& x) {
    return staged(joined(sublist(x, given.size()), marked(sublist(x, 0, given.size()), given)));
  };
  return apply_custom({replay, backward, arguments.size(), true}, joined(arguments, captures));
}

}  // namespace bk::detail

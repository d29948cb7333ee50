// Functions with the user's own derivative rule.

#include "bk/custom_vjp.hpp"

#include <algorithm>
#include <optional>

#include "bk/ops/reduce.hpp"
#include "ops/multi_result_rules.hpp"
#include "src/core/fail.hpp"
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

/// The user's functions. The operands after the first `count` are values that `function` had
/// captured when it was staged, of which the others know nothing.
struct CustomRule {
  FlatFunction function;
  FlatForward forward;  ///< It may be empty.
  FlatBackward backward;
  std::size_t count;
  bool is_staged;
};

Tensors apply_custom(const CustomRule& rule, Inputs operands);

/// Maps each function over the batch, so that a `grad` further out still finds the custom rule.
Tensors call_batched(const Batch& batch, const CustomRule& rule) {
  const std::int64_t size = batch.size;
  const Marks& varies = batch.varies;
  Device* device = data_of(batch.operands[std::ranges::find(varies, true) - varies.begin()]).device;
  const auto unwrapped = [=](Tensors results, std::uint64_t level) {
    refuse_captures("custom_vjp", results, level + 1);
    for (Tensor& y : results) y = members_of(y, level, size, device);
    return results;
  };
  // Unless it was staged, the function is called now, and may capture values of the same `vmap`.
  const auto level_for = [=, own = batch.level](std::optional<Level>& again) {
    return rule.is_staged ? again.emplace(size).id : own;
  };

  CustomRule all = rule;
  all.function = [=](const Tensors& x) {
    std::optional<Level> again;
    const std::uint64_t level = level_for(again);
    return unwrapped(rule.function(batched(x, level, varies)), level);
  };
  if (rule.forward) {
    all.forward = [=](const Tensors& x) {
      std::optional<Level> again;
      const std::uint64_t level = level_for(again);
      const auto [results, residuals] = rule.forward(batched(x, level, varies));
      return std::pair(unwrapped(results, level), unwrapped(residuals, level));
    };
  }
  all.backward = [=](const Tensors& x, const Tensors& y, const Tensors& g) {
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
  return apply_custom(all, batch.operands);
}

Linearized linearize_custom(const CustomRule& rule, Inputs operands, const Marks& wanted) {
  if (std::ranges::count(sublist(wanted, rule.count), true) != 0) fail_captured("custom_vjp");
  const Tensors x = sublist(operands, 0, rule.count);
  Tensors results, kept;
  if (rule.forward) {
    std::tie(results, kept) = rule.forward(x);
  } else {
    results = kept = apply_custom(rule, operands);
  }
  // The user's backward function is given zeros, never an absent gradient.
  return {results, accumulating([=, backward = rule.backward](Tensors gradients) {
            for (std::size_t i = 0; i < results.size(); ++i) {
              if (results[i].has_value() && !gradients[i].has_value())
                gradients[i] = zeros_of(TensorType(results[i]));
            }
            return checked(backward(x, kept, gradients), x);
          })};
}

Tensors apply_custom(const CustomRule& rule, Inputs operands) {
  return apply_rules(
      "custom_vjp", operands,
      {.run = [function = rule.function](Inputs x) { return function(joined(x)); },
       .batched = [rule](const Batch& x) { return call_batched(x, rule); },
       .linearize = [rule](Inputs x,
                           const Marks& wanted) { return linearize_custom(rule, x, wanted); }});
}

/// `function`, which may be given absent tensors, staged on those like `arguments`.
Closure stage_present(const FlatFunction& function, const Tensors& arguments) {
  const Marks given = present(arguments);
  return stage([&](const Tensors& x) { return function(spread(x, given)); },
               marked(arguments, given));
}

/// `forward`, staged by its first call. A loop differentiates its body twice, and needs the same
/// ops both times. It cannot be staged sooner, since it may well call the function again.
FlatForward staged_on_first_call(const FlatForward& forward) {
  struct Staged {
    std::optional<Closure> closure;
    std::size_t result_count = 0;
  };
  return [forward, staged = std::make_shared<Staged>()](const Tensors& x) {
    const auto flat = [&](const Tensors& stand_ins) {
      const auto [results, residuals] = forward(stand_ins);
      staged->result_count = results.size();
      return joined(results, residuals);
    };
    if (!staged->closure) staged->closure = stage_present(flat, x);
    const Tensors both =
        staged->closure->function(joined(staged->closure->captures, marked(x, present(x))));
    return std::pair(sublist(both, 0, staged->result_count), sublist(both, staged->result_count));
  };
}

}  // namespace

Tensors call_custom_with_residuals(const Tensors& arguments, const FlatFunction& function,
                                   const FlatForward& forward, const FlatBackward& backward) {
  const std::size_t count = arguments.size();
  if (Stager::active() == nullptr)
    return apply_custom({std::cref(function), forward, backward, count, false}, arguments);
  // A loop's body outlives this call, and so must hold the function as ops.
  const auto [staged, captures] = stage_present(function, arguments);
  const auto replay = [body = staged, count, given = present(arguments)](const Tensors& x) {
    return body(joined(sublist(x, count), marked(sublist(x, 0, count), given)));
  };
  return apply_custom(
      {replay, forward ? staged_on_first_call(forward) : forward, backward, count, true},
      joined(arguments, captures));
}

Tensors call_custom(const Tensors& arguments, const FlatFunction& function,
                    const FlatBackward& backward) {
  return call_custom_with_residuals(arguments, function, {}, backward);
}

}  // namespace bk::detail

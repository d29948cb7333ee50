#include "bk/custom_vjp.hpp"

#include <algorithm>

#include "bk/ops/reduce.hpp"
#include "ops/rules.hpp"
#include "src/core/fail.hpp"
#include "src/transform/backward.hpp"
#include "src/transform/batching.hpp"

namespace bk::detail {
namespace {

using Tensors = std::vector<Tensor>;

Tensors unwrapped(Tensors list, std::uint64_t level) {
  for (Tensor& x : list) {
    if (level_of(x) == level) x = Tensor(wrapper_of(x).inner);
  }
  return list;
}

/// `varies` may be empty for all.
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

/// A result of `level` or a later one can come only from a captured value.
void refuse_captures(const Tensors& results, std::uint64_t level) {
  if (std::ranges::any_of(results, [&](const Tensor& y) { return level_of(y) >= level; }))
    fail<TraceError>(
        "custom_vjp: the function captures a value of grad or vmap. Pass it as an argument");
}

/// Maps both functions over the batch, so that a `grad` further out still finds the custom rule.
Tensors call_batched(const Tensors& arguments, const Tensor& latest, const FlatFunction& function,
                     const FlatBackward& backward) {
  const std::uint64_t level = level_of(latest);
  const std::int64_t size = wrapper_of(latest).inner.shape(0);
  Device* device = data_of(latest).device;
  std::vector<bool> varies;
  for (const Tensor& x : arguments) varies.push_back(level_of(x) == level);

  const auto forward_all = [&](const Tensors& x) {
    Tensors results = function(batched(x, level, varies));
    refuse_captures(results, level + 1);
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
  return batched(call_custom(unwrapped(arguments, level), forward_all, backward_all), level);
}

Tensors call_taped(const Tensors& arguments, std::uint64_t level, const FlatFunction& function,
                   const FlatBackward& backward) {
  const Tensors inner = unwrapped(arguments, level);
  Tensors results = call_custom(inner, function, backward);
  refuse_captures(results, level);
  const auto node = std::make_shared<TapeNode>();
  std::vector<std::size_t> wanted;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (level_of(arguments[i]) != level) continue;
    node->edges.emplace_back(arguments[i], Pull());
    wanted.push_back(i);
  }
  node->joint_pull = [=](Tensors gradients) {
    gradients.resize(results.size());
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (results[i].has_value() && !gradients[i].has_value())
        gradients[i] = zeros_of(Form(results[i]));
    }
    const Tensors all = checked(backward(inner, results, gradients), inner);
    Tensors chosen;
    for (const std::size_t i : wanted) chosen.push_back(all[i]);
    return chosen;
  };
  for (int i = 0; i < std::ssize(results); ++i) {
    if (results[i].has_value() && is_differentiable(results[i].dtype()))
      results[i] = wrap_taped(level, results[i], node, i);
  }
  return results;
}

}  // namespace

Tensors call_custom(const Tensors& arguments, const FlatFunction& function,
                    const FlatBackward& backward) {
  const auto latest = std::ranges::max_element(arguments, {}, level_of);
  if (latest == arguments.end() || level_of(*latest) == 0) return function(arguments);
  check_level("custom_vjp", *latest);
  return wrapper_of(*latest).is_batched()
             ? call_batched(arguments, *latest, function, backward)
             : call_taped(arguments, level_of(*latest), function, backward);
}

}  // namespace bk::detail

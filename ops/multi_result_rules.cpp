#include "ops/multi_result_rules.hpp"

#include <algorithm>

#include "bk/ops/elementwise.hpp"
#include "src/core/fail.hpp"

namespace bk::detail {
namespace {

/// Puts an op on the tape of `level`, and wraps the results that `dependent` marks.
Tensors on_tape(std::uint64_t level, Inputs operands, Linearized linear, const Marks& dependent) {
  const auto node = std::make_shared<TapeNode>();
  Marks taped;
  for (const Tensor& x : operands) {
    taped.push_back(level_of(x) == level);
    if (taped.back()) node->edges.emplace_back(x, VjpRule());
  }
  Tensors& results = linear.results;
  node->joint_vjp_rule = [vjp = std::move(linear.vjp_rule), taped, count = results.size()](
                             Tensors gradients, const Tensors& totals) {
    gradients.resize(count);
    return marked(vjp(gradients, spread(totals, taped)), taped);
  };
  for (int i = 0; i < std::ssize(results); ++i) {
    if (dependent[i] && results[i].has_value() && is_differentiable(results[i].dtype()))
      results[i] = wrap_taped(level, results[i], node, i);
  }
  return std::move(results);
}

/// `jvp` runs the backward pass on zeros, and differentiates that. So this rule gives zeros at no
/// cost, and has the op's tangents as its own VJP.
JointVjpRule transposed_tangents(const MultiResultRules& rules, const Tensors& x,
                                 const Marks& wanted) {
  return [tangents = rules.tangents, x, wanted](const Tensors& gradients) {
    Tensors zeros;
    for (const Tensor& operand : marked(x, wanted)) zeros.push_back(zeros_of(TensorType(operand)));
    return on_tape(Level::innermost()->id, gradients,
                   {spread(zeros, wanted),
                    accumulating([=](const Tensors& given) { return tangents(x, given); })},
                   wanted);
  };
}

}  // namespace

Tensor plus(const Tensor& total, const Tensor& gradient) {
  if (!total.has_value() || !gradient.has_value()) return total.has_value() ? total : gradient;
  return total + cast_to_operand(gradient, TensorType(total));
}

AccumulatingJointRule accumulating(JointVjpRule vjp_rule) {
  return [vjp_rule = std::move(vjp_rule)](const Tensors& gradients, const Tensors& totals) {
    Tensors sums = vjp_rule(gradients);
    sums.resize(totals.size());
    std::ranges::transform(totals, sums, sums.begin(), plus);
    return sums;
  };
}

void fail_captured(std::string_view op) {
  fail<TraceError>("{}: the function captures a value of grad or vmap. Pass it as an argument", op);
}

void refuse_captures(std::string_view op, Inputs results, std::uint64_t level) {
  if (std::ranges::any_of(results, [&](const Tensor& y) { return level_of(y) >= level; }))
    fail_captured(op);
}

Tensors apply_rules(std::string_view op, Inputs operands, const MultiResultRules& rules) {
  const auto latest = std::ranges::max_element(operands, {}, level_of);
  const std::uint64_t level = latest == operands.end() ? 0 : level_of(*latest);
  if (Stager* stager = Stager::for_level(level))
    return stager->record(operands, [op, rules](Inputs x) { return apply_rules(op, x, rules); });
  if (level == 0) return rules.run(operands);
  check_level(op, *latest);
  if (wrapper_of(*latest).is_staged()) require_concrete(op, *latest);
  Tensors inner;
  Marks wrapped;
  for (const Tensor& x : operands) {
    wrapped.push_back(level_of(x) == level);
    inner.push_back(wrapped.back() ? wrapper_of(x).inner : x);
  }
  const auto dependent_among = [&](const Tensors& results) {
    return rules.dependent ? rules.dependent(wrapped) : Marks(results.size(), true);
  };

  if (wrapper_of(*latest).is_batched()) {
    Tensors results = rules.batched({inner, wrapped, wrapper_of(*latest).inner.shape(0), level});
    const Marks dependent = dependent_among(results);
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (dependent[i] && results[i].has_value()) results[i] = wrap_batched(level, results[i]);
    }
    return results;
  }

  const bool by_tangents = rules.tangents && find_level(level)->is_forward_mode;
  Linearized linear = rules.linearize && !by_tangents
                          ? rules.linearize(inner, wrapped)
                          : Linearized{apply_rules(op, inner, rules), {}};
  refuse_captures(op, linear.results, level);
  if (!linear.vjp_rule) {
    linear.vjp_rule = accumulating(by_tangents ? transposed_tangents(rules, inner, wrapped)
                                               : rules.derivative(inner, linear.results, wrapped));
  }
  const Marks dependent = dependent_among(linear.results);
  return on_tape(level, operands, std::move(linear), dependent);
}

}  // namespace bk::detail

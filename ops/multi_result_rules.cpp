#include "ops/multi_result_rules.hpp"

#include <algorithm>

#include "src/core/fail.hpp"

namespace bk::detail {

void refuse_captures(std::string_view op, Inputs results, std::uint64_t level) {
  if (std::ranges::any_of(results, [&](const Tensor& y) { return level_of(y) >= level; }))
    fail<TraceError>("{}: the function captures a value of grad or vmap. Pass it as an argument",
                     op);
}

std::vector<Tensor> apply_rules(std::string_view op, Inputs operands,
                                const MultiResultRules& rules) {
  const auto latest = std::ranges::max_element(operands, {}, level_of);
  if (latest == operands.end() || level_of(*latest) == 0) return rules.run(operands);
  check_level(op, *latest);
  const std::uint64_t level = level_of(*latest);
  std::vector<Tensor> inner;
  std::vector<bool> wrapped;
  for (const Tensor& x : operands) {
    wrapped.push_back(level_of(x) == level);
    inner.push_back(wrapped.back() ? wrapper_of(x).inner : x);
  }

  if (wrapper_of(*latest).is_batched()) {
    std::vector<Tensor> results =
        rules.batched({inner, wrapped, wrapper_of(*latest).inner.shape(0), level});
    for (Tensor& y : results) {
      if (y.has_value()) y = wrap_batched(level, y);
    }
    return results;
  }

  std::vector<Tensor> results = apply_rules(op, inner, rules);
  refuse_captures(op, results, level);
  const auto node = std::make_shared<TapeNode>();
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (wrapped[i]) node->edges.emplace_back(operands[i], VjpRule());
  }
  node->joint_vjp_rule = [vjp = rules.derivative(inner, results, wrapped), wrapped,
                          count = results.size()](std::vector<Tensor> gradients) {
    gradients.resize(count);
    const std::vector<Tensor> of_operands = vjp(std::move(gradients));
    std::vector<Tensor> of_edges;
    for (std::size_t i = 0; i < wrapped.size(); ++i) {
      if (wrapped[i]) of_edges.push_back(of_operands[i]);
    }
    return of_edges;
  };
  for (int i = 0; i < std::ssize(results); ++i) {
    if (results[i].has_value() && is_differentiable(results[i].dtype()))
      results[i] = wrap_taped(level, results[i], node, i);
  }
  return results;
}

}  // namespace bk::detail

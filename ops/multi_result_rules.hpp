#pragma once

#include "ops/rules.hpp"

/// How a primitive op with any number of results behaves under `grad` and `vmap`. Any operand,
/// result or gradient may be absent.
namespace bk::detail {

struct MultiResultRules {
  using Tensors = std::vector<Tensor>;

  /// The op itself, on operands that belong to no `grad` or `vmap`.
  std::function<Tensors(Inputs x)> run;
  /// The op on a whole batch. Each result has the batch as its first axis.
  std::function<Tensors(const Batch& x)> batched;
  /// The VJP rule, given the results `y`. It takes a gradient for each result, absent for zero, and
  /// gives one for each operand. Only those that `wanted` marks are read.
  std::function<JointVjpRule(Inputs x, Inputs y, const std::vector<bool>& wanted)> derivative;
};

/// The op's results, under whatever transforms its operands belong to. Exported for the tests.
BK_API std::vector<Tensor> apply_rules(std::string_view op, Inputs operands,
                                       const MultiResultRules& rules);

/// Throws a TraceError if one of `results` belongs to the transform `level` or a later one, which
/// only a value that the user's function captures can bring about.
void refuse_captures(std::string_view op, Inputs results, std::uint64_t level);

}  // namespace bk::detail

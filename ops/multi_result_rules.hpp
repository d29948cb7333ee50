#pragma once

#include "ops/rules.hpp"

/// How a primitive op with any number of results behaves under `grad` and `vmap`. Any operand,
/// result or gradient may be absent.
namespace bk::detail {

/// An op's results, with its VJP rule at that point.
struct Linearized {
  Tensors results;
  AccumulatingJointRule vjp_rule;
};

/// A rule that adds its gradients to the totals afterwards.
AccumulatingJointRule accumulating(JointVjpRule vjp_rule);

/// The sum, where either may be absent for zero.
Tensor plus(const Tensor& total, const Tensor& gradient);

/// Each captures by value, since a loop's body keeps them to apply again.
struct MultiResultRules {
  /// The op itself, on operands that belong to no `grad` or `vmap`.
  std::function<Tensors(Inputs x)> run;
  /// The op on a whole batch. Each result that `dependent` marks has the batch as its first axis.
  std::function<Tensors(const Batch& x)> batched;
  /// The VJP rule, given the results `y`. It takes a gradient for each result, absent for zero, and
  /// gives one for each operand. Only those that `wanted` marks are read.
  std::function<JointVjpRule(Inputs x, Inputs y, const Marks& wanted)> derivative = {};
  /// In place of `derivative`, for an op that runs in another way when it is differentiated.
  std::function<Linearized(Inputs x, const Marks& wanted)> linearize = {};
  /// The results' tangents, given the operands'. If it is there, `jvp` uses it in place of the VJP.
  std::function<Tensors(Inputs x, const Tensors& tangents)> tangents = {};
  /// Marks the results that depend on the marked operands. By default they all do.
  std::function<Marks(const Marks& operands)> dependent = {};
};

/// The op's results, under whatever transforms its operands belong to. Exported for the tests.
BK_API std::vector<Tensor> apply_rules(std::string_view op, Inputs operands,
                                       const MultiResultRules& rules);

/// Throws a TraceError if one of `results` belongs to the transform `level` or a later one, which
/// only a value that the user's function captures can bring about.
void refuse_captures(std::string_view op, Inputs results, std::uint64_t level);
[[noreturn]] void fail_captured(std::string_view op);

}  // namespace bk::detail

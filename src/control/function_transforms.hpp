#pragma once

#include "ops/multi_result_rules.hpp"

/// `vmap` and derivatives of a staged function, from which the rules of loops, branches and
/// checkpoints are made. A gradient or a tangent that is absent stands for zero.
namespace bk::detail {

/// `function` on each member of a batch. The arguments that `varies` marks have the batch as their
/// first axis, and the results that `results_vary` marks get it.
Tensors call_batched(const StagedFunction& function, Tensors arguments, const Marks& varies,
                     const Marks& results_vary, std::int64_t size, Device& device);

/// The gradients of the `wanted` arguments, added to `totals`. It runs `function` again.
Tensors pull_back(const StagedFunction& function, Inputs arguments, const Marks& wanted,
                  const Tensors& gradients, const Tensors& totals);

/// The results of `function`, and then their tangents.
Tensors push_forward(const StagedFunction& function, Inputs arguments, const Tensors& tangents);

/// `x`, or if it is absent zeros of the type of `like`.
Tensor or_zeros(const Tensor& x, const Tensor& like);

/// `given`, with `others` where it is absent.
Tensors filled_from(Tensors given, Inputs others);

/// The members of a batch that take a branch, or a further step of a loop. Each op serves the whole
/// batch, so the others are given the operands of one that does. The work then never sees values
/// that it was not meant for, such as an index out of range or the root of a negative number.
class Selection {
 public:
  /// `mask` has a bool for each member.
  explicit Selection(const Tensor& mask);

  /// The operands, with those that `varies` marks replaced for the members that are not selected.
  Tensors substituted(Tensors operands, const Marks& varies) const;
  /// `selected` for the members that are, and else `others`.
  Tensor merged(const Tensor& selected, const Tensor& others) const;

 private:
  Tensor mask_;
};

}  // namespace bk::detail

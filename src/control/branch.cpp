// The op under `cond`. Each of its rules is another such branch.

#include "src/control/branch.hpp"

#include <algorithm>

#include "bk/ops/creation.hpp"
#include "bk/ops/elementwise.hpp"
#include "bk/ops/reduce.hpp"
#include "src/control/function_transforms.hpp"
#include "src/transform/control_flow.hpp"

namespace bk::detail {
namespace {

Marks either(Marks a, const Marks& b) {
  for (std::size_t i = 0; i < a.size(); ++i) a[i] = a[i] || b[i];
  return a;
}

/// The operands are the predicate, and then the functions' inputs.
Marks dependent_results(const Branch& branch, const Marks& operands) {
  if (operands[0]) return Marks(branch.if_true.outputs().size(), true);
  const Marks inputs = sublist(operands, 1);
  return either(branch.if_true.dependent_outputs(inputs),
                branch.if_false.dependent_outputs(inputs));
}

/// A branch between what `side` makes of each of the two functions.
template <class Side>
Tensors derived_branch(const Branch& branch, const Tensor& predicate, const Tensors& operands,
                       const Side& side) {
  return stage_branch(
      predicate, operands, [&](const Tensors& x) { return side(branch.if_true, x); },
      [&](const Tensors& x) { return side(branch.if_false, x); });
}

Tensors branch_batched(const Branch& branch, const Batch& batch) {
  const Tensors operands = sublist(batch.operands, 1);
  const Marks varies = sublist(batch.varies, 1),
              results_vary = dependent_results(branch, batch.varies);
  Device& device = device_of(branch.if_true, batch.operands);
  const auto batched = [&](const StagedFunction& function, const Tensors& x) {
    return call_batched(function, x, varies, results_vary, batch.size, device);
  };
  if (!batch.varies[0]) return derived_branch(branch, batch[0], operands, batched);

  // Each function runs if any member takes it.
  const auto for_members = [&](const StagedFunction& function, const Tensor& mask) {
    return stage_branch(
        any(mask), operands,
        [&](const Tensors& x) { return batched(function, Selection(mask).substituted(x, varies)); },
        [&](const Tensors&) {
          Tensors unused;
          for (const int value : function.outputs()) {
            const Tensor& like = function.example(value);
            unused.push_back(zeros(batch.of(like.shape()), like.dtype(), device));
          }
          return unused;
        });
  };
  Tensors results = for_members(branch.if_true, batch[0]);
  const Tensors others = for_members(branch.if_false, logical_not(batch[0]));
  for (std::size_t i = 0; i < results.size(); ++i)
    results[i] = Selection(batch[0]).merged(results[i], others[i]);
  return results;
}

/// The branch that was taken runs again, so the forward pass saves nothing but its operands.
Tensors branch_gradients(const Branch& branch, const Tensors& operands, const Marks& wanted,
                         const Tensors& gradients) {
  const Marks given = present(gradients);
  Marks reached = either(branch.if_true.giving(given).used_inputs(),
                         branch.if_false.giving(given).used_inputs());
  for (std::size_t i = 0; i < reached.size(); ++i) reached[i] = reached[i] && wanted[i + 1];
  const auto side = [&](const StagedFunction& function, const Tensors& x) {
    Tensors of_inputs = marked(pull_back(function, x, reached, gradients), reached);
    std::ranges::transform(of_inputs, marked(x, reached), of_inputs.begin(), or_zeros);
    return of_inputs;
  };
  return joined(Tensors(1),
                spread(derived_branch(branch, operands[0], sublist(operands, 1), side), reached));
}

Tensors branch_tangents(const Branch& branch, Inputs operands, const Tensors& tangents) {
  Marks results = dependent_results(branch, present(tangents));
  for (std::size_t i = 0; i < results.size(); ++i) {
    results[i] = results[i] &&
                 is_differentiable(branch.if_true.example(branch.if_true.outputs()[i]).dtype());
  }
  const auto side = [&](const StagedFunction& function, const Tensors& x) {
    const Tensors both = push_forward(function.giving(results), x, sublist(tangents, 1));
    Tensors pushed = sublist(both, both.size() / 2);
    std::transform(pushed.begin(), pushed.end(), both.begin(), pushed.begin(), or_zeros);
    return pushed;
  };
  return spread(derived_branch(branch, operands[0], sublist(operands, 1), side), results);
}

Tensors apply_branch(const Branch& branch, Inputs operands) {
  const auto run = [branch](Inputs x) {
    if (data_of(x[0]).is_traced()) return record(*active_graph(), branch, x);
    return (x[0].item<bool>() ? branch.if_true : branch.if_false)(x.subspan(1));
  };
  const auto derivative = [branch](Inputs x, Inputs /*y*/, const Marks& wanted) {
    return [branch, x = joined(x), wanted](const Tensors& gradients) {
      return branch_gradients(branch, x, wanted, gradients);
    };
  };
  return apply_rules(
      Branch::name, operands,
      {.run = run,
       .batched = [branch](const Batch& x) { return branch_batched(branch, x); },
       .derivative = derivative,
       .tangents = [branch](Inputs x,
                            const Tensors& given) { return branch_tangents(branch, x, given); },
       .dependent = [branch](const Marks& marks) { return dependent_results(branch, marks); }});
}

/// Both functions go in one recording, so that they share their inputs.
Closure stage_both(const Tensors& operands, const FlatFunction& if_true,
                   const FlatFunction& if_false, const Mismatch& mismatch) {
  return stage(
      [&](const Tensors& x) {
        Tensors first = if_true(x), second = if_false(x);
        for (std::size_t i = 0; i < first.size(); ++i) {
          const Tensor type = common_type(first[i], second[i], mismatch, i);
          first[i] = converted_like(first[i], type);
          second[i] = converted_like(second[i], type);
        }
        return joined(first, second);
      },
      operands);
}

}  // namespace

Tensors stage_branch(const Tensor& predicate, const Tensors& operands, const FlatFunction& if_true,
                     const FlatFunction& if_false, const Mismatch& mismatch) {
  if (!data_of(predicate).is_symbolic())
    return (predicate.item<bool>() ? if_true : if_false)(operands);
  const auto [both, captures] = stage_both(operands, if_true, if_false, mismatch);
  const std::size_t count = both.outputs().size() / 2;
  const Marks used = both.used_inputs();
  const std::vector<int> inputs = marked(both.inputs(), used);
  return apply_branch({both.part(inputs, sublist(both.outputs(), 0, count)),
                       both.part(inputs, sublist(both.outputs(), count))},
                      joined(Tensors{predicate}, marked(joined(captures, operands), used)));
}

}  // namespace bk::detail

// The op under `cond`. Each of its rules is another such branch.

#include "src/control/branch.hpp"

#include <algorithm>

#include "bk/ops/creation.hpp"
#include "bk/ops/elementwise.hpp"
#include "bk/ops/reduce.hpp"
#include "src/control/function_transforms.hpp"
#include "src/control/residuals.hpp"
#include "src/control/staged_vjp.hpp"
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

/// What one function of a branch needs for its gradient.
struct Kept {
  Kept(const StagedFunction& function, const Marks& active, const Marks& results) {
    const StagedVjp vjp(function, {active, Marks(active.size()), results});
    const std::vector<int> saved =
        choose_residuals(vjp.closure->function, vjp.forward_values, vjp.inputs, {});
    for (const int value : vjp.inputs) operands.push_back(std::ranges::count(saved, value) != 0);
    std::ranges::copy_if(saved, std::back_inserter(values),
                         [&](int value) { return std::ranges::count(vjp.inputs, value) == 0; });
    forward = vjp.forward(values);
  }

  Tensors zeros() const {
    Tensors stand_ins;
    for (const int value : values) stand_ins.push_back(or_zeros({}, forward->example(value)));
    return stand_ins;
  }

  Marks operands;  ///< The operands that it reads again,
  std::vector<int>
      values;  ///< and its own values that the forward branch gives as further results.
  std::optional<StagedFunction> forward;
};

/// The gradients by one function, added to the totals of the inputs that `reached` marks.
Tensors pull_side(const StagedFunction& function, const Kept& kept, const Tensors& known,
                  const Marks& active, const Marks& reached, const Tensors& gradients,
                  Tensors totals) {
  const StagedVjp vjp(function, {active, present(totals), present(gradients)});
  const Tensors used_totals = marked(totals, vjp.input_gradients);
  const Tensors sums = vjp.backward(joined(marked(vjp.inputs, kept.operands), kept.values))(
      joined(vjp.closure->captures, known, marked(used_totals, present(used_totals)),
             marked(gradients, present(gradients))));
  totals = filled_from(spread(sums, vjp.input_gradients), totals);
  for (std::size_t i = 0; i < totals.size(); ++i) {
    if (reached[i]) totals[i] = or_zeros(totals[i], function.example(function.inputs()[i]));
  }
  return marked(totals, reached);
}

Linearized linearize_branch(const Branch& branch, Inputs all, const Marks& wanted) {
  const Marks active = sublist(wanted, 1);
  const Marks dependent =
      differentiable(branch.if_true, branch.if_true.outputs(), dependent_results(branch, wanted));
  const Tensors operands = sublist(all, 1);
  const std::array kept{Kept(branch.if_true, active, dependent),
                        Kept(branch.if_false, active, dependent)};
  const std::size_t count = dependent.size();
  const Tensors results = stage_branch(
      all[0], operands,
      [&](const Tensors& x) { return joined((*kept[0].forward)(x), kept[1].zeros()); },
      [&](const Tensors& x) {
        const Tensors own = (*kept[1].forward)(x);
        return joined(sublist(own, 0, count), kept[0].zeros(), sublist(own, count));
      });
  const std::array known{
      joined(marked(operands, kept[0].operands), sublist(results, count, kept[0].values.size())),
      joined(marked(operands, kept[1].operands), sublist(results, count + kept[0].values.size()))};

  return {sublist(results, 0, count),
          [=, predicate = all[0]](const Tensors& gradients, const Tensors& given) {
            const Tensors totals = sublist(given, 1);
            Marks reached = either(branch.if_true.giving(present(gradients)).used_inputs(),
                                   branch.if_false.giving(present(gradients)).used_inputs());
            for (std::size_t i = 0; i < reached.size(); ++i) reached[i] = reached[i] && active[i];
            // Passed as operands, the values stay unread until the branch is taken.
            const auto side = [&](int which) {
              return [&, which](const Tensors& x) {
                return pull_side(which == 0 ? branch.if_true : branch.if_false, kept[which],
                                 sublist(x, which * known[0].size(), known[which].size()), active,
                                 reached, gradients, totals);
              };
            };
            const Tensors sums =
                stage_branch(predicate, joined(known[0], known[1]), side(0), side(1));
            return joined(Tensors(1), filled_from(spread(sums, reached), totals));
          }};
}

Tensors branch_tangents(const Branch& branch, Inputs operands, const Tensors& tangents) {
  const Marks results = differentiable(branch.if_true, branch.if_true.outputs(),
                                       dependent_results(branch, present(tangents)));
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
  return apply_rules(
      Branch::name, operands,
      {.run = run,
       .batched = [branch](const Batch& x) { return branch_batched(branch, x); },
       .linearize = [branch](Inputs x,
                             const Marks& wanted) { return linearize_branch(branch, x, wanted); },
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

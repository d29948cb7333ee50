// The reverse of a loop is a loop the other way, over values that the first one saves. Its tangent
// is a loop the same way, which saves nothing.

#include <algorithm>

#include "bk/ops/elementwise.hpp"
#include "src/control/function_transforms.hpp"
#include "src/control/loop.hpp"
#include "src/control/residuals.hpp"
#include "src/control/staged_vjp.hpp"
#include "src/core/fail.hpp"

namespace bk::detail {
namespace {

/// The gradient of an invariant is added to a running total, in place where that is sparse.
StagedVjp step_vjp(const Loop& loop, const Marks& active, Marks given) {
  Marks totals(active.size());
  std::fill_n(totals.begin(), loop.invariant_count, true);
  return {loop.body, {active, totals, std::move(given), loop.invariant_count, loop.state_count}};
}

/// What the forward loop leaves for the backward one.
struct Residuals {
  Tensors operands;
  Marks active;
  std::vector<int> values;  ///< Those of a step that are saved,
  Tensors stacks;           ///< and the rows of each.
  Tensor count;             ///< Of the steps that were taken, unless that is the loop's length.
};

Tensors run_backward(const Loop& loop, const Residuals& saved, const Tensors& gradients,
                     const Tensors& totals) {
  const StagedVjp step = step_vjp(loop, saved.active, present(gradients));
  const Tensors& operands = saved.operands;

  // The state is the invariants' totals, and then the gradients of the forward loop's state.
  LoopRequest request{{loop.steps.length, !loop.steps.reverse,
                       saved.count.has_value() ? Steps::Ending::count : Steps::Ending::length},
                      {}};
  request.count = saved.count;
  for (std::size_t i = 0; i < loop.first_input(); ++i) {
    if (!step.input_gradients[i]) continue;
    request.state.push_back(or_zeros(
        i < loop.invariant_count ? totals[i] : gradients[i - loop.invariant_count], operands[i]));
  }
  const Tensors of_outputs = sublist(gradients, loop.state_count);
  const Tensors rows = joined(saved.stacks, sublist(operands, loop.first_input()));
  request.inputs = joined(marked(of_outputs, present(of_outputs)), rows);

  const StagedFunction backward =
      step.backward(joined(sublist(step.inputs, 0, loop.invariant_count), saved.values,
                           sublist(step.inputs, loop.first_input())));
  const Tensors invariants =
      joined(step.closure->captures, sublist(operands, 0, loop.invariant_count));
  const auto body = [&](const Tensors& given) {
    const std::size_t first_row = given.size() - rows.size();
    return backward(joined(invariants, sublist(given, first_row), sublist(given, 0, first_row)));
  };
  Tensors sums = spread(stage_loop(request, body), step.input_gradients);
  for (std::size_t i = 0; i < sums.size(); ++i) {
    if (i >= loop.invariant_count || !sums[i].has_value()) sums[i] = plus(totals[i], sums[i]);
  }
  return sums;
}

}  // namespace

Linearized linearize_loop(const Loop& loop, Inputs operands, const Marks& wanted) {
  if (loop.steps.length == Steps::unbounded) {
    return {
        apply_loop(loop, operands), [](const Tensors&, const Tensors&) -> Tensors {
          fail<TraceError>(
              "grad: a while_loop, or a fori_loop with traced bounds, has a gradient only if it "
              "is given max_steps, the greatest number of steps. Or use scan, or stop_gradient");
        }};
  }
  const Dependence dependence(loop, wanted);
  Residuals saved{joined(operands),
                  differentiable(loop.body, loop.body.inputs(), dependence.inputs),
                  {},
                  {},
                  {}};
  const StagedVjp step = step_vjp(
      loop, saved.active, differentiable(loop.body, loop.body.outputs(), dependence.results));
  saved.values = choose_residuals(step.closure->function, step.forward_values,
                                  sublist(step.inputs, loop.invariant_count, loop.state_count),
                                  sublist(step.inputs, loop.first_input()));
  const StagedFunction forward = step.forward(saved.values);

  // The state gains a count of the steps, which is dropped as dead code unless they can end early.
  const auto counter = static_cast<std::ptrdiff_t>(loop.state_count);
  const Tensors state = joined(sublist(operands, loop.invariant_count, counter), Tensors{0});
  Tensors results = stage_loop(
      same_steps(loop, operands, state, sublist(operands, loop.first_input())), [&](Tensors given) {
        const Tensor taken = given[counter];
        given.erase(given.begin() + counter);
        Tensors next = forward(joined(operands.first(loop.invariant_count), given));
        next.insert(next.begin() + counter, taken + 1);
        return next;
      });
  if (loop.steps.ending == Steps::Ending::test) saved.count = results[counter];
  if (loop.steps.ending == Steps::Ending::count) saved.count = operands[0];
  results.erase(results.begin() + counter);
  saved.stacks = sublist(results, step.outputs.size());
  results.resize(step.outputs.size());
  return {std::move(results),
          [loop, saved = std::move(saved)](const Tensors& gradients, const Tensors& totals) {
            return run_backward(loop, saved, gradients, totals);
          }};
}

Tensors loop_tangents(const Loop& loop, Inputs operands, const Tensors& tangents) {
  const Dependence dependence(loop, present(tangents));
  const Marks results = differentiable(loop.body, loop.body.outputs(), dependence.results);
  const Marks of_state = sublist(results, 0, loop.state_count),
              of_inputs = sublist(present(tangents), loop.first_input());
  LoopRequest request =
      same_steps(loop, operands, sublist(operands, loop.invariant_count, loop.state_count),
                 joined(sublist(operands, loop.first_input()),
                        marked(sublist(tangents, loop.first_input()), of_inputs)));
  for (std::size_t i = loop.invariant_count; i < loop.first_input(); ++i) {
    if (of_state[i - loop.invariant_count])
      request.state.push_back(or_zeros(tangents[i], operands[i]));
  }

  // The body takes the state, its tangents, the rows and their tangents.
  const std::size_t first_row = request.state.size();
  const Tensors pushed = stage_loop(request, [&](const Tensors& given) {
    const Tensors next = push_forward(
        loop.body,
        joined(operands.first(loop.invariant_count), sublist(given, 0, loop.state_count),
               sublist(given, first_row, of_inputs.size())),
        joined(sublist(tangents, 0, loop.invariant_count),
               spread(sublist(given, loop.state_count), of_state),
               spread(sublist(given, first_row + of_inputs.size()), of_inputs)));
    Tensors gives = sublist(next, 0, loop.state_count);
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (results[i]) gives.push_back(or_zeros(next[results.size() + i], next[i]));
    }
    return gives;
  });
  return spread(sublist(pushed, loop.state_count), results);
}

}  // namespace bk::detail

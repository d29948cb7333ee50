// The reverse of a loop is a loop the other way, over values that the first one saves. Its tangent
// is a loop the same way, which saves nothing.

#include <algorithm>
#include <optional>

#include "bk/ops/elementwise.hpp"
#include "src/control/function_transforms.hpp"
#include "src/control/loop.hpp"
#include "src/control/residuals.hpp"
#include "src/core/fail.hpp"

namespace bk::detail {
namespace {

/// Of the marked values, those that can have a derivative.
Marks differentiable(const StagedFunction& body, const std::vector<int>& values, Marks marks) {
  for (std::size_t i = 0; i < values.size(); ++i)
    marks[i] = marks[i] && is_differentiable(body.example(values[i]).dtype());
  return marks;
}

/// One step and its VJP, in one recording. The step's own values get the same numbers whichever
/// results have gradients, so the values to save can be chosen before that is known.
struct StepVjp {
  /// `active` marks the body's inputs that need a gradient, and `given` the results that have one.
  StepVjp(const Loop& loop, const Marks& active, Marks given) : result_gradients(std::move(given)) {
    Stager stager;
    Tensors x;
    for (const int value : loop.body.inputs())
      x.push_back(stager.add_input(loop.body.example(value)));
    const Tape tape("grad", spread(marked(x, active), active),
                    [&](const Tensors& taped) { return loop.body(filled_from(taped, x)); });
    const auto values_of = [&](const Tensors& tensors) {
      std::vector<int> values;
      for (const Tensor& y : tensors) values.push_back(stager.value_of(y));
      return values;
    };
    inputs = values_of(x);
    outputs = values_of(tape.results());
    forward_values = stager.value_count();

    // The gradient of an invariant is added to a running total, in place where that is sparse.
    const auto gradient_like = [&](const Tensor& y) {
      return stager.add_input(example_of(y.shape(), y.dtype(), data_of(y).device));
    };
    Tensors totals(x.size()), gradients(outputs.size()), of_inputs;
    for (std::size_t i = 0; i < loop.invariant_count; ++i) {
      if (active[i]) totals[i] = gradient_like(x[i]);
    }
    // A part of the state that gets a gradient passes it to the step before, as one of its
    // results'.
    for (bool grew = true; grew;) {
      for (std::size_t i = 0; i < gradients.size(); ++i) {
        if (result_gradients[i] && !gradients[i].has_value())
          gradients[i] = gradient_like(tape.results()[i]);
      }
      of_inputs = tape.pull_onto(gradients, totals);
      grew = false;
      for (std::size_t part = 0; part < loop.state_count; ++part) {
        if (of_inputs[loop.invariant_count + part].has_value() && !result_gradients[part])
          grew = result_gradients[part] = true;
      }
    }
    for (std::size_t i = 0; i < x.size(); ++i) {
      if (i >= loop.invariant_count && i < loop.first_input()) {
        if (result_gradients[i - loop.invariant_count]) of_inputs[i] = or_zeros(of_inputs[i], x[i]);
      } else if (totals[i].has_value() && &data_of(of_inputs[i]) == &data_of(totals[i])) {
        of_inputs[i] = totals[i] = {};
      }
    }
    input_gradients = present(of_inputs);
    gradient_inputs =
        values_of(joined(marked(totals, present(totals)), marked(gradients, result_gradients)));
    closure = std::move(stager).finish(marked(of_inputs, input_gradients));
  }

  /// Its outputs are the gradients of the body's inputs that `input_gradients` marks.
  std::optional<Closure> closure;
  std::vector<int> inputs;
  std::vector<int> outputs;
  int forward_values = 0;
  /// The totals so far, and then the gradients of the results that `result_gradients` marks.
  std::vector<int> gradient_inputs;
  Marks result_gradients;
  Marks input_gradients;
};

/// What the forward loop leaves for the backward one.
struct Residuals {
  Tensors operands;
  Marks active;
  std::vector<int> values;  ///< Those of a step that are saved,
  Tensors stacks;           ///< and the rows of each.
  Tensor count;             ///< Of the steps that were taken, unless that is the loop's length.
};

Tensors run_backward(const Loop& loop, const Residuals& saved, const Tensors& gradients) {
  const StepVjp step(loop, saved.active, present(gradients));
  const auto& [joint, captures] = *step.closure;
  const Tensors& operands = saved.operands;

  // The state is the invariants' totals and the state's gradients, and the inputs start with the
  // outputs' gradients, as `gradient_inputs` has them.
  LoopRequest request{{loop.steps.length, !loop.steps.reverse,
                       saved.count.has_value() ? Steps::Ending::count : Steps::Ending::length},
                      {}};
  request.count = saved.count;
  for (std::size_t i = 0; i < loop.first_input(); ++i) {
    if (!step.input_gradients[i]) continue;
    request.state.push_back(or_zeros(
        i < loop.invariant_count ? Tensor() : gradients[i - loop.invariant_count], operands[i]));
  }
  const Tensors of_outputs = sublist(gradients, loop.state_count);
  request.inputs = joined(marked(of_outputs, present(of_outputs)), saved.stacks,
                          sublist(operands, loop.first_input()));

  const StagedFunction backward =
      joint.part(joined(sublist(joint.inputs(), 0, captures.size()),
                        sublist(step.inputs, 0, loop.invariant_count), step.gradient_inputs,
                        saved.values, sublist(step.inputs, loop.first_input())),
                 joint.outputs());
  const Tensors invariants = joined(captures, sublist(operands, 0, loop.invariant_count));
  return spread(
      stage_loop(request,
                 [&](const Tensors& given) { return backward(joined(invariants, given)); }),
      step.input_gradients);
}

}  // namespace

Linearized linearize_loop(const Loop& loop, Inputs operands, const Marks& wanted) {
  if (loop.steps.length == Steps::unbounded) {
    return {
        apply_loop(loop, operands), [](const Tensors&) -> Tensors {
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
  const StepVjp step(loop, saved.active,
                     differentiable(loop.body, loop.body.outputs(), dependence.results));
  saved.values = choose_residuals(step.closure->function, step.forward_values,
                                  sublist(step.inputs, loop.invariant_count, loop.state_count),
                                  sublist(step.inputs, loop.first_input()));
  const StagedFunction forward =
      step.closure->function.part(step.inputs, joined(step.outputs, saved.values));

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
  return {std::move(results), [loop, saved = std::move(saved)](const Tensors& gradients) {
            return run_backward(loop, saved, gradients);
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

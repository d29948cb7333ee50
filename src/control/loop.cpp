#include "src/control/loop.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "bk/ops/creation.hpp"
#include "bk/ops/rearrange.hpp"
#include "bk/ops/shape.hpp"
#include "src/control/host_loop.hpp"
#include "src/control/loop_invariants.hpp"

namespace bk::detail {
namespace {

/// Stages the body, and again if a weak part of the state has had to take on another type.
/// The function's inputs are its captures, `counts`, the state and the rows.
Closure stage_body(LoopRequest& request, const Tensors& counts, const FlatFunction& body) {
  Tensors& state = request.state;
  for (;;) {
    Tensors examples = joined(counts, state), types;
    for (const Tensor& x : request.inputs) {
      // The rows of a broadcast host scalar are read from memory like any others.
      examples.push_back(example_of(row_shape(x), x.dtype(), &x.device()));
    }
    Closure closure = stage(
        [&](const Tensors& given) {
          Tensors results = body(sublist(given, counts.size()));
          for (std::size_t i = 0; i < state.size(); ++i) {
            types.push_back(common_type(state[i], results[i], request.mismatch, i));
            results[i] = converted_like(results[i], types[i]);
          }
          return results;
        },
        examples);
    if (std::ranges::equal(state, types, have_same_type)) return closure;
    std::ranges::transform(state, types, state.begin(), converted_like);
  }
}

/// The results of a loop that takes no steps.
Tensors without_steps(const Loop& loop, Inputs operands) {
  Tensors results = sublist(operands, loop.invariant_count, loop.state_count);
  for (const int value : sublist(loop.body.outputs(), loop.state_count)) {
    const Tensor& row = loop.body.example(value);
    results.push_back(empty(stacked_shape(row, 0), row.dtype(), device_of(loop.body, operands)));
  }
  return results;
}

/// The loop as one over blocks of about the square root of its steps, each of them a checkpoint,
/// and another over the steps that are left.
Tensors in_blocks(const Loop& loop, Inputs operands) {
  const auto [length, reverse, ending] = loop.steps;
  const auto block = static_cast<std::int64_t>(std::ceil(std::sqrt(static_cast<double>(length))));
  const std::int64_t blocked = length / block * block;
  const Tensors invariants = sublist(operands, 0, loop.invariant_count);
  const auto some_steps = [&](std::int64_t count, const Tensors& state_and_inputs) {
    Loop part = loop;
    part.steps.length = count;
    return apply_loop(part, joined(invariants, state_and_inputs));
  };
  Tensors state = sublist(operands, loop.invariant_count, loop.state_count), block_inputs,
          last_inputs, block_outputs, last_outputs;
  for (const Tensor& x : operands.subspan(loop.first_input())) {
    Shape shape = x.shape();
    shape[0] = block;
    shape.insert(0, length / block);
    block_inputs.push_back(reshape(slice_axis(x, 0, {0, blocked}), shape));
    last_inputs.push_back(slice_axis(x, 0, {blocked, length}));
  }
  const auto advance = [&](const Tensors& results) {
    state = sublist(results, 0, loop.state_count);
    return sublist(results, loop.state_count);
  };
  const auto run_last = [&] {
    if (blocked < length)
      last_outputs = advance(some_steps(length - blocked, joined(state, last_inputs)));
  };

  if (reverse) run_last();
  Steps blocks = loop.steps;
  blocks.length = length / block;
  block_outputs = advance(stage_loop({blocks, state, block_inputs}, [&](const Tensors& given) {
    return call_checkpoint(given, [&](const Tensors& x) { return some_steps(block, x); });
  }));
  if (!reverse) run_last();

  for (std::size_t i = 0; i < block_outputs.size(); ++i) {
    Shape shape = row_shape(block_outputs[i]);
    shape[0] = blocked;
    const Tensor rows = reshape(block_outputs[i], shape);
    state.push_back(last_outputs.empty() ? rows : concat({rows, last_outputs[i]}));
  }
  return state;
}

Tensors run_loop(const Loop& loop, Inputs operands) {
  // Hoisting from a loop that may take no steps waits until now, so that no gradient goes through
  // what is hoisted.
  const auto [lean, lean_operands] = loop.steps.ending == Steps::Ending::length
                                         ? LoopCall{loop, joined(operands)}
                                         : hoist_invariants({loop, joined(operands)});
  if (Graph* graph = active_graph()) return record(*graph, lean, lean_operands);
  return run_on_host(lean, lean_operands);
}

}  // namespace

Tensors stage_loop(LoopRequest request, const FlatFunction& body) {
  const Tensors counts = request.count.has_value() ? Tensors{request.count} : Tensors();
  const auto [function, captures] = stage_body(request, counts, body);
  // Any count is the first invariant.
  std::vector<int> inputs = function.inputs();
  const auto after_captures = inputs.begin() + std::ssize(captures);
  std::rotate(inputs.begin(), after_captures, after_captures + std::ssize(counts));
  LoopCall call{{function.part(inputs, function.outputs()), request.steps,
                 counts.size() + captures.size(), request.state.size()},
                joined(counts, captures, request.state, request.inputs)};
  if (request.steps.length == 0) return without_steps(call.loop, call.operands);

  const Marks changes = changing_state(call.loop);
  call = keep_state(call, changes);
  if (request.steps.ending == Steps::Ending::length) call = hoist_invariants(call);
  const bool blocks = request.checkpoint && request.steps.length != Steps::unbounded &&
                      Level::innermost() != nullptr;
  const Tensors results = (blocks ? in_blocks : apply_loop)(call.loop, call.operands);

  auto next = results.begin();
  for (std::size_t i = 0; i < changes.size(); ++i) {
    if (changes[i]) request.state[i] = *next++;
  }
  return joined(request.state, std::span(next, results.end()));
}

Tensors apply_loop(const Loop& loop, Inputs operands) {
  return apply_rules(
      Loop::name, operands,
      {.run = [loop](Inputs x) { return run_loop(loop, x); },
       .batched = [loop](const Batch& x) { return loop_batched(loop, x); },
       .linearize = [loop](Inputs x,
                           const Marks& wanted) { return linearize_loop(loop, x, wanted); },
       .tangents = [loop](Inputs x, const Tensors& given) { return loop_tangents(loop, x, given); },
       .dependent = [loop](const Marks& marks) { return Dependence(loop, marks).results; }});
}

Dependence::Dependence(const Loop& loop, const Marks& operands) : inputs(operands) {
  for (bool grew = true; grew;) {
    grew = false;
    results = loop.body.dependent_outputs(inputs);
    steps = loop.steps.ending == Steps::Ending::count  ? inputs[0]
            : loop.steps.ending == Steps::Ending::test ? inputs[loop.invariant_count]
                                                       : false;
    if (steps) results.assign(results.size(), true);
    for (std::size_t part = 0; part < loop.state_count; ++part) {
      auto input = inputs[loop.invariant_count + part];
      grew = grew || (results[part] && !input);
      input = results[part] = results[part] || input;
    }
  }
}

LoopRequest same_steps(const Loop& loop, Inputs operands, Tensors state, Tensors inputs) {
  return {loop.steps, std::move(state), std::move(inputs),
          loop.steps.ending == Steps::Ending::count ? operands[0] : Tensor()};
}

}  // namespace bk::detail

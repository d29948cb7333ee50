// Branches and loops. Each is compiled whole if its shapes are the same on every turn. Otherwise
// its condition is read on the host, and only its body is compiled.

#include "bk/control.hpp"

#include "bk/detail/inspect.hpp"
#include "bk/vmap.hpp"
#include "src/core/graph.hpp"
#include "src/model/ops/common.hpp"

namespace bk::detail::onnx {
namespace {

bool has_contents(const Tensor& x) { return !data_of(stop_gradient(x)).is_symbolic(); }

/// Counts and conditions may have axes of size 1.
Tensor scalar(const Tensor& x) { return reshape(x, {}); }

Tensors own_operands(const Call& call, int first, int stop) {
  Tensors operands;
  for (int i = first; i < stop; ++i) operands.push_back(call[i]);
  return operands;
}

/// For a subgraph within a compiled loop or branch.
Tensors run_on_tensors(const Call& call, std::string_view attribute, const Tensors& inputs) {
  return as_tensors(call.run_subgraph(attribute, as_values(inputs)),
                    "a result of a compiled loop or branch");
}

Values branch(const Call& call) {
  if (has_contents(call[0]))
    return call.run_subgraph(call[0].item<bool>() ? "then_branch" : "else_branch", {});
  return as_values(cond(
      scalar(call[0]), [&] { return run_on_tensors(call, "then_branch", {}); },
      [&] { return run_on_tensors(call, "else_branch", {}); }));
}

/// What a loop that makes no turn collects of one of its body's outputs.
Tensor stack_of_none(const Call& call, std::size_t output) {
  const auto found = call.node.attributes.find("body");
  const auto* body =
      found == call.node.attributes.end() ? nullptr : std::get_if<Subgraph>(&found->second);
  require(body != nullptr && output < body->outputs.size() && body->outputs[output].dtype,
          "it makes no turn, and its body does not declare the type of output {}", output);
  Shape shape{0};
  for (const int64_t size : body->outputs[output].shape.value_or(Shape()))
    shape.push_back(std::max<int64_t>(size, 0));
  return zeros(shape, *body->outputs[output].dtype, call.device);
}

/// One turn of a Loop.
struct Turn {
  /// The body takes the count, the condition and the carried values. It gives the last two, and
  /// then values that are stacked over the turns.
  Turn(const Call& call, const Tensor& number, const Tensor& going_on, Values given) {
    const auto count = std::ssize(given);
    given.insert(given.begin(), {{astype(number, int64).to(call.device)}, {going_on}});
    const Values results = call.run_subgraph("body", given);
    require(std::ssize(results) == 1 + call.outputs(),
            "its body gives {} values, and should give {}", results.size(), 1 + call.outputs());
    condition = results[0].tensor;
    carried.assign(results.begin() + 1, results.begin() + 1 + count);
    collected = as_tensors({results.begin() + 1 + count, results.end()}, "a collected value");
  }

  Tensors carried_tensors() const {
    return as_tensors(carried, "a value that a compiled loop carries");
  }

  Tensor condition;
  Values carried;
  Tensors collected;
};

Tensor first_condition(const Call& call) {
  return call.has(1) ? call[1] : ones({}, bool_, call.device);
}

/// A constant for the body, which runs only while its condition is true.
Tensor true_condition(const Call& call) {
  const TracePause pause;
  return ones(call.has(1) ? call[1].shape() : Shape(), bool_, call.device);
}

/// For a loop whose condition, if it has one, stays true.
Tensors counted_loop(const Call& call, int64_t turns) {
  using State = std::pair<Tensor, Tensors>;
  const auto step = [&](const State& state) {
    const Turn turn(call, state.first, true_condition(call), as_values(state.second));
    require(!call.has(1) || turn.condition.item<bool>(), "it ends early");
    return std::pair(State(state.first + 1, turn.carried_tensors()), turn.collected);
  };
  auto [last, stacks] =
      scan(step, State(0, own_operands(call, 2, call.count())), {.length = turns});
  last.second.insert(last.second.end(), stacks.begin(), stacks.end());
  return last.second;
}

/// For a loop that collects nothing, whose number of turns therefore decides no shape.
Tensors conditional_loop(const Call& call, std::optional<int64_t> max_steps) {
  using State = std::tuple<Tensor, Tensor, Tensors>;
  const auto goes_on = [&](const State& state) {
    const auto& [number, condition, carried] = state;
    return call.has(0) ? logical_and(condition, number < scalar(call[0])) : condition;
  };
  const auto step = [&](const State& state) {
    const auto& [number, condition, carried] = state;
    const Turn turn(call, number, true_condition(call), as_values(carried));
    return State(number + 1, call.has(1) ? scalar(turn.condition) : condition,
                 turn.carried_tensors());
  };
  return std::get<2>(while_loop(
      goes_on, step, State(0, scalar(first_condition(call)), own_operands(call, 2, call.count())),
      {.max_steps = max_steps}));
}

Values loop_by_turns(const Call& call) {
  Values carried;
  for (int i = 2; i < call.count(); ++i) carried.push_back(call.value(i));
  std::vector<Tensors> collected(call.outputs() - carried.size());
  const int64_t turns = call.has(0) ? call[0].item<int64_t>() : INT64_MAX;
  Tensor condition = first_condition(call);
  for (int64_t number = 0; number < turns && (!call.has(1) || condition.item<bool>()); ++number) {
    Turn turn(call, number, condition, std::move(carried));
    condition = turn.condition;
    carried = std::move(turn.carried);
    for (std::size_t i = 0; i < collected.size(); ++i) collected[i].push_back(turn.collected[i]);
  }
  for (const Tensors& parts : collected)
    carried.push_back({parts.empty() ? stack_of_none(call, 1 + carried.size()) : stack(parts)});
  return carried;
}

Values loop(const Call& call) {
  require(call.has(0) || call.has(1),
          "it has neither a count nor a condition, and so would never end");
  const int collected = call.outputs() - std::max(call.count() - 2, 0);
  require(collected >= 0, "it has fewer outputs than carried values");
  std::optional<int64_t> turns;
  if (call.has(0) && has_contents(call[0])) turns = std::max<int64_t>(call[0].item<int64_t>(), 0);
  const Tensor condition = first_condition(call);
  if (!call.sequences.empty() ||
      (has_contents(condition) && (turns == 0 || !condition.item<bool>())))
    return loop_by_turns(call);

  const bool differentiated = std::ranges::any_of(call.operands, carries_gradient);
  std::optional<Tensors> results;
  // One trace of a conditional loop serves every count.
  if (collected == 0 && !is_within_transform())
    results =
        call.try_compiled({}, [](const Call& traced) { return conditional_loop(traced, {}); });
  if (!results && turns && has_contents(condition))
    results = call.try_compiled({*turns},
                                [&](const Call& traced) { return counted_loop(traced, *turns); });
  if (!results && collected == 0 && is_within_transform()) {
    // Turn by turn, a gradient needs no bound on their number. That fails if they are traced.
    if (differentiated)
      results = call.try_compiled({}, [](const Call& traced) {
        return as_tensors(loop_by_turns(traced), "a carried value");
      });
    if (!results)
      results = call.try_compiled(
          {}, [&](const Call& traced) { return conditional_loop(traced, turns); });
  }
  return results ? as_values(*results) : loop_by_turns(call);
}

/// Scan from opset 9, on the states and then the inputs.
Tensors scan_over(const Call& call, const Tensors& operands) {
  const int64_t input_count = call.integer("num_scan_inputs");
  const int64_t state_count = std::ssize(operands) - input_count;
  require(input_count > 0 && state_count >= 0 && state_count <= call.outputs(),
          "num_scan_inputs, {}, does not fit its inputs and outputs", input_count);
  const auto entry = [&](std::string_view attribute, std::size_t i) {
    const Integers list = call.integers(attribute);
    require(list.empty() || i < list.size(), "{} has too few entries", attribute);
    return list.empty() ? 0 : list[i];
  };
  const auto directed = [](const Tensor& x, int64_t backward) {
    return backward != 0 ? flip(x, 0) : x;
  };
  Tensors inputs(operands.begin() + state_count, operands.end());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const int axis = axis_within(entry("scan_input_axes", i), inputs[i].ndim());
    inputs[i] = directed(moveaxis(inputs[i], axis, 0),
                         entry(call.opset() < 9 ? "directions" : "scan_input_directions", i));
  }
  const auto step = [&](Tensors state, const Tensors& rows) {
    state.insert(state.end(), rows.begin(), rows.end());
    const Tensors results = run_on_tensors(call, "body", state);
    require(std::ssize(results) == call.outputs(), "its body gives {} values, and should give {}",
            results.size(), call.outputs());
    const auto first_row = results.begin() + state_count;
    return std::pair(Tensors(results.begin(), first_row), Tensors(first_row, results.end()));
  };
  auto [results, stacks] =
      scan(step, Tensors(operands.begin(), operands.begin() + state_count), inputs);
  for (std::size_t i = 0; i < stacks.size(); ++i) {
    results.push_back(moveaxis(directed(stacks[i], entry("scan_output_directions", i)), 0,
                               axis_within(entry("scan_output_axes", i), stacks[i].ndim())));
  }
  return results;
}

/// In opset 8 the first operand gives the sequences' lengths, and the rest have a batch axis.
Tensors scan_of_any_opset(const Call& call) {
  if (call.opset() >= 9) return scan_over(call, own_operands(call, 0, call.count()));
  if (call.has(0)) fail<UnsupportedError>("sequence_lens is not supported");
  return vmap([&](const Tensors& x) { return scan_over(call, x); })(
      own_operands(call, 1, call.count()));
}

Tensors scan_node(const Call& call) {
  const std::optional<Tensors> results =
      call.sequences.empty() ? call.try_compiled({}, scan_of_any_opset) : std::nullopt;
  return results ? *results : scan_of_any_opset(call);
}

}  // namespace

Operators control_operators() {
  return {
      {"If", branch, "then_branch else_branch", uncompiled},
      {"Loop", loop, "body", uncompiled},
      {"Scan", scan_node,
       "body num_scan_inputs directions scan_input_axes scan_input_directions scan_output_axes "
       "scan_output_directions",
       uncompiled},
  };
}

}  // namespace bk::detail::onnx

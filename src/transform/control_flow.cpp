#include "src/transform/control_flow.hpp"

#include <algorithm>

#include "src/core/stager.hpp"

namespace bk::detail {
namespace {

/// A result that a branch may pass through unchanged is updated in place if it is larger than this.
constexpr std::int64_t max_copied_result = 64;

/// `x` in memory, where a body can read it.
Tensor in_memory(Graph& graph, const Tensor& x, Device& device) {
  if (data_of(x).device != nullptr) return x;
  return x.ndim() == 0 ? graph.record_copy(x) : x.to(device);
}

/// A copy that the call may overwrite. The compiler elides it if nothing reads `x` afterwards.
Tensor private_copy(Graph& graph, const Tensor& x) {
  return x.size() == 0 ? x : graph.record_copy(x, x.size() > max_copied_result);
}

/// Empty tensors are never traced.
Tensors without_empty_slots(Tensors results) {
  for (Tensor& y : results) {
    if (y.size() == 0) y = allocate_tensor(y.shape(), y.dtype(), y.device());
  }
  return results;
}

/// The value that `value` is made from by updates alone, which may be itself.
int before_updates(const StagedOps& recording, int value) {
  for (int op = recording.values[value].op; op >= 0 && recording.ops[op].updates;
       op = recording.values[value].op)
    value = recording.ops[op].operands[0];
  return value;
}

/// The input that one of the functions gives back, perhaps updated, as this result and as no
/// earlier one, or -1.
int passed_through(const Branch& branch, std::size_t result) {
  const auto input_of = [&](std::size_t number) {
    const std::vector<int>& inputs = branch.if_true.inputs();
    for (const StagedFunction* function : {&branch.if_false, &branch.if_true}) {
      const auto found = std::ranges::find(
          inputs, before_updates(function->recording(), function->outputs()[number]));
      if (found != inputs.end() && function->example(*found).size() > max_copied_result)
        return static_cast<int>(found - inputs.begin());
    }
    return -1;
  };
  const int input = input_of(result);
  for (std::size_t earlier = 0; earlier < result && input >= 0; ++earlier) {
    if (input_of(earlier) == input) return -1;
  }
  return input;
}

/// A part of the state is live if a live output needs it, on this step or a later one.
LiveParts live_parts(const Loop& loop, Marks results) {
  if (loop.steps.ending == Steps::Ending::test) results[0] = true;
  for (;;) {
    Marks operands = loop.body.giving(results).used_inputs();
    if (loop.steps.ending == Steps::Ending::count) operands[0] = true;
    bool grew = false;
    for (std::size_t part = 0; part < loop.state_count; ++part) {
      grew = grew || (operands[loop.invariant_count + part] && !results[part]);
      operands[loop.invariant_count + part] = results[part] =
          results[part] || operands[loop.invariant_count + part];
    }
    if (!grew) return {operands, results};
  }
}

LiveParts live_parts(const Branch& branch, const Marks& results) {
  const Marks if_true = branch.if_true.giving(results).used_inputs();
  const Marks if_false = branch.if_false.giving(results).used_inputs();
  Marks operands{true};
  for (std::size_t i = 0; i < if_true.size(); ++i) operands.push_back(if_true[i] || if_false[i]);
  return {operands, results};
}

}  // namespace

Shape row_shape(const Tensor& x) {
  Shape shape = x.shape();
  shape.erase(0);
  return shape;
}

Shape stacked_shape(const Tensor& x, std::int64_t length) {
  Shape shape = x.shape();
  shape.insert(0, length);
  return shape;
}

Device& device_of(const StagedFunction& body, Inputs operands) {
  if (body.recording().device != nullptr) return *body.recording().device;
  for (const Tensor& x : operands) {
    if (data_of(x).device != nullptr) return x.device();
  }
  for (const int value : body.outputs()) {
    if (data_of(body.example(value)).device != nullptr) return body.example(value).device();
  }
  const Graph* graph = enclosing_graph();
  return graph != nullptr && graph->device() != nullptr ? *graph->device() : default_device();
}

Tensors record(Graph& graph, const Loop& loop, Inputs operands) {
  Device& device = device_of(loop.body, operands);
  Tensors placed, examples;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const Tensor& x = operands[i];
    if (i < loop.invariant_count || i >= loop.first_input()) {
      placed.push_back(in_memory(graph, x, device));
    } else {
      placed.push_back(private_copy(graph, x.ndim() == 0 ? x : x.to(device)));
      examples.push_back(placed.back());
    }
  }
  for (const int value : sublist(loop.body.outputs(), loop.state_count)) {
    const Tensor& row = loop.body.example(value);
    examples.push_back(example_of(stacked_shape(row, loop.steps.length), row.dtype(), &device));
  }
  return without_empty_slots(graph.record_control_flow(Loop::name, CallDescription(loop), placed,
                                                       examples, loop.body.recording().device));
}

Tensors record(Graph& graph, const Branch& branch, Inputs operands) {
  Device& device = device_of(branch.if_true, operands);
  Tensors placed, examples;
  for (const Tensor& x : operands) placed.push_back(in_memory(graph, x, device));
  for (std::size_t i = 0; i < branch.if_true.outputs().size(); ++i) {
    if (const int input = passed_through(branch, i); input >= 0)
      placed[input + 1] = private_copy(graph, placed[input + 1]);
    const TensorData& like = data_of(branch.if_true.example(branch.if_true.outputs()[i]));
    const bool on_host = like.device == nullptr && like.shape.empty();
    examples.push_back(example_of(like.shape, like.dtype, on_host ? nullptr : &device, like.weak));
  }
  return without_empty_slots(graph.record_control_flow(
      Branch::name, CallDescription(branch), placed, examples, branch.if_true.recording().device));
}

LiveParts live_parts(const CallNode& node, const Marks& needed) {
  if (!node.is_control_flow)
    return {Marks(node.operands.size(), true), Marks(node.results.size(), true)};
  const Loop* loop = node.description.work().as<Loop>();
  LiveParts live = loop != nullptr ? live_parts(*loop, needed)
                                   : live_parts(*node.description.work().as<Branch>(), needed);
  for (std::size_t i = 0; i < node.operands.size(); ++i)
    live.operands[i] = live.operands[i] && node.operands[i].size() != 0;
  for (std::size_t i = 0; i < node.results.size(); ++i)
    live.results[i] = live.results[i] && node.results[i].size() != 0;
  return live;
}

int overwritten_operand(const CallNode& node, std::size_t result) {
  if (const Loop* loop = node.description.work().as<Loop>())
    return result < loop->state_count ? static_cast<int>(loop->invariant_count + result) : -1;
  const Branch* branch = node.description.work().as<Branch>();
  const int input = branch != nullptr ? passed_through(*branch, result) : -1;
  return input < 0 ? -1 : input + 1;
}

}  // namespace bk::detail

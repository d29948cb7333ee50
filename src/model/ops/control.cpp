// Branches and loops. Their conditions are read on the host, and their bodies are compiled.

#include "src/model/ops/common.hpp"

namespace bk::detail::onnx {
namespace {

Tensors branch(const Call& call) {
  return call.run_subgraph(call[0].item<bool>() ? "then_branch" : "else_branch", {});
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

/// The body takes the count, the condition and the carried values. It gives the last two, and then
/// values that are stacked over the turns.
Tensors loop(const Call& call) {
  require(call.has(0) || call.has(1),
          "it has neither a count nor a condition, and so would never end");
  Tensors carried;
  for (int i = 2; i < call.count(); ++i) carried.push_back(call[i]);
  require(call.outputs() >= std::ssize(carried), "it has fewer outputs than carried values");
  std::vector<Tensors> collected(call.outputs() - carried.size());
  const int64_t turns = call.has(0) ? call[0].item<int64_t>() : INT64_MAX;
  Tensor condition = call.has(1) ? call[1].to(call.device) : ones({}, bool_, call.device);
  for (int64_t turn = 0; turn < turns && (!call.has(1) || condition.item<bool>()); ++turn) {
    carried.insert(carried.begin(), {full({}, turn, int64, call.device), condition});
    const Tensors results = call.run_subgraph("body", carried);
    require(std::ssize(results) == 1 + call.outputs(),
            "its body gives {} values, and should give {}", results.size(), 1 + call.outputs());
    condition = results[0];
    carried.assign(results.begin() + 1, results.end() - std::ssize(collected));
    for (std::size_t i = 0; i < collected.size(); ++i)
      collected[i].push_back(results[1 + carried.size() + i]);
  }
  for (const Tensors& parts : collected)
    carried.push_back(parts.empty() ? stack_of_none(call, 1 + carried.size()) : stack(parts));
  return carried;
}

}  // namespace

Operators control_operators() {
  return {
      {"If", branch, "then_branch else_branch", uncompiled, operands<0>},
      {"Loop", loop, "body", uncompiled, operands<0, 1>},
  };
}

}  // namespace bk::detail::onnx

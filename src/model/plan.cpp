#include "src/model/plan.hpp"

#include <algorithm>

namespace bk::detail::onnx {
namespace {

bool has_subgraph(const Node& node) {
  return std::ranges::any_of(node.attributes, [](const auto& entry) {
    return std::holds_alternative<Subgraph>(entry.second);
  });
}

/// Calls `visit` with each operand's value and use.
template <class Visit>
void for_operands(const PlannedNode& planned, Visit visit) {
  for (int i = 0; i < std::ssize(planned.node.inputs); ++i) {
    if (planned.use_of(i) != Use::none) visit(planned.node.inputs[i], planned.use_of(i));
  }
}

template <class Visit>
void for_outputs(const PlannedNode& planned, Visit visit) {
  for (const int value : planned.node.outputs) {
    if (value != absent) visit(value);
  }
}

void choose_host_nodes(const Graph& graph, std::vector<PlannedNode>& nodes) {
  std::vector<bool> known(graph.value_count), wanted(graph.value_count);
  for (const auto& [value, constant] : graph.constants) known[value] = true;
  for (const PlannedNode& planned : nodes) {
    bool all_known = !has_subgraph(planned.node) && !planned.op->body.gives_values() &&
                     (planned.op->traits & drawing) == 0;
    for_operands(planned, [&](int value, Use use) {
      all_known = all_known && (use == Use::form || known[value]);
    });
    for_outputs(planned, [&](int value) { known[value] = all_known; });
  }
  for (std::size_t left = nodes.size(); left > 0; --left) {
    PlannedNode& planned = nodes[left - 1];
    for_outputs(planned, [&](int value) {
      planned.on_host = planned.on_host || (known[value] && wanted[value]);
    });
    for_operands(planned,
                 [&](int value, Use use) { wanted[value] = wanted[value] || use == Use::host; });
  }
}

/// A stage ends before a node that reads what the stage computes on the device.
std::vector<Stage> split_into_stages(const Graph& graph, const std::vector<PlannedNode>& nodes) {
  std::vector<Stage> stages;
  std::vector<int> computed_at(graph.value_count, -1);
  for (int i = 0; i < std::ssize(nodes); ++i) {
    const PlannedNode& planned = nodes[i];
    const bool compiled = planned.on_host || (planned.op->traits & uncompiled) == 0;
    bool splits = stages.empty() || !compiled || !stages.back().compiled;
    for_operands(planned, [&](int value, Use use) {
      splits = splits || (use == Use::host && computed_at[value] >= stages.back().first);
    });
    if (splits) stages.push_back({.first = i, .compiled = compiled});
    stages.back().stop = i + 1;
    if (!planned.on_host) for_outputs(planned, [&](int value) { computed_at[value] = i; });
  }
  return stages;
}

void connect_stages(const Graph& graph, Plan& plan) {
  std::vector<Stage*> producer(graph.value_count);
  plan.last_use.assign(graph.value_count, -1);
  for (Stage& stage : plan.stages) {
    for (int number = stage.first; number < stage.stop; ++number) {
      for_operands(plan.nodes[number], [&](int value, Use use) {
        plan.last_use[value] = number;
        if (graph.constants.contains(value) || producer[value] == &stage) return;
        (use == Use::host ? stage.read : stage.arguments).push_back(value);
        if (producer[value] != nullptr) producer[value]->results.push_back(value);
      });
      for_outputs(plan.nodes[number], [&](int value) { producer[value] = &stage; });
    }
  }
  for (const int value : graph.outputs) {
    plan.last_use[value] = static_cast<int>(plan.nodes.size());
    if (producer[value] != nullptr) producer[value]->results.push_back(value);
  }
  for (Stage& stage : plan.stages) {
    for (std::vector<int>* list : {&stage.arguments, &stage.read, &stage.results}) {
      std::ranges::sort(*list);
      list->erase(std::unique(list->begin(), list->end()), list->end());
    }
  }
}

}  // namespace

Use PlannedNode::use_of(int operand) const {
  if (node.inputs[operand] == absent) return Use::none;
  const unsigned bit = operand < std::min(node.own_inputs, 32) ? 1U << operand : 0;
  if ((op->form_only & bit) != 0) return Use::form;
  return on_host || (op->read & bit) != 0 ? Use::host : Use::device;
}

Plan make_plan(const Graph& graph) {
  Plan plan;
  for (const Node& node : graph.nodes) plan.nodes.push_back({node, find_operator(node.op)});
  choose_host_nodes(graph, plan.nodes);
  plan.stages = split_into_stages(graph, plan.nodes);
  connect_stages(graph, plan);
  return plan;
}

}  // namespace bk::detail::onnx

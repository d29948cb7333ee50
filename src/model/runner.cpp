#include "src/model/runner.hpp"

#include <algorithm>
#include <bit>

#include "bk/ops/elementwise.hpp"
#include "bk/ops/shape.hpp"
#include "src/core/graph.hpp"
#include "src/core/registry.hpp"

namespace bk::detail::onnx {
namespace {

/// Constant nodes become constants, as weights are.
void lift_constants(Graph& graph) {
  std::erase_if(graph.nodes, [&](const Node& node) {
    if (node.op != "Constant" || !node.inputs.empty() || node.outputs.size() != 1 ||
        node.outputs[0] == absent)
      return false;
    graph.constants[node.outputs[0]] =
        apply_operator(*find_operator(node.op), {node, {}, host_device(), {}})[0].tensor;
    return true;
  });
}

/// The values of `x`, now, on the host.
Tensor fetched(const Tensor& x) {
  const Tensor plain = stop_gradient(x);
  require_concrete("a model's shapes or steps depend on this value", plain);
  const TracePause pause;
  return plain.to(host_device());
}

void add_to_key(const Tensor& x, Integers& key) {
  key.insert(key.end(), {static_cast<int64_t>(x.dtype()), x.ndim()});
  key.insert(key.end(), x.shape().begin(), x.shape().end());
  const std::size_t start = key.size(), bytes = x.size() * itemsize(x.dtype());
  key.resize(start + (bytes + 7) / 8);
  x.copy_bytes_to(std::as_writable_bytes(std::span(key).subspan(start)).first(bytes));
}

}  // namespace

Runner::Runner(Graph graph, Device& device)
    : device_(device), inputs_(graph.inputs), outputs_(graph.outputs) {
  lift_constants(graph);
  plan_ = make_plan(graph);
  traces_.resize(plan_.stages.size());
  place_constants(graph);
  for (PlannedNode& planned : plan_.nodes) {
    if ((planned.op->traits & drawing) != 0) streams_.try_emplace(&planned.node);
    for (auto& [name, attribute] : planned.node.attributes) {
      if (auto* subgraph = std::get_if<Subgraph>(&attribute))
        subgraphs_[{&planned.node, name}] =
            std::make_unique<Runner>(*std::exchange(subgraph->graph, {}), device);
    }
  }
}

void Runner::seed(std::mt19937_64& seeds) const {
  for (const auto& [node, stream] : streams_) {
    const auto found = node->attributes.find("seed");
    const Attribute own = found == node->attributes.end() ? Attribute() : found->second;
    // Dropout's is an integer, and those of the other ops are floats.
    stream.seed(std::holds_alternative<int64_t>(own) ? std::get<int64_t>(own)
                : std::holds_alternative<double>(own)
                    ? std::bit_cast<int64_t>(std::get<double>(own))
                    : seeds());
  }
  for (const auto& [place, subgraph] : subgraphs_) subgraph->seed(seeds);
}

void Runner::place_constants(const Graph& graph) {
  for (const PlannedNode& planned : plan_.nodes) {
    for (int i = 0; i < std::ssize(planned.node.inputs); ++i) {
      const auto found = graph.constants.find(planned.node.inputs[i]);
      if (found == graph.constants.end()) continue;
      const auto& [value, constant] = *found;
      if (planned.use_of(i) != Use::device) {
        host_constants_[value].tensor = constant;
      } else if (!device_constants_.contains(value)) {
        const auto arrange = i == 1 ? planned.op->arrange_weights : nullptr;
        device_constants_[value].tensor =
            arrange != nullptr ? arrange(constant.to(device_)) : constant.to(device_);
      }
    }
  }
  for (const int value : outputs_) {
    if (graph.constants.contains(value))
      device_constants_.try_emplace(value, Value{graph.constants.at(value).to(device_)});
  }
}

std::vector<bool> Runner::used_inputs() const {
  std::vector<bool> taken(plan_.last_use.size()), used;
  for (const PlannedNode& planned : plan_.nodes) {
    for (int i = 0; i < std::ssize(planned.node.inputs); ++i) {
      if (planned.use_of(i) >= Use::host) taken[planned.node.inputs[i]] = true;
    }
  }
  for (const int value : outputs_) taken[value] = true;
  for (const int value : inputs_) used.push_back(taken[value]);
  return used;
}

Values Runner::operator()(const Values& inputs) const {
  require(inputs.size() == inputs_.size(), "the graph takes {} inputs, and is given {}",
          inputs_.size(), inputs.size());
  Store values;
  for (std::size_t i = 0; i < inputs.size(); ++i) values[inputs_[i]] = inputs[i];
  for (int number = 0; number < std::ssize(plan_.stages); ++number) {
    const Stage& stage = plan_.stages[number];
    if (stage.compiled) {
      run_compiled(number, values);
    } else {
      run_nodes(stage, values, {});
    }
  }
  Values outputs;
  for (const int value : outputs_) {
    Tensor& y =
        outputs.emplace_back((values.contains(value) ? values : device_constants_).at(value))
            .tensor;
    if (y.has_value()) y = y.to(device_);
  }
  return outputs;
}

void Runner::run_compiled(int number, Store& values) const {
  const Stage& stage = plan_.stages[number];
  Leaves arguments;
  Store read;
  for (const int value : stage.read)
    add_to_key(read[value].tensor = fetched(values.at(value).tensor), arguments.structure);
  for (const int value : stage.arguments)
    arguments.tensors.push_back(values.at(value).tensor.to(device_));

  const Traces::Outcome outcome =
      traces_[number].run(arguments, [&](const Tensor* stand_ins, Leaves& results) {
        Store traced;
        for (const int value : stage.arguments) traced[value].tensor = *stand_ins++;
        run_nodes(stage, traced, read);
        for (const int value : stage.results) {
          const bool leaves = plan_.last_use[value] == std::ssize(plan_.nodes);
          const Tensor& y = traced.at(value).tensor;
          results.tensors.push_back(leaves ? contiguous(y) : y);
        }
        return nullptr;
      });
  for (std::size_t i = 0; i < stage.results.size(); ++i)
    values[stage.results[i]].tensor = outcome.tensors[i];
  for (const std::vector<int>* used : {&stage.read, &stage.arguments}) {
    for (const int value : *used) {
      if (plan_.last_use[value] < stage.stop) values.erase(value);
    }
  }
}

void Runner::run_nodes(const Stage& stage, Store& values, const Store& read) const {
  for (int number = stage.first; number < stage.stop; ++number) {
    const PlannedNode& planned = plan_.nodes[number];
    const Node& node = planned.node;
    std::optional<TracePause> pause;
    if (planned.on_host) pause.emplace();

    Call call{node, {}, planned.on_host ? host_device() : device_, {}};
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
      const Use use = planned.use_of(i);
      const int value = node.inputs[i];
      const Store& constants = use == Use::device ? device_constants_ : host_constants_;
      const Store& source = constants.contains(value)                  ? constants
                            : use == Use::host && read.contains(value) ? read
                                                                       : values;
      const auto [x, sequence] = use == Use::none ? Value() : source.at(value);
      if (sequence != nullptr) call.sequences[i] = sequence;
      call.operands.push_back(!x.has_value()       ? x
                              : use == Use::host   ? fetched(x)
                              : use == Use::device ? x.to(device_)
                                                   : x);
    }
    if (streams_.contains(&node)) call.stream = &streams_.at(&node);
    if (!planned.on_host) connect(call, traces_[&stage - plan_.stages.data()]);
    const Values results = apply_operator(*planned.op, call);
    for (int i = 0; i < call.outputs(); ++i) {
      if (call.wants(i) && plan_.last_use[node.outputs[i]] > number)
        values[node.outputs[i]] = results[i];
    }
    for (const int value : node.inputs) {
      if (value != absent && plan_.last_use[value] == number) values.erase(value);
    }
  }
}

void Runner::connect(Call& call, const Traces& traces) const {
  call.run_subgraph = [&](std::string_view attribute, const Values& inputs) {
    return run_subgraph(call, attribute, inputs);
  };
  call.try_compiled = [&](const Integers& key,
                          const std::function<Tensors(const Call&)>& function) {
    return try_compiled(call, traces, key, function);
  };
}

std::optional<Tensors> Runner::try_compiled(
    const Call& call, const Traces& traces, const Integers& key,
    const std::function<Tensors(const Call&)>& function) const {
  // Constants stay constants, since they may give shapes.
  const auto is_constant = [&](std::size_t i) {
    return device_constants_.contains(call.node.inputs[i]);
  };
  Leaves arguments{call.operands, key};
  arguments.structure.push_back(std::ssize(key));
  const Traces::Outcome outcome = traces.run(
      arguments, [&](const Tensor* stand_ins, Leaves& results) -> std::shared_ptr<const void> {
        Call traced = call;
        for (std::size_t i = 0; i < traced.operands.size(); ++i) {
          if (!is_constant(i)) traced.operands[i] = stand_ins[i];
        }
        connect(traced, traces);
        try {
          results.tensors = function(traced);
          return std::make_shared<bool>();
        } catch (const Error&) {
          // If the fault is the model's own, the other way of running reports it.
          return nullptr;
        }
      });
  return outcome.form != nullptr ? std::optional(outcome.tensors) : std::nullopt;
}

Values Runner::run_subgraph(const Call& call, std::string_view attribute, Values inputs) const {
  const auto found = subgraphs_.find({&call.node, attribute});
  require(found != subgraphs_.end(), "the graph {} is missing", attribute);
  const auto& subgraph = std::get<Subgraph>(call.node.attributes.find(attribute)->second);
  for (int i = 0; i < subgraph.captured; ++i)
    inputs.push_back(call.value(subgraph.first_captured + i));
  return (*found->second)(inputs);
}

}  // namespace bk::detail::onnx

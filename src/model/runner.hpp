#pragma once

#include <unordered_map>

#include "bk/compile.hpp"
#include "src/model/plan.hpp"

namespace bk::detail::onnx {

/// Runs a graph on one device, a stage at a time.
class Runner {
 public:
  Runner(Graph graph, Device& device);

  Tensors operator()(const Tensors& inputs) const;

  /// For each input, whether any node takes its elements.
  std::vector<bool> used_inputs() const;

 private:
  using Values = std::unordered_map<int, Tensor>;

  void place_constants(const Graph& graph);
  void run_compiled(int stage, Values& values) const;
  /// `read` has the host's copies of values from earlier stages.
  void run_nodes(const Stage& stage, Values& values, const Values& read) const;
  /// Sets the members of `call` that reach its subgraphs.
  void connect(Call& call, const Traces& traces) const;
  std::optional<Tensors> try_compiled(const Call& call, const Traces& traces, const Integers& key,
                                      const std::function<Tensors(const Call&)>& function) const;
  Tensors run_subgraph(const Call& call, std::string_view attribute, Tensors inputs) const;

  Device& device_;
  Plan plan_;
  std::vector<int> inputs_;
  std::vector<int> outputs_;
  Values host_constants_;
  Values device_constants_;
  std::vector<Traces> traces_;  ///< For each stage.
  /// By node and attribute.
  std::map<std::pair<const Node*, std::string_view>, std::unique_ptr<const Runner>> subgraphs_;
};

}  // namespace bk::detail::onnx

#pragma once

#include <random>
#include <unordered_map>

#include "bk/compile.hpp"
#include "src/model/plan.hpp"

namespace bk::detail::onnx {

/// Runs a graph on one device, a stage at a time.
class Runner {
 public:
  Runner(Graph graph, Device& device);

  Values operator()(const Values& inputs) const;

  /// For each input, whether its elements are taken by a node or as an output.
  std::vector<bool> used_inputs() const;

  /// Starts each node's random stream again: from its own seed, or else from the next of `seeds`.
  void seed(std::mt19937_64& seeds) const;

 private:
  using Store = std::unordered_map<int, Value>;

  void place_constants(const Graph& graph);
  void run_compiled(int stage, Store& values) const;
  /// `read` has the host's copies of values from earlier stages.
  void run_nodes(const Stage& stage, Store& values, const Store& read) const;
  /// Sets the members of `call` that reach its subgraphs.
  void connect(Call& call, const Traces& traces) const;
  std::optional<Tensors> try_compiled(const Call& call, const Traces& traces, const Integers& key,
                                      const std::function<Tensors(const Call&)>& function) const;
  Values run_subgraph(const Call& call, std::string_view attribute, Values inputs) const;

  Device& device_;
  Plan plan_;
  std::vector<int> inputs_;
  std::vector<int> outputs_;
  Store host_constants_;
  Store device_constants_;
  std::vector<Traces> traces_;  ///< For each stage.
  std::map<const Node*, RandomStream> streams_;
  /// By node and attribute.
  std::map<std::pair<const Node*, std::string_view>, std::unique_ptr<const Runner>> subgraphs_;
};

}  // namespace bk::detail::onnx

#pragma once

#include <map>

#include "src/core/graph.hpp"
#include "src/core/staged_function.hpp"
#include "src/core/transform_levels.hpp"

namespace bk::detail {

/// A staged function with the tensors that it captured, which are its first inputs.
struct Closure {
  StagedFunction function;
  Tensors captures;
};

/// Records a StagedFunction. For its lifetime it takes every op on this thread that has a traced or
/// wrapped operand, even one that the function has only captured, so that no part of an untaken
/// branch runs. Ops on concrete tensors run at once, and their results are constants.
class Stager {
 public:
  Stager();

  /// The one that is recording on this thread, or null.
  static Stager* active();
  /// The same, unless the transform of `level` began later and so takes the op first.
  static Stager* for_level(std::uint64_t level);

  /// The graph that was being traced when staging began, or null.
  Graph* enclosing_graph() const { return enclosing_graph_; }

  /// The stand-in for the next input, with the shape, dtype, device and weakness of `like`.
  Tensor add_input(const Tensor& like);
  /// `apply` must own all that it refers to. It is called now only to find the results' types.
  Tensors record(Inputs operands, std::function<Tensors(Inputs)> apply);
  /// The number of `x` in the recording.
  int value_of(const Tensor& x);
  /// How many values the recording has so far.
  int value_count() const { return static_cast<int>(recording_->values.size()); }

  /// The function from the captures, and then the inputs, to `outputs`.
  Closure finish(Inputs outputs) &&;

 private:
  int add_value(StagedValue value);

  Graph* enclosing_graph_;
  Level level_;
  TracePause pause_;
  /// Ops run in this graph, which is never compiled, to find their results' types.
  Graph abstract_;
  std::shared_ptr<StagedOps> recording_ = std::make_shared<StagedOps>();
  std::vector<int> inputs_;
  Tensors captures_;
  std::vector<int> capture_values_;
  std::map<const TensorData*, int> outside_values_;  ///< Of the captures and constants.
};

/// Calls `function` once, on stand-ins like `examples`.
Closure stage(const std::function<Tensors(const Tensors&)>& function, Inputs examples);

/// A tensor with a type and nothing else, to pass as an example.
Tensor example_of(const Shape& shape, DType dtype, Device* device, bool weak = false);

/// The graph that this thread is tracing, even if it is now staging a function within it.
Graph* enclosing_graph();

}  // namespace bk::detail

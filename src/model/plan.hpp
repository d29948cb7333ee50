#pragma once

#include "src/model/operators.hpp"

/// Decides what runs on the host, and where a graph must be split.
namespace bk::detail::onnx {

/// How a node takes one of its operands.
enum class Use { none, form, host, device };

struct PlannedNode {
  Use use_of(int operand) const;

  Node node;
  const Operator* op;
  /// It works out, from constants and shapes alone, something that an op reads, such as a new
  /// shape.
  bool on_host = false;
};

/// Consecutive nodes that are compiled as one function, or one node that is not compiled.
struct Stage {
  int first = 0;
  int stop = 0;
  bool compiled = true;
  /// Values from earlier on. The contents of `read` decide shapes, and so are part of the cache
  /// key.
  std::vector<int> arguments = {};
  std::vector<int> read = {};
  std::vector<int> results = {};
};

struct Plan {
  std::vector<PlannedNode> nodes;
  std::vector<Stage> stages;
  /// For each value, the last node that takes it. Outputs last beyond every node.
  std::vector<int> last_use;
};

Plan make_plan(const Graph& graph);

}  // namespace bk::detail::onnx

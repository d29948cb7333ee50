#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "src/core/levels.hpp"

namespace bk::detail {

/// Turns the gradient of a result into that of one operand, and holds only the values needed for
/// that. It may leave the gradient broadcast, in another dtype, or absent for zero.
using Pull = std::function<Tensor(const Tensor& gradient)>;
/// The same for an op with several results: from the gradients of all, those of several operands.
using JointPull = std::function<std::vector<Tensor>(std::vector<Tensor> gradients)>;

/// The positions from `start` on, along one axis.
struct Stretch {
  int axis;
  std::int64_t start;
};

/// What a gradient must be like.
struct Form {
  explicit Form(const Tensor& x) : shape(x.shape()), dtype(x.dtype()), device(data_of(x).device) {}

  Shape shape;
  DType dtype;
  Device* device;
};

/// One operation on the tape. A node lives only while a value or a later node depends on it.
struct TapeNode {
  struct Edge {
    /// `operand` is a wrapper of the node's level.
    Edge(const Tensor& operand, Pull derivative)
        : node(wrapper_of(operand).node),
          output(wrapper_of(operand).output),
          form(operand),
          pull(std::move(derivative)) {}

    std::shared_ptr<TapeNode> node;
    int output;
    Form form;
    Pull pull;
    /// Set if the gradient is that of a slice, and zero elsewhere. The zeros are never made, so
    /// reading a tensor slice by slice costs no more backward than forward.
    std::optional<Stretch> stretch;
  };

  TapeNode();
  TapeNode(const TapeNode&) = delete;
  TapeNode& operator=(const TapeNode&) = delete;
  ~TapeNode();

  /// Greater than that of every node that this depends on.
  std::uint64_t order;
  std::vector<Edge> edges;
  /// In place of the edges' `pull`: from a gradient for each result, one for each edge.
  JointPull joint_pull;
};

}  // namespace bk::detail

#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "src/core/transform_levels.hpp"

/// The tape that `grad` records: a node for each op, with an edge to each differentiated operand.
namespace bk::detail {

/// A vector-Jacobian product: it turns the gradient of a result into that of one operand, and holds
/// only the values needed for that. It may leave the gradient broadcast, in another dtype, or
/// absent for zero.
using VjpRule = std::function<Tensor(const Tensor& gradient)>;
/// The VJP of an op with several results: it maps all their gradients to those of its operands.
using JointVjpRule = std::function<std::vector<Tensor>(std::vector<Tensor> gradients)>;

/// The same, given each operand's gradient so far, which may be absent, and giving its new total.
using AccumulatingJointRule = std::function<std::vector<Tensor>(
    const std::vector<Tensor>& gradients, const std::vector<Tensor>& totals)>;

/// The same as a VjpRule, adding onto the gradient so far.
using AccumulateRule = std::function<Tensor(const Tensor& total, const Tensor& gradient)>;

/// The positions from `start` on, along one axis.
struct SliceStart {
  int axis;
  std::int64_t start;
};

/// An operand's shape, dtype and device, which its gradient must have too.
struct TensorType {
  explicit TensorType(const Tensor& x)
      : shape(x.shape()), dtype(x.dtype()), device(data_of(x).device) {}

  Shape shape;
  DType dtype;
  Device* device;
};

/// One operation on the tape. A node lives only while a value or a later node depends on it.
struct TapeNode {
  struct Edge {
    /// `operand` is a wrapper of the node's level.
    Edge(const Tensor& operand, VjpRule derivative)
        : node(wrapper_of(operand).node),
          output(wrapper_of(operand).output),
          type(operand),
          vjp_rule(std::move(derivative)) {}

    std::shared_ptr<TapeNode> node;
    int output;
    TensorType type;
    VjpRule vjp_rule;
    /// Set if the gradient is that of a slice, and zero elsewhere. The zeros are never made, so
    /// reading a tensor slice by slice costs no more backward than forward.
    std::optional<SliceStart> slice_start;
    /// Set if the gradient has few places that are not zero. In a loop, adding onto those is then
    /// an update in place.
    AccumulateRule accumulate_rule;
  };

  TapeNode();
  TapeNode(const TapeNode&) = delete;
  TapeNode& operator=(const TapeNode&) = delete;
  ~TapeNode();

  /// Greater than that of every node that this depends on.
  std::uint64_t order;
  std::vector<Edge> edges;
  /// In place of the edges' `vjp_rule`: from a gradient for each result, a total for each edge.
  AccumulatingJointRule joint_vjp_rule;
};

}  // namespace bk::detail

#include "ops/rules.hpp"

#include <algorithm>

#include "bk/ops/creation.hpp"
#include "bk/ops/elementwise.hpp"
#include "bk/ops/reduce.hpp"
#include "bk/ops/shape.hpp"

namespace bk::detail {
namespace {

/// A batch of weak scalars is not weak, so under a later `vmap` the op may promote further than it
/// does now. Its result is then converted back.
Tensor stage_op(Stager& stager, Inputs operands, const std::function<Tensor(Inputs)>& run) {
  const auto recorded = std::make_shared<std::optional<DType>>();
  return stager.record(operands, [run, recorded](Inputs x) {
    const Tensor y = run(x);
    if (!*recorded) *recorded = y.dtype();
    return Tensors{y.dtype() == **recorded ? y : astype(y, **recorded)};
  })[0];
}

}  // namespace

Tensor Batch::full(int i) const {
  return varies[i] ? operands[i] : broadcast_to(operands[i], of(operands[i].shape()));
}

Tensor Batch::aligned(int i, int rank) const {
  if (!varies[i] || operands[i].ndim() > rank) return operands[i];
  Shape shape = operands[i].shape();
  while (shape.size() <= rank) shape.insert(1, 1);
  return reshape(operands[i], shape);
}

Shape Batch::of(Shape shape) const {
  shape.insert(0, size);
  return shape;
}

Tensor zeros_beside(const Tensor& x, const Shape& shape) {
  return zeros(shape, x.dtype(), x.device());
}

Tensor cast_to_operand(const Tensor& gradient, const TensorType& type) {
  Tensor result = is_complex(type.dtype) ? gradient : real(gradient);
  if (result.shape() != type.shape) {
    const int lead = result.ndim() - type.shape.size();
    std::vector<int> axes;
    for (int axis = 0; axis < result.ndim(); ++axis) {
      if (axis < lead || result.shape(axis) != type.shape[axis - lead]) axes.push_back(axis);
    }
    result = reshape(sum(result, axes), type.shape);
  }
  if (type.device != nullptr && data_of(result).device == nullptr) result = result.to(*type.device);
  return astype(result, type.dtype);
}

Tensor zeros_of(const TensorType& type) {
  if (type.device != nullptr) return zeros(type.shape, type.dtype, *type.device);
  return broadcast_to(astype(0, type.dtype), type.shape);
}

Tensor transform(std::string_view op, Inputs operands, const Rules& rules) {
  const Tensor& latest = *std::ranges::max_element(operands, {}, level_of);
  check_level(op, latest);
  const std::uint64_t level = level_of(latest);
  if (Stager* stager = Stager::for_level(level)) return stage_op(*stager, operands, rules.run);
  if (wrapper_of(latest).is_staged()) require_concrete(op, latest);
  std::vector<Tensor> inner;
  inner.reserve(operands.size());
  for (const Tensor& x : operands) inner.push_back(level_of(x) == level ? wrapper_of(x).inner : x);

  if (wrapper_of(latest).is_batched()) {
    Batch batch{inner, {}, wrapper_of(latest).inner.shape(0), level};
    for (const Tensor& x : operands) batch.varies.push_back(level_of(x) == level);
    return wrap_batched(level, rules.batched(batch));
  }

  Tensor result = rules.run(inner);
  if (!rules.derivative || !is_differentiable(result.dtype())) return result;
  auto node = std::make_shared<TapeNode>();
  node->edges.reserve(std::ranges::count(operands, level, level_of));
  for (int i = 0; i < std::ssize(operands); ++i) {
    if (level_of(operands[i]) != level) continue;
    VjpRule vjp_rule = rules.derivative(inner, result, i);
    if (!vjp_rule) continue;
    TapeNode::Edge& edge = node->edges.emplace_back(operands[i], std::move(vjp_rule));
    edge.slice_start = rules.slice_start;
    if (rules.accumulate && Stager::active() != nullptr)
      edge.accumulate_rule = rules.accumulate(inner);
  }
  return node->edges.empty() ? result : wrap_taped(level, result, std::move(node));
}

}  // namespace bk::detail

#include "ops/rules.hpp"

#include <algorithm>

#include "bk/ops/creation.hpp"
#include "bk/ops/shape.hpp"

namespace bk::detail {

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

Tensor transform(std::string_view op, Inputs operands, const Rules& rules) {
  const Tensor& latest = *std::ranges::max_element(operands, {}, level_of);
  check_level(op, latest);
  const std::uint64_t level = level_of(latest);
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
    if (VjpRule vjp_rule = rules.derivative(inner, result, i))
      node->edges.emplace_back(operands[i], std::move(vjp_rule)).slice_start = rules.slice_start;
  }
  return node->edges.empty() ? result : wrap_taped(level, result, std::move(node));
}

}  // namespace bk::detail

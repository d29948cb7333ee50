#include "src/transform/backward.hpp"

#include <algorithm>

#include "bk/ops/creation.hpp"
#include "bk/ops/elementwise.hpp"
#include "bk/ops/rearrange.hpp"
#include "bk/ops/shape.hpp"

namespace bk::detail {
namespace {

void accumulate(Tensor& total, Tensor term) {
  if (total.has_value()) {
    total += term;
  } else {
    total = std::move(term);
  }
}

}  // namespace

// Each round concatenates slices of one axis that do not overlap, with zeros between them.
Tensor BackwardPass::Sum::total() && {
  while (!slices.empty()) {
    const auto axis = static_cast<int>(slices.begin()->first[0]);
    Device& device = slices.begin()->second.device();
    std::vector<Tensor> parts;
    std::int64_t reached = 0;
    const auto fill_to = [&](std::int64_t stop) {
      Shape gap = type->shape;
      gap[axis] = stop - reached;
      if (stop > reached) parts.push_back(broadcast_to(astype(0, type->dtype).to(device), gap));
    };
    for (auto next = slices.begin(); next != slices.end() && next->first[0] == axis;
         next = slices.lower_bound({axis, reached, 0})) {
      fill_to(next->first[1]);
      reached = next->first[2];
      parts.push_back(std::move(slices.extract(next).mapped()));
    }
    fill_to(type->shape[axis]);
    accumulate(whole, concat(parts, axis));
  }
  for (const auto& [rule, gradient] : sparse)
    whole = rule(whole.has_value() ? whole : zeros_of(*type), gradient);
  return std::move(whole);
}

BackwardPass::Sum& BackwardPass::sum_for(const TapeNode::Edge& edge) {
  Waiting& waiting = waiting_[edge.node->order];
  waiting.node = edge.node;
  if (edge.output >= std::ssize(waiting.sums)) waiting.sums.resize(edge.output + 1);
  return waiting.sums[edge.output];
}

void BackwardPass::add(const TapeNode::Edge& edge, const Tensor& gradient) {
  if (!gradient.has_value()) return;
  Sum& sum = sum_for(edge);
  if (!edge.slice_start) return accumulate(sum.whole, cast_to_operand(gradient, edge.type));
  const auto [axis, start] = *edge.slice_start;
  sum.type = edge.type;
  accumulate(sum.slices[{axis, start, start + gradient.shape(axis)}], gradient);
}

std::vector<Tensor> BackwardPass::run(const TapeNode& arguments) {
  while (!waiting_.empty()) {
    Waiting latest = std::move(waiting_.extract(waiting_.begin()).mapped());
    TapeNode& node = *latest.node;
    std::vector<Tensor> gradients;
    for (Sum& sum : latest.sums) gradients.push_back(std::move(sum).total());
    if (&node == &arguments) return gradients;
    if (std::ranges::none_of(gradients, &Tensor::has_value)) continue;

    if (node.joint_vjp_rule) {
      // Only in a loop's body is it quicker to add onto a total than to add to it afterwards.
      Tensors totals(node.edges.size());
      for (std::size_t i = 0; i < totals.size() && Stager::active() != nullptr; ++i)
        totals[i] = std::move(sum_for(node.edges[i]).whole);
      gradients = node.joint_vjp_rule(gradients, totals);
    }
    for (std::size_t i = 0; i < node.edges.size(); ++i) {
      TapeNode::Edge& edge = node.edges[i];
      if (edge.accumulate_rule) {
        Sum& sum = sum_for(edge);
        sum.type = edge.type;
        sum.sparse.emplace_back(edge.accumulate_rule, gradients[0]);
      } else {
        add(edge, node.joint_vjp_rule ? gradients[i] : edge.vjp_rule(gradients[0]));
      }
      if (consuming_) edge.vjp_rule = nullptr;
    }
    if (consuming_) node.joint_vjp_rule = nullptr;
  }
  return {};
}

}  // namespace bk::detail

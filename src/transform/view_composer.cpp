#include "src/transform/view_composer.hpp"

#include "bk/plugin/analysis.hpp"

namespace bk::detail {
namespace {

/// Makes two axes of `axis`, of which the second has this extent.
void split_axis(Shape& domain, int axis, std::int64_t extent) {
  domain[axis] /= extent;
  domain.insert(axis + 1, extent);
}

void split_axis(Layout& layout, int axis, std::int64_t extent) {
  layout.strides.insert(axis, layout.strides[axis] * extent);
}

void split_axis(Root& root, int axis, std::int64_t extent) {
  Step& step = root.own_step();
  split_axis(step.domain, axis, extent);
  split_axis(step.target, axis, extent);
  for (Term& term : root.terms) {
    for (Term::Input& input : std::span(term.inputs).first(term.node->step.operand_count))
      split_axis(input.layout, axis, extent);
  }
}

}  // namespace

ViewComposer::ViewComposer(const StepNode& node) : node_(node) {
  const Step& step = node.step;
  const plugin::CoalescedAxes coalesced(
      step.domain.size(), [&](int axis) { return step.domain[axis]; }, step.operands(),
      [](const Operand& operand, int axis) { return operand.layout.strides[axis]; });
  for (const auto& [axis, extent] : coalesced) {
    axes_.push_back(axis);
    extents_.push_back(extent);
  }
}

std::optional<Term> ViewComposer::compose(const Shape& domain, const Layout& view) const {
  const Shape start = coordinates(view.offset);
  Shape lowest = start;
  Shape highest = start;
  Term term{&node_, {}};
  for (int i = 0; i < node_.step.operand_count; ++i)
    term.inputs[i].layout.offset = node_.step.operand_list[i].layout.offset + distance(i, start);
  for (int axis = 0; axis < domain.size(); ++axis) {
    const std::int64_t stride = domain[axis] == 1 ? 0 : view.strides[axis];
    const std::int64_t sign = stride < 0 ? -1 : 1;
    const Shape move = coordinates(sign * stride);
    for (int i = 0; i < move.size(); ++i)
      (sign < 0 ? lowest : highest)[i] += sign * move[i] * (domain[axis] - 1);
    for (int i = 0; i < node_.step.operand_count; ++i)
      term.inputs[i].layout.strides.push_back(sign * distance(i, move));
  }
  for (int i = 0; i < extents_.size(); ++i) {
    if (lowest[i] < 0 || highest[i] >= extents_[i]) return std::nullopt;
  }
  return term;
}

void ViewComposer::split_axes_to_fit(Root& reader, const Layout& view) const {
  // Indexed stores keep their order along one axis only.
  if (reader.step().target_indexed || compose(reader.domain(), view)) return;
  Shape domain = reader.domain();
  Layout split_view = view;
  std::vector<std::pair<int, std::int64_t>> splits;
  for (int axis = 0; axis < domain.size() && domain.size() < max_rank;) {
    const std::int64_t extent = extent_with_stride(split_view.strides[axis]);
    if (extent == 0 || domain[axis] <= extent || domain[axis] % extent != 0) {
      ++axis;
      continue;
    }
    split_axis(domain, axis, extent);
    split_axis(split_view, axis, extent);
    splits.emplace_back(axis, extent);
  }
  if (!compose(domain, split_view)) return;
  for (const auto& [axis, extent] : splits) split_axis(reader, axis, extent);
}

Shape ViewComposer::coordinates(std::int64_t address) const {
  Shape point = extents_;
  for (int i = point.size() - 1; i >= 0; address /= extents_[i--]) point[i] = address % extents_[i];
  return point;
}

std::int64_t ViewComposer::distance(int operand, const Shape& move) const {
  std::int64_t total = 0;
  for (int i = 0; i < move.size(); ++i)
    total += move[i] * node_.step.operand_list[operand].layout.strides[static_cast<int>(axes_[i])];
  return total;
}

std::int64_t ViewComposer::extent_with_stride(std::int64_t stride) const {
  std::int64_t own = 1;
  for (int i = extents_.size() - 1; i >= 0; own *= extents_[i--]) {
    if (stride >= own && stride < own * extents_[i])
      return stride % own == 0 && own * extents_[i] % stride == 0 ? own * extents_[i] / stride : 0;
  }
  return 0;
}

}  // namespace bk::detail

#include "src/transform/domain_splitting.hpp"

#include <algorithm>

namespace bk::detail {
namespace {

/// Each read is compared with every piece.
constexpr std::size_t max_pieces = 64;

/// `root` over the part of one axis from `start` to before `stop`.
Root narrowed(Root root, int axis, std::int64_t start, std::int64_t stop) {
  Step& step = root.own_step();
  step.domain[axis] = stop - start;
  step.target.offset += start * step.target.strides[axis];
  root.is_box = true;
  for (Term& term : root.terms) {
    for (Term::Input& input : std::span(term.inputs).first(term.node->step.operand_count))
      input.layout.offset += start * input.layout.strides[axis];
  }
  return root;
}

}  // namespace

std::optional<Pieces> Pieces::of(const Graph& graph, int slot) {
  const Slot& whole = graph.slots()[slot];
  if (!whole.assembled || whole.overlapping || whole.writers.size() > max_pieces) return {};
  Pieces all(std::get<StepNode>(graph.nodes()[whole.writers[0]]).step.shape);
  for (const int writer : whole.writers) {
    const auto& node = std::get<StepNode>(graph.nodes()[writer]);
    if (node.step.target.strides != all.strides_) return {};
    all.pieces_.push_back({&node, all.coordinates(node.step.target.offset)});
  }
  return all;
}

Shape Pieces::coordinates(std::int64_t address) const {
  Shape point = shape_;
  for (int axis = 0; axis < point.size(); ++axis)
    point[axis] = address / strides_[axis] % shape_[axis];
  return point;
}

int Pieces::axis_of(std::int64_t stride) const {
  for (int axis = 0; axis < shape_.size(); ++axis) {
    if (shape_[axis] > 1 && strides_[axis] == stride) return axis;
  }
  return -1;
}

bool Pieces::add_cuts(const Shape& domain, const Layout& read, Cuts& cuts) const {
  const Shape first = coordinates(read.offset);
  AxisMask moved = 0;
  cuts.resize(domain.size());
  for (int axis = 0; axis < domain.size(); ++axis) {
    if (domain[axis] == 1 || read.strides[axis] == 0) continue;
    const int own = axis_of(read.strides[axis]);
    if (own < 0 || has_axis(moved, own) || first[own] + domain[axis] > shape_[own]) return false;
    moved |= axis_bit(own);
  }
  const auto extent_along = [&](int own) {
    for (int axis = 0; axis < domain.size(); ++axis) {
      if (domain[axis] > 1 && read.strides[axis] == strides_[own] && shape_[own] > 1)
        return std::pair(axis, domain[axis]);
    }
    return std::pair(-1, std::int64_t{1});
  };
  for (const auto& [node, start] : pieces_) {
    bool is_read = true;
    for (int own = 0; own < shape_.size(); ++own) {
      is_read = is_read && start[own] < first[own] + extent_along(own).second &&
                first[own] < start[own] + node->step.domain[own];
    }
    for (int own = 0; is_read && own < shape_.size(); ++own) {
      if (start[own] > first[own]) cuts[extent_along(own).first].insert(start[own] - first[own]);
    }
  }
  return true;
}

Term Pieces::term_for(const Shape& domain, const Layout& read) const {
  const Shape first = coordinates(read.offset);
  const auto& [node, start] = *std::ranges::find_if(pieces_, [&](const Piece& piece) {
    for (int own = 0; own < shape_.size(); ++own) {
      if (first[own] < piece.start[own] ||
          first[own] >= piece.start[own] + piece.node->step.domain[own])
        return false;
    }
    return true;
  });
  Term term{node, {}};
  for (int i = 0; i < node->step.operand_count; ++i) {
    const Layout& source = node->step.operand_list[i].layout;
    Layout& layout = term.inputs[i].layout;
    layout.offset = source.offset;
    for (int own = 0; own < shape_.size(); ++own)
      layout.offset += (first[own] - start[own]) * source.strides[own];
    for (int axis = 0; axis < domain.size(); ++axis) {
      const bool moves = domain[axis] > 1 && read.strides[axis] != 0;
      layout.strides.push_back(moves ? source.strides[axis_of(read.strides[axis])] : 0);
    }
  }
  return term;
}

std::int64_t box_count(const Cuts& cuts) {
  std::int64_t count = 1;
  for (const auto& along : cuts)
    count = std::min<std::int64_t>(count * (std::ssize(along) + 1), INT32_MAX);
  return count;
}

std::vector<Root> split_root(const Root& root, const Cuts& cuts) {
  std::vector<Root> boxes{root};
  for (int axis = 0; axis < std::ssize(cuts); ++axis) {
    if (cuts[axis].empty()) continue;
    for (const Root& box : std::exchange(boxes, {})) {
      std::int64_t start = 0;
      for (const std::int64_t cut : cuts[axis])
        boxes.push_back(narrowed(box, axis, std::exchange(start, cut), cut));
      boxes.push_back(narrowed(box, axis, start, root.domain()[axis]));
    }
  }
  return boxes;
}

}  // namespace bk::detail

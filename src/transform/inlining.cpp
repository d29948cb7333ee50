#include "src/transform/inlining.hpp"

#include <algorithm>
#include <optional>

#include "bk/plugin/analysis.hpp"
#include "src/core/lowering.hpp"

namespace bk::detail {
namespace {

/// Longer chains are split, which bounds each kernel's size and its number of buffers.
constexpr std::size_t max_inlined_terms = 128;
/// Work that costs no more than this, and reads one array, is done again rather than stored.
constexpr int cheap_cost = 3;
constexpr int max_cheap_scalar_terms = 8;
/// Work that costs this much is stored rather than done again for each point that it is broadcast
/// to.
constexpr int expensive_cost = 8;

/// Totals over a node and the elementwise nodes that feed it, saturating at a limit: arithmetic
/// cost, nodes, and arrays read at full size.
struct SubtreeCost {
  int cost = 0;
  int terms = 0;
  int arrays = 0;
};

int formula_cost(const Step& step) {
  KernelBuilder builder(0, 0);
  std::vector<Number> operands;
  int cost = 0;
  for (const Operand& operand : step.operands()) {
    operands.push_back(emit_argument(builder,
                                     operand.is_position() ? int64 : operand.tensor.dtype(),
                                     2 * static_cast<int>(operands.size())));
    if (is_indexed(operand)) cost += cheap_cost;
  }
  emit_formula(step, operands);
  for (const plugin::Value& value : builder.kernel().values) cost += plugin::op_info(value.op).cost;
  return cost;
}

/// Composes two index maps: that of a view of an elementwise step's result, and those of the step's
/// operands. A reader of the view can then read the operands in its place.
class ViewComposer {
 public:
  /// Coalesces the step's axes where every operand allows, so that more reshapes compose.
  explicit ViewComposer(const Step& step) : step_(step) {
    const plugin::CoalescedAxes coalesced(
        step.domain.size(), [&](int axis) { return step.domain[axis]; }, step.operands(),
        [](const Operand& operand, int axis) { return operand.layout.strides[axis]; });
    for (const auto& [axis, extent] : coalesced) {
      axes_.push_back(axis);
      extents_.push_back(extent);
    }
  }

  /// Absent if the composed map is not affine, as when a reshape cuts across a transposed axis.
  std::optional<Term> compose(const StepNode& node, const Shape& domain, const Layout& view) const {
    const Shape start = coordinates(view.offset);
    Shape lowest = start;
    Shape highest = start;
    Term term{&node, {}};
    for (int i = 0; i < step_.operand_count; ++i)
      term.inputs[i].layout.offset = step_.operand_list[i].layout.offset + distance(i, start);
    for (int axis = 0; axis < domain.size(); ++axis) {
      const std::int64_t stride = domain[axis] == 1 ? 0 : view.strides[axis];
      const std::int64_t sign = stride < 0 ? -1 : 1;
      const Shape move = coordinates(sign * stride);
      for (int i = 0; i < move.size(); ++i)
        (sign < 0 ? lowest : highest)[i] += sign * move[i] * (domain[axis] - 1);
      for (int i = 0; i < step_.operand_count; ++i)
        term.inputs[i].layout.strides.push_back(sign * distance(i, move));
    }
    for (int i = 0; i < extents_.size(); ++i) {
      if (lowest[i] < 0 || highest[i] >= extents_[i]) return std::nullopt;
    }
    return term;
  }

 private:
  Shape coordinates(std::int64_t address) const {
    Shape point = extents_;
    for (int i = point.size() - 1; i >= 0; address /= extents_[i--])
      point[i] = address % extents_[i];
    return point;
  }

  std::int64_t distance(int operand, const Shape& move) const {
    std::int64_t total = 0;
    for (int i = 0; i < move.size(); ++i)
      total += move[i] * step_.operand_list[operand].layout.strides[static_cast<int>(axes_[i])];
    return total;
  }

  const Step& step_;
  Shape extents_;
  Shape axes_;  ///< For each extent, the fastest of the step's axes that were coalesced into it.
};

/// Visits the nodes from last to first, so that all readers of a value are known when it is met.
class Inliner {
 public:
  Inliner(const Graph& graph, const std::vector<bool>& exported, const InPlaceUpdates& updates)
      : graph_(graph),
        exported_(exported),
        updates_(updates),
        uses_(graph.slots().size()),
        subtree_costs_(graph.slots().size()) {
    for (const Node& node : graph.nodes()) {
      const auto* step = std::get_if<StepNode>(&node);
      if (step != nullptr && is_elementwise(*step))
        subtree_costs_[step->target] = subtree_cost(*step);
    }
  }

  std::vector<Root> run() && {
    for (position_ = static_cast<int>(updates_.order().size()); position_-- > 0;) {
      std::visit([this](const auto& each) { visit(each); }, *updates_.order()[position_]);
      root_positions_.resize(roots_.size(), position_);
    }
    for (Root& root : roots_) {
      if (root.terms.size() == 1) root.copied_slot = updates_.copied_slot(root.node());
    }
    for (std::size_t slot = 0; slot < uses_.size(); ++slot) {
      for (const Use& use : uses_[slot]) {
        roots_[use.root].reads.push_back(
            {static_cast<int>(slot), use.term < 0 ? Layout() : input(use).layout, use.in_memory});
      }
    }
    std::ranges::reverse(roots_);
    return std::move(roots_);
  }

 private:
  struct Use {
    int root;
    int term;  ///< -1 in a call.
    int operand;
    bool in_memory;
  };

  bool is_needed(int slot) const { return exported_[slot] || !uses_[slot].empty(); }

  void visit(const StepNode& node) {
    if (!is_needed(node.target) || (!exported_[node.target] && fold(node))) return;
    roots_.emplace_back();
    add_term(static_cast<int>(roots_.size()) - 1, Term::alone(node));
  }

  void visit(const CallNode& node) {
    Marks needed;
    for (const int slot : node.targets) needed.push_back(is_needed(slot));
    if (std::ranges::count(needed, true) == 0) return;
    LiveParts live = live_parts(node, needed);
    for (int i = 0; i < std::ssize(node.sources); ++i) {
      if (live.operands[i])
        uses_[node.sources[i]].push_back({static_cast<int>(roots_.size()), -1, i, true});
    }
    roots_.push_back({.call = &node, .live = std::move(live)});
  }

  bool is_elementwise(const StepNode& node) const {
    return node.step.sink == SinkKind::store && !graph_.slots()[node.target].assembled;
  }

  SubtreeCost subtree_cost(const StepNode& node) const {
    constexpr int limit = 1000;
    SubtreeCost subtree{formula_cost(node.step), 1, 0};
    for (int i = 0; i < node.step.operand_count; ++i) {
      const int slot = node.sources[i];
      if (slot < 0 || std::count(node.sources.begin(), node.sources.begin() + i, slot) != 0)
        continue;
      const Operand& operand = node.step.operand_list[i];
      const SubtreeCost below = is_indexed(operand) ? SubtreeCost{} : subtree_costs_[slot];
      const bool full_size = varying_axes(node.step.domain, operand.layout.strides) ==
                             varying_axes(node.step.domain, node.step.target.strides);
      subtree.terms = std::min(subtree.terms + below.terms, limit);
      subtree.cost =
          std::min(subtree.cost + (graph_.slots()[slot].size > 1 ? below.cost : 0), limit);
      if (full_size)
        subtree.arrays = std::min(subtree.arrays + (below.terms > 0 ? below.arrays : 1), limit);
    }
    return subtree;
  }

  Term::Input& input(const Use& use) {
    return roots_[use.root].terms[use.term].inputs[use.operand];
  }

  int add_term(int root, const Term& term) {
    const auto position = static_cast<int>(roots_[root].terms.size());
    roots_[root].terms.push_back(term);
    const Step& step = term.node->step;
    for (int i = 0; i < step.operand_count; ++i) {
      const int slot = term.node->sources[i];
      if (slot >= 0) uses_[slot].push_back({root, position, i, is_indexed(step.operand_list[i])});
    }
    return position;
  }

  /// Folds `node` into all its readers, or else into none.
  bool fold(const StepNode& node) {
    if (!is_elementwise(node)) return false;
    std::vector<Use>& uses = uses_[node.target];
    const SubtreeCost subtree = subtree_costs_[node.target];
    const std::int64_t size = graph_.slots()[node.target].size;
    const bool cheap = size == 1 ? subtree.terms <= max_cheap_scalar_terms
                                 : subtree.cost <= cheap_cost && subtree.arrays <= 1;

    // Uses with one root and one layout share a term.
    std::ranges::stable_sort(uses, {}, &Use::root);
    std::vector<std::pair<const Use*, Term>> copies;
    std::vector<std::size_t> copy_of;
    std::size_t first_of_root = 0;
    const ViewComposer composer(node.step);
    for (const Use& use : uses) {
      if (use.in_memory || updates_.blocks_update(node, position_, root_positions_[use.root]))
        return false;
      if (!copies.empty() && copies.back().first->root != use.root) first_of_root = copies.size();
      std::size_t copy = first_of_root;
      while (copy < copies.size() && input(*copies[copy].first).layout != input(use).layout) ++copy;
      copy_of.push_back(copy);
      if (copy < copies.size()) continue;

      const Root& root = roots_[use.root];
      const Shape& domain = root.step().domain;
      const bool broadcast =
          element_count(domain, varying_axes(domain, input(use).layout.strides)) <
          element_count(domain);
      if ((copy > 0 && !cheap) || (broadcast && size > 1 && subtree.cost >= expensive_cost))
        return false;
      const std::optional<Term> term = composer.compose(node, domain, input(use).layout);
      if (!term || root.terms.size() + (copy - first_of_root) >= max_inlined_terms) return false;
      copies.emplace_back(&use, *term);
    }

    std::vector<int> positions;
    positions.reserve(copies.size());
    for (auto& [use, term] : copies) {
      term.repeated = copies.size() > 1;
      positions.push_back(add_term(use->root, term));
    }
    for (std::size_t i = 0; i < uses.size(); ++i) input(uses[i]).term = positions[copy_of[i]];
    uses.clear();
    return true;
  }

  const Graph& graph_;
  const std::vector<bool>& exported_;
  const InPlaceUpdates& updates_;
  int position_ = 0;  ///< Of the node that is being visited, in the order of `updates_`.
  std::vector<int> root_positions_;
  std::vector<std::vector<Use>> uses_;  ///< For each slot.
  std::vector<SubtreeCost> subtree_costs_;
  std::vector<Root> roots_;
};

}  // namespace

Term Term::alone(const StepNode& node) {
  Term term{&node, {}};
  for (int i = 0; i < node.step.operand_count; ++i)
    term.inputs[i].layout = node.step.operand_list[i].layout;
  return term;
}

bool is_indexed(const Operand& operand) {
  return operand.indexed && data_of(operand.tensor).device != nullptr;
}

std::vector<Root> inline_steps(const Graph& graph, const std::vector<bool>& exported,
                               const InPlaceUpdates& updates) {
  return Inliner(graph, exported, updates).run();
}

}  // namespace bk::detail

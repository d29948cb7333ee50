#include "src/transform/inlining.hpp"

#include <algorithm>
#include <map>
#include <optional>

#include "src/transform/domain_splitting.hpp"
#include "src/transform/recomputing.hpp"
#include "src/transform/short_sums.hpp"
#include "src/transform/view_composer.hpp"

namespace bk::detail {
namespace {

/// Longer chains are split, which bounds each kernel's size and its number of buffers.
constexpr std::size_t max_inlined_terms = 128;
/// A root is cut into at most this many boxes, each of which takes as long to compile as the whole.
constexpr std::int64_t max_boxes = 32;
/// With fewer points than this for each box, a root is not worth cutting.
constexpr std::int64_t min_box_points = 64;

/// Visits the nodes from last to first, so that all readers of a value are known when it is met.
class Inliner {
 public:
  Inliner(const Graph& graph, const std::vector<bool>& exported, const InPlaceUpdates& updates)
      : graph_(graph),
        exported_(exported),
        updates_(updates),
        model_(graph),
        uses_(graph.slots().size()),
        box_counts_(graph.nodes().size(), 1) {}

  std::vector<Root> run() && {
    for (position_ = static_cast<int>(updates_.order().size()); position_-- > 0;)
      std::visit([this](const auto& each) { visit(each); }, *updates_.order()[position_]);
    for (Root& root : roots_) {
      if (root.terms.size() == 1) root.copied_slot = updates_.copied_slot(root.node());
    }
    for (std::size_t slot = 0; slot < uses_.size(); ++slot) {
      for (const Use& use : uses_[slot]) {
        roots_[use.root].reads.push_back(
            {static_cast<int>(slot), use.term < 0 ? Layout() : input(use).layout, use.in_memory});
      }
    }
    std::ranges::stable_sort(roots_, {}, &Root::position);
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
    const int slot = node.target;
    if (!is_needed(slot) || (!exported_[slot] && (fold(node) || fold_pieces(node)))) return;
    const bool within_reduction = std::ranges::any_of(uses_[slot], [&](const Use& use) {
      return use.term >= 0 && roots_[use.root].step().sink == SinkKind::reduce;
    });
    // Written out, a sum is a plain store, which can be cut where pieces meet.
    const bool writes_out = is_short_sum(node.step) && model_.has_operands_to_itself(node) &&
                            (within_reduction || model_.reads_pieces(node));
    Root root = writes_out ? written_out(node) : Root{.terms = {Term::alone(node)}};
    root.position = position_;
    add_root(std::move(root));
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
    roots_.push_back({.call = &node, .live = std::move(live), .position = position_});
  }

  Term::Input& input(const Use& use) {
    return roots_[use.root].terms[use.term].inputs[use.operand];
  }

  void add_uses(int root, int number) {
    const Term& term = roots_[root].terms[number];
    const Step& step = term.node->step;
    for (int i = 0; i < step.operand_count; ++i) {
      const int slot = term.node->sources[i];
      if (slot >= 0 && term.inputs[i].term < 0)
        uses_[slot].push_back({root, number, i, is_indexed(step.operand_list[i])});
    }
  }

  void add_root(Root root) {
    roots_.push_back(std::move(root));
    for (int term = 0; term < std::ssize(roots_.back().terms); ++term)
      add_uses(static_cast<int>(roots_.size()) - 1, term);
  }

  /// A term for a slot's value in one root, and the uses that it serves.
  struct Copy {
    std::vector<Use> uses;
    Term term = {};
  };

  /// Uses with one root and one layout share a copy. Absent if a root would grow too large.
  std::optional<std::vector<Copy>> copies_for(int slot) {
    std::ranges::stable_sort(uses_[slot], {}, &Use::root);
    std::vector<Copy> copies;
    std::size_t first_of_root = 0;
    for (const Use& use : uses_[slot]) {
      if (!copies.empty() && copies.back().uses[0].root != use.root) first_of_root = copies.size();
      std::size_t copy = first_of_root;
      while (copy < copies.size() && input(copies[copy].uses[0]).layout != input(use).layout)
        ++copy;
      if (copy == copies.size()) {
        if (roots_[use.root].terms.size() + (copy - first_of_root) >= max_inlined_terms) return {};
        copies.emplace_back();
      }
      copies[copy].uses.push_back(use);
    }
    return copies;
  }

  void insert(int slot, std::vector<Copy>& copies) {
    uses_[slot].clear();
    for (auto& [uses, term] : copies) {
      std::vector<Term>& terms = roots_[uses[0].root].terms;
      const auto number = static_cast<int>(terms.size());
      term.repeated = copies.size() > 1;
      terms.push_back(term);
      add_uses(uses[0].root, number);
      for (const Use& use : uses) input(use).term = number;
    }
  }

  bool must_be_stored(const StepNode& node) const {
    return std::ranges::any_of(uses_[node.target], [&](const Use& use) {
      return use.in_memory || updates_.blocks_update(node, position_, roots_[use.root].position);
    });
  }

  /// Folds `node` into all its readers, or else into none.
  bool fold(const StepNode& node) {
    if (!is_elementwise(graph_, node) || must_be_stored(node)) return false;
    std::optional<std::vector<Copy>> copies = copies_for(node.target);
    if (!copies) return false;
    RecomputeModel::Reads reads{.copies = static_cast<int>(copies->size())};
    for (const Copy& copy : *copies) {
      const Root& root = roots_[copy.uses[0].root];
      const std::int64_t points = element_count(
          root.domain(), varying_axes(root.domain(), input(copy.uses[0]).layout.strides));
      reads.points += static_cast<double>(points);
      reads.broadcast = reads.broadcast || points < element_count(root.domain());
      reads.one_pass =
          reads.one_pass && root.position == roots_[copies->front().uses[0].root].position;
    }
    if (!model_.should_fold(node.target, reads)) return false;
    const ViewComposer composer(node);
    if (copies->size() == 1) {
      const Use& use = copies->front().uses[0];
      composer.split_axes_to_fit(roots_[use.root], input(use).layout);
    }
    for (auto& [uses, term] : *copies) {
      const std::optional<Term> composed =
          composer.compose(roots_[uses[0].root].domain(), input(uses[0]).layout);
      if (!composed) return false;
      term = *composed;
    }
    insert(node.target, *copies);
    return true;
  }

  bool may_split(const Root& root, std::int64_t boxes) const {
    const Step& step = root.step();
    return step.sink == SinkKind::store && !step.target_indexed &&
           !graph_.slots()[root.node().target].overlapping &&
           box_counts_[root.position] + boxes - 1 <= max_boxes &&
           (root.is_box || element_count(step.domain) >= boxes * min_box_points);
  }

  /// At the last piece of a slot: cuts its readers where the pieces meet, and folds those in.
  bool fold_pieces(const StepNode& node) {
    const int slot = node.target;
    if (!graph_.slots()[slot].assembled || !tried_.insert(slot).second) return false;
    const std::optional<Pieces> pieces = Pieces::of(graph_, slot);
    if (!pieces || must_be_stored(node) || !copies_for(slot)) return false;
    std::map<int, Cuts> cuts;
    for (const Use& use : uses_[slot]) {
      if (!pieces->add_cuts(roots_[use.root].domain(), input(use).layout, cuts[use.root]))
        return false;
    }
    std::int64_t added = 0;
    for (const auto& [root, own] : cuts) {
      added += box_count(own) - 1;
      if (added >= max_boxes || (box_count(own) > 1 && !may_split(roots_[root], box_count(own))))
        return false;
    }
    for (const auto& [root, own] : cuts) {
      // The first box takes the root's place, and so its uses.
      std::vector<Root> boxes = split_root(roots_[root], own);
      box_counts_[boxes[0].position] += std::ssize(boxes) - 1;
      roots_[root] = std::move(boxes[0]);
      for (Root& box : std::span(boxes).subspan(1)) add_root(std::move(box));
    }
    std::vector<Copy> copies = copies_for(slot).value();
    for (auto& [uses, term] : copies)
      term = pieces->term_for(roots_[uses[0].root].domain(), input(uses[0]).layout);
    insert(slot, copies);
    return true;
  }

  const Graph& graph_;
  const std::vector<bool>& exported_;
  const InPlaceUpdates& updates_;
  RecomputeModel model_;
  int position_ = 0;  ///< Of the node that is being visited, in the order of `updates_`.
  std::vector<std::vector<Use>> uses_;    ///< For each slot.
  std::vector<std::int64_t> box_counts_;  ///< Of the root at each position.
  std::set<int> tried_;                   ///< The slots of which a piece has been visited.
  std::vector<Root> roots_;
};

}  // namespace

Term Term::alone(const StepNode& node) {
  Term term{&node, {}};
  for (int i = 0; i < node.step.operand_count; ++i)
    term.inputs[i].layout = node.step.operand_list[i].layout;
  return term;
}

Step& Root::own_step() {
  const auto copy = std::make_shared<StepNode>(node());
  terms[0].node = copy.get();
  own_nodes.push_back(copy);
  return copy->step;
}

bool is_indexed(const Operand& operand) {
  return operand.indexed && data_of(operand.tensor).device != nullptr;
}

std::vector<Root> inline_steps(const Graph& graph, const std::vector<bool>& exported,
                               const InPlaceUpdates& updates) {
  return Inliner(graph, exported, updates).run();
}

}  // namespace bk::detail

#include "src/transform/in_place.hpp"

#include <algorithm>

namespace bk::detail {

InPlaceUpdates::InPlaceUpdates(const Graph& graph, const std::vector<bool>& donated)
    : graph_(graph), donated_(donated) {
  for (const Node& node : graph.nodes()) order_.push_back(&node);
  if (std::ranges::count(donated, true) != 0) delay_updates();

  const auto step_of = [&](int node) { return std::get_if<StepNode>(&graph.nodes()[node]); };
  for (int position = 0; position < std::ssize(order_); ++position) {
    const auto* node = std::get_if<StepNode>(order_[position]);
    const int slot = node != nullptr ? copied_slot(*node) : -1;
    if (slot < 0) continue;
    // An elementwise source fuses into the copy. And an update of most of the elements gains more
    // from fusing with what it reads than from being done in place.
    const Slot& source = graph.slots()[slot];
    const StepNode* producer =
        donated[slot] || source.assembled ? nullptr : step_of(source.writers[0]);
    const StepNode* store = step_of(graph.slots()[node->target].writers.back());
    if ((producer == nullptr || producer->step.sink != SinkKind::store) &&
        (store == node || 2 * element_count(store->step.domain) <= source.size))
      copies_.emplace(slot, position);
  }
}

// A node's phase is the most updates that lie on any path to it.
void InPlaceUpdates::delay_updates() {
  std::vector<int> slot_phases(graph_.slots().size());
  std::map<const Node*, int> phases;
  for (const Node* node : order_) {
    int& phase = phases[node];
    if (const auto* step = std::get_if<StepNode>(node)) {
      phase = slot_phases[step->target];
      for (const int slot : step->sources)
        phase = std::max(phase, slot < 0 ? 0 : slot_phases[slot]);
      slot_phases[step->target] = phase += copied_slot(*step) >= 0 ? 1 : 0;
    } else {
      const auto& call = std::get<CallNode>(*node);
      for (const int slot : call.sources) phase = std::max(phase, slot_phases[slot]);
      for (const int slot : call.targets) slot_phases[slot] = phase;
    }
  }
  std::ranges::stable_sort(order_, {}, [&](const Node* node) { return phases[node]; });
}

int InPlaceUpdates::copied_slot(const StepNode& node) const {
  const Slot& target = graph_.slots()[node.target];
  const Step& step = node.step;
  if (!target.overlapping || std::get_if<StepNode>(&graph_.nodes()[target.writers[0]]) != &node ||
      step.formula->emit != copy_formula.emit || node.sources[0] < 0)
    return -1;
  const Slot& source = graph_.slots()[node.sources[0]];
  const Layout& read = step.operand_list[0].layout;
  const bool whole = source.size == target.size && element_count(step.domain) == target.size &&
                     read.offset == 0 && is_contiguous(step.domain, read.strides);
  const bool owned = source.kind == Slot::Kind::computed || donated_[node.sources[0]];
  return whole && owned && source.dtype == target.dtype ? node.sources[0] : -1;
}

bool InPlaceUpdates::blocks_update(const StepNode& node, int position, int moved_to) const {
  for (const int slot : node.sources) {
    for (auto [copy, end] = copies_.equal_range(slot); copy != end; ++copy) {
      if (position < copy->second && copy->second < moved_to &&
          2 * graph_.slots()[node.target].size <= graph_.slots()[slot].size)
        return true;
    }
  }
  return false;
}

}  // namespace bk::detail

#pragma once

#include <map>
#include <vector>

#include "src/core/graph.hpp"

namespace bk::detail {

/// Finds the updates that could be done in place. Tensors are immutable, so an update such as
/// `scatter` is traced as a copy of the whole and then a store. The copy can be elided if nothing
/// reads its source afterwards, and fusion takes care that nothing needlessly does.
class InPlaceUpdates {
 public:
  /// `donated` marks the arguments that the program may overwrite.
  InPlaceUpdates(const Graph& graph, const std::vector<bool>& donated);

  /// The graph's nodes. Where arguments are donated, each update comes after all the work that does
  /// not depend on it. Otherwise they are in program order.
  const std::vector<const Node*>& order() const { return order_; }

  /// The slot that `node` copies for an update, or -1 if it is no such copy.
  int copied_slot(const StepNode& node) const;
  /// Whether the node at `position` in the order would keep an update from being done in place, if
  /// it were computed at the later position `moved_to`.
  bool blocks_update(const StepNode& node, int position, int moved_to) const;

 private:
  void delay_updates();

  const Graph& graph_;
  const std::vector<bool>& donated_;
  std::vector<const Node*> order_;
  /// The position of each copy that is worth eliding, by the slot that it copies.
  std::multimap<int, int> copies_;
};

}  // namespace bk::detail

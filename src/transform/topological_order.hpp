#pragma once

#include <vector>

namespace bk::detail {

/// Keeps numbered items in an order that respects their dependencies, while sets of them are
/// merged. Each set goes by the number of one item, its leader.
class TopologicalOrder {
 public:
  /// `needs[i]` lists the items before i that i depends on.
  explicit TopologicalOrder(std::vector<std::vector<int>> needs);

  int leader(int item) const;
  /// All leaders, in order.
  std::vector<int> leaders() const;
  /// The leaders of the sets that the set of `item` depends on directly.
  std::vector<int> producers_latest_first(int item) const;

  // These take leaders.
  bool comes_before(int a, int b) const { return position_[a] < position_[b]; }
  /// Only sets that are near are merged, which keeps the time linear in the number of items.
  bool are_near(int a, int b) const;
  /// Merges `b` into the earlier `a`, unless a third set must run between them.
  bool merge(int a, int b);

 private:
  std::vector<std::vector<int>> needs_;
  std::vector<int> parent_;
  std::vector<int> position_;
  std::vector<int> sequence_;  ///< Leaders, with -1 in the places that merges have freed.
};

}  // namespace bk::detail

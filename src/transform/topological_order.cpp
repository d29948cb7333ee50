#include "src/transform/topological_order.hpp"

#include <algorithm>
#include <numeric>

namespace bk::detail {

TopologicalOrder::TopologicalOrder(std::vector<std::vector<int>> needs)
    : needs_(std::move(needs)), parent_(needs_.size()) {
  std::iota(parent_.begin(), parent_.end(), 0);
  position_ = sequence_ = parent_;
}

int TopologicalOrder::leader(int item) const {
  while (parent_[item] != item) item = parent_[item];
  return item;
}

std::vector<int> TopologicalOrder::leaders() const {
  std::vector<int> ordered = sequence_;
  std::erase(ordered, -1);
  return ordered;
}

std::vector<int> TopologicalOrder::producers_latest_first(int item) const {
  std::vector<int> producers;
  for (const int needed : needs_[leader(item)]) producers.push_back(leader(needed));
  std::ranges::sort(producers, [&](int a, int b) { return comes_before(b, a); });
  producers.erase(std::unique(producers.begin(), producers.end()), producers.end());
  return producers;
}

bool TopologicalOrder::are_near(int a, int b) const { return position_[b] - position_[a] <= 1024; }

bool TopologicalOrder::merge(int a, int b) {
  // Of the sets between the two, those that depend on `a` go after the merged one, and the rest
  // before.
  const int first = position_[a];
  const int last = position_[b];
  std::vector<bool> follows(static_cast<std::size_t>(last - first) + 1);
  const auto needs_follower = [&](int set, int from) {
    return std::ranges::any_of(needs_[set], [&](int needed) {
      const int at = position_[leader(needed)];
      return at >= from && follows[at - first];
    });
  };
  follows[0] = true;
  std::vector<int> before;
  std::vector<int> after{a};
  for (int at = first + 1; at < last; ++at) {
    if (sequence_[at] < 0) continue;
    follows[at - first] = needs_follower(sequence_[at], first);
    (follows[at - first] ? after : before).push_back(sequence_[at]);
  }
  if (needs_follower(b, first + 1)) return false;

  parent_[b] = a;
  needs_[a].insert(needs_[a].end(), needs_[b].begin(), needs_[b].end());
  std::erase_if(needs_[a], [&](int needed) { return leader(needed) == a; });
  std::fill(sequence_.begin() + first, sequence_.begin() + last + 1, -1);
  before.insert(before.end(), after.begin(), after.end());
  int at = last + 1 - static_cast<int>(before.size());
  for (const int set : before) {
    sequence_[at] = set;
    position_[set] = at++;
  }
  return true;
}

}  // namespace bk::detail

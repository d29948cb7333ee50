// The choice is a minimum cut of the data flow, between what cannot be computed again and what the
// backward pass reads. Each value is an edge whose capacity is its size.

#include "src/control/residuals.hpp"

#include <algorithm>
#include <deque>

namespace bk::detail {
namespace {

/// A network for the Edmonds-Karp algorithm.
class FlowNetwork {
 public:
  static constexpr std::int64_t unlimited = INT64_MAX / 2;

  explicit FlowNetwork(int nodes) : edges_at_(nodes) {}

  void add_edge(int from, int to, std::int64_t capacity) {
    for (const Edge& edge : {Edge{to, capacity}, Edge{from, 0}}) {
      edges_at_[edge.to == to ? from : to].push_back(static_cast<int>(edges_.size()));
      edges_.push_back(edge);
    }
  }

  /// Marks the nodes on the source's side of the minimum cut that lies nearest to it.
  Marks minimum_cut(int source, int sink) && {
    for (;;) {
      const std::vector<int> reached_by = search(source);
      if (reached_by[sink] < 0) {
        Marks near;
        for (const int edge : reached_by) near.push_back(edge >= 0);
        return near;
      }
      std::int64_t flow = unlimited;
      for (int node = sink; node != source; node = edges_[reached_by[node] ^ 1].to)
        flow = std::min(flow, edges_[reached_by[node]].room);
      for (int node = sink; node != source; node = edges_[reached_by[node] ^ 1].to) {
        edges_[reached_by[node]].room -= flow;
        edges_[reached_by[node] ^ 1].room += flow;
      }
    }
  }

 private:
  /// Each is followed or preceded by its reverse, whose number differs in the lowest bit.
  struct Edge {
    int to;
    std::int64_t room;
  };

  /// For each node, the last edge of a shortest path with room from `source`, or -1.
  std::vector<int> search(int source) const {
    std::vector<int> reached_by(edges_at_.size(), -1);
    reached_by[source] = 0;
    for (std::deque queue{source}; !queue.empty(); queue.pop_front()) {
      for (const int edge : edges_at_[queue.front()]) {
        const auto [to, room] = edges_[edge];
        if (room == 0 || reached_by[to] >= 0) continue;
        reached_by[to] = edge;
        queue.push_back(to);
      }
    }
    return reached_by;
  }

  std::vector<Edge> edges_;
  std::vector<std::vector<int>> edges_at_;
};

}  // namespace

std::vector<int> choose_residuals(const StagedFunction& backward, int forward_values,
                                  const std::vector<int>& state, const std::vector<int>& rows) {
  // The flow runs against the data, so that of equal cuts the one with least to compute again is
  // found. It enters a value at `read`, and leaves it at `made`.
  const auto read = [](int value) { return 2 * value; };
  const auto made = [](int value) { return 2 * value + 1; };
  const int readers = read(forward_values), lost = made(forward_values);
  FlowNetwork network(lost + 1);
  const auto link = [&](int from, int to) { network.add_edge(from, to, FlowNetwork::unlimited); };

  const Marks varies = backward.part(joined(state, rows), backward.outputs())
                           .dependent_values(Marks(state.size() + rows.size(), true));
  for (int value = 0; value < forward_values; ++value) {
    const Tensor& x = backward.example(value);
    if (varies[value] && x.has_value())
      network.add_edge(read(value), made(value),
                       1 + x.size() * static_cast<std::int64_t>(itemsize(x.dtype())));
  }
  for (const int value : state) link(made(value), lost);
  for (const int number : backward.ops()) {
    const StagedOp& op = backward.recording().ops[number];
    if (op.results[0] >= forward_values) {
      for (const int value : op.operands) {
        if (value < forward_values) link(readers, read(value));
      }
      continue;
    }
    for (const int result : op.results) {
      if (op.costly) link(made(result), lost);
      for (const int value : op.operands) link(made(result), read(value));
    }
  }
  for (const int value : backward.outputs()) {
    if (value < forward_values) link(readers, read(value));
  }

  const Marks near = std::move(network).minimum_cut(readers, lost);
  std::vector<int> saved;
  for (int value = 0; value < forward_values; ++value) {
    if (varies[value] && backward.example(value).has_value() && near[read(value)] &&
        !near[made(value)])
      saved.push_back(value);
  }
  return saved;
}

}  // namespace bk::detail

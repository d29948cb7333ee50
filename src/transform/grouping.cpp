#include "src/transform/grouping.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "src/core/lowering.hpp"
#include "src/transform/recomputing.hpp"
#include "src/transform/topological_order.hpp"

namespace bk::detail {
namespace {

constexpr std::size_t max_terms = 256;
/// Each reduction that is read within a kernel costs another pass over the inner axes.
constexpr int max_forwarded_reductions = 8;
/// Fewer outer points than this cannot keep a device busy, unless there is little to do anyway.
constexpr std::int64_t min_outer_points = 16;
/// A reduction with more results than this is too large for each worker to keep a copy of.
constexpr std::int64_t max_shared_result_size = 4096;
/// The same for `argmin` and `argmax`, whose copies must be in registers.
constexpr std::int64_t max_shared_positions = 16;
/// A consumer with over this many times its producer's points gains too little from fusion to give
/// up outer axes for it.
constexpr std::int64_t max_gain_ratio = 32;
/// Fewer points than this gain little from vectors.
constexpr std::int64_t min_vector_points = 8;
/// A table of this many elements is too large for the cache.
constexpr std::int64_t long_table = 1 << 19;
/// A result with more pieces than this has them written in program order: see `dependencies`.
constexpr std::size_t max_unordered_pieces = 64;

std::int64_t points(const Member& member) { return element_count(member.root->domain()); }
bool reduces(const Member& member) {
  return !member.root->call && member.root->step().sink == SinkKind::reduce;
}

int scope_of(const Root& root) { return root.call ? 0 : root.node().scope; }

std::int64_t work_of(const Group& group) {
  std::int64_t most = 0;
  for (const Member& member : group.members) most = std::max(most, points(member));
  return most;
}

AxisMask kept_axes(const Step& step) { return varying_axes(step.domain, step.target.strides); }

/// Whether a reduction runs down the columns of a table that is too large for the cache. Workers
/// then do better to share its rows, which they read in order, than to take a few columns each.
bool reduces_long_columns(const Member& member, std::int64_t min_points = long_table) {
  constexpr std::int64_t min_rows = 256, max_columns = 1 << 14;
  if (!reduces(member) || points(member) < min_points) return false;
  const Step& step = member.root->step();
  const std::int64_t columns = element_count(step.shape);
  // Cut into parts, a product with a zero could overflow in another part, and give NaN.
  if (step.reducer == plugin::Reducer::product || plugin::takes_position(step.reducer) ||
      columns > max_columns || points(member) / columns < min_rows)
    return false;
  return std::ranges::any_of(member.root->reads, [&](const Read& read) {
    const Strides& strides = read.layout.strides;
    const auto along = static_cast<int>(std::ranges::find(strides, 1) - strides.begin());
    return along < strides.size() && has_axis(kept_axes(step), along) &&
           step.domain[along] >= min_outer_points &&
           element_count(step.domain, varying_axes(step.domain, strides)) == points(member);
  });
}

/// The outer axes that a member's result keeps. Absent if it keeps an inner one.
std::optional<AxisMask> kept_outer(const Member& member) {
  AxisMask kept = 0;
  for (int axis = 0; axis < member.outer.size(); ++axis) {
    if (!has_axis(kept_axes(member.root->step()), axis)) continue;
    if (member.outer[axis] < 0) return std::nullopt;
    kept |= axis_bit(static_cast<int>(member.outer[axis]));
  }
  return kept;
}

/// Adds the members of `from`, whose outer axis i becomes `renamed[i]`.
void adopt(Group& group, const Group& from, const AxisMap& renamed) {
  for (Member member : from.members) {
    for (std::int64_t& axis : member.outer) axis = axis < 0 ? -1 : renamed[static_cast<int>(axis)];
    group.members.push_back(member);
  }
}

/// Merges two groups. `partners` maps each outer axis of `a` to one of `b`, or to -1. Only axes
/// with a partner stay outer, and the rest become inner.
Group fuse(const Group& a, const Group& b, const AxisMap& partners) {
  Group fused;
  AxisMap from_a = AxisMap::filled(a.outer.size(), -1);
  AxisMap from_b = AxisMap::filled(b.outer.size(), -1);
  for (int axis = 0; axis < a.outer.size(); ++axis) {
    if (partners[axis] < 0) continue;
    from_a[axis] = fused.outer.size();
    if (!b.outer.empty()) from_b[static_cast<int>(partners[axis])] = fused.outer.size();
    fused.outer.push_back(a.outer[axis]);
  }
  adopt(fused, a, from_a);
  adopt(fused, b, from_b);
  return fused;
}

bool fits_one_kernel(const Group& group) {
  std::size_t terms = 0;
  int forwarded_reductions = 0;
  InnerAxes axes(group.outer);
  for (const Member& member : group.members) {
    terms += member.root->terms.size();
    axes.place(member);
    if (!reduces(member)) continue;
    const std::optional<AxisMask> kept = kept_outer(member);
    if (member.forwarded && kept != first_axes(group.outer.size())) return false;
    const Step& step = member.root->step();
    const std::int64_t most =
        plugin::takes_position(step.reducer) ? max_shared_positions : max_shared_result_size;
    if (!kept && element_count(step.shape) > most) return false;
    if (member.forwarded && !group.outer.empty()) ++forwarded_reductions;
  }
  return terms <= max_terms && forwarded_reductions <= max_forwarded_reductions &&
         std::ssize(axes.extents()) <= plugin::max_axes;
}

/// Makes the reduced axes inner ones for the reduction with the most results, if each result is
/// better computed by one worker.
void choose_inner_reduction(Group& group) {
  const Member* widest = nullptr;
  const auto results = [](const Member* member) {
    return element_count(member->root->step().shape);
  };
  for (const Member& member : group.members) {
    if (reduces(member) && kept_outer(member) &&
        (widest == nullptr || results(&member) > results(widest)))
      widest = &member;
  }
  // A kernel that also writes a table, as the gradient of a layer does, gains from rows sooner.
  const bool stores = !std::ranges::all_of(group.members, reduces);
  if (widest == nullptr || reduces_long_columns(*widest, stores ? 1 << 15 : long_table) ||
      !prefers_inner_reduction(results(widest), points(*widest) / results(widest)))
    return;
  const AxisMask kept = kept_outer(*widest).value_or(0);
  AxisMap partners;
  for (int axis = 0; axis < group.outer.size(); ++axis)
    partners.push_back(has_axis(kept, axis) ? 0 : -1);
  if (Group narrowed = fuse(group, {}, partners); fits_one_kernel(narrowed))
    group = std::move(narrowed);
}

/// Whether cheap passes over short rows would wait on elementary functions of one value for each
/// row, as in a logistic regression. A processor's vectors lie along such rows, so those functions
/// would take one lane, at more cost than reading the rows again.
bool waits_on_row_scalars(const Group& group) {
  constexpr std::int64_t min_rows = 1024, min_length = 16;
  constexpr int elementary_cost = 10;
  const std::int64_t rows = element_count(group.outer), length = work_of(group) / rows;
  if (rows < min_rows || length < min_length) return false;
  int cost_of_a_row = 0;
  for (const Member& member : group.members) {
    for (const Term& term : member.root->terms) {
      const int cost = formula_cost(*term.node);
      if (cost < elementary_cost) continue;
      if (points(member) > rows) return false;
      cost_of_a_row += cost;
    }
  }
  return cost_of_a_row >= 2 * elementary_cost && length <= 3 * std::int64_t{cost_of_a_row};
}

enum class FusionGoal {
  forward_values,  ///< Keep a result from going through memory.
  share_reads,     ///< Read the same memory once.
  save_launch,     ///< Run small work as one scalar program.
};

/// Starts with a group for each root, and fuses pairs greedily, for each FusionGoal in turn.
class Grouper {
 public:
  Grouper(const Graph& graph, const std::vector<Root>& roots)
      : graph_(graph), order_(dependencies(graph, roots)) {
    for (const Root& root : roots) {
      Group group{{}, {{&root, {}}}};
      for (const std::int64_t extent : root.domain()) {
        group.members[0].outer.push_back(extent == 1 ? -1 : group.outer.size());
        if (extent != 1) group.outer.push_back(extent);
      }
      groups_.push_back(std::move(group));
    }
  }

  std::vector<Group> run(const std::vector<Root>& roots) && {
    const auto count = static_cast<int>(roots.size());
    for (int root = 0; root < count; ++root) merge_producers(root, FusionGoal::forward_values);

    constexpr std::size_t readers_tried = 8;
    std::map<int, std::vector<int>> readers;
    for (int root = 0; root < count; ++root) {
      // Scalar roots gain nothing here, and would use up the `readers_tried` candidates.
      if (element_count(roots[root].domain()) == 1) continue;
      for (const Read& read : roots[root].reads) {
        std::vector<int>& earlier = readers[read.slot];
        for (const int reader : earlier) {
          // Work that a checkpoint does again must not move back to where it was first done.
          if (scope_of(roots[reader]) == scope_of(roots[root]))
            merge(reader, root, FusionGoal::share_reads);
        }
        if (earlier.size() == readers_tried) earlier.erase(earlier.begin());
        earlier.push_back(root);
      }
    }

    int last_small = -1;
    bool after_call = false;
    for (const int root : order_.leaders()) {
      after_call = after_call || roots[root].call;
      if (work_of(groups_[order_.leader(root)]) > small_work) continue;
      // Writing a margin before the call would keep its whole buffer in use meanwhile.
      if (after_call && !roots[root].call && is_piece_of_large_buffer(roots[root])) last_small = -1;
      after_call = false;
      merge_producers(root, FusionGoal::save_launch);
      if (last_small >= 0) merge(last_small, root, FusionGoal::save_launch);
      last_small = root;
    }

    std::vector<Group> ordered;
    for (const int leader : order_.leaders()) {
      ordered.push_back(std::move(groups_[leader]));
      choose_inner_reduction(ordered.back());
    }
    return ordered;
  }

 private:
  static std::vector<std::vector<int>> dependencies(const Graph& graph,
                                                    const std::vector<Root>& roots) {
    std::vector<std::vector<int>> writers(graph.slots().size());
    // The pieces of a chained slot each depend on the one before, so a reader depends only on the
    // last. Otherwise n readers of a stack of n would have n^2 dependencies.
    const auto is_chained = [&](int slot) {
      const Slot& written = graph.slots()[slot];
      return !writers[slot].empty() &&
             (written.overlapping || written.writers.size() > max_unordered_pieces);
    };
    std::vector<std::vector<int>> needs, readers(writers.size());
    for (const Root& root : roots) {
      std::vector<int>& needed = needs.emplace_back();
      // The copy for an update stays after the earlier readers, so that it can be elided.
      if (root.copied_slot >= 0) needed = std::exchange(readers[root.copied_slot], {});
      int previous = -1;
      for (const Read& read : root.reads) {
        if (std::exchange(previous, read.slot) == read.slot) continue;
        readers[read.slot].push_back(static_cast<int>(needs.size()) - 1);
        const std::vector<int>& pieces = writers[read.slot];
        needed.insert(needed.end(), is_chained(read.slot) ? pieces.end() - 1 : pieces.begin(),
                      pieces.end());
      }
      for (const int target : root.targets()) {
        if (is_chained(target)) needed.push_back(writers[target].back());
        writers[target].push_back(static_cast<int>(needs.size()) - 1);
      }
    }
    return needs;
  }

  bool is_piece_of_large_buffer(const Root& root) const {
    constexpr std::int64_t large_buffer = 1 << 16;
    return graph_.slots()[root.node().target].size >= large_buffer;
  }

  bool stands_alone(const Group& group) const {
    const Root& root = *group.members[0].root;
    return root.call || graph_.slots()[root.node().target].overlapping;
  }

  void merge_producers(int root, FusionGoal goal) {
    for (const int producer : order_.producers_latest_first(root)) merge(producer, root, goal);
  }

  void merge(int first, int second, FusionGoal goal) {
    int a = order_.leader(first);
    int b = order_.leader(second);
    if (order_.comes_before(b, a)) std::swap(a, b);
    if (a == b || !order_.are_near(a, b) || stands_alone(groups_[a]) || stands_alone(groups_[b]))
      return;
    std::optional<Group> fused = propose(groups_[a], groups_[b], goal);
    if (!fused || !fits_one_kernel(*fused)) return;
    const bool on_host = graph_.device() == nullptr || graph_.device()->info().host_memory;
    if ((on_host && waits_on_row_scalars(*fused)) || !order_.merge(a, b)) return;
    groups_[a] = std::move(*fused);
    groups_[b] = {};
  }

  /// How a consumer group `b` reads a producer group `a`: which outer axes correspond, as in
  /// `fuse`, and which members of `a` it reads.
  struct Dependence {
    std::optional<AxisMap> partners;  ///< Absent if there are no such reads.
    std::vector<std::size_t> forwarded;
    bool profitable = false;
  };

  /// Whether `a` too reads a buffer that has an element for each point of `reader`, as a matrix
  /// times a vector and the gradient of that do.
  bool reads_as_much(const Group& a, const Member& reader) const {
    return std::ranges::any_of(reader.root->reads, [&](const Read& read) {
      return graph_.slots()[read.slot].size >= points(reader) &&
             std::ranges::any_of(a.members, [&](const Member& member) {
               return std::ranges::count(member.root->reads, read.slot, &Read::slot) != 0;
             });
    });
  }

  /// Absent if one of the reads must go through memory.
  std::optional<Dependence> dependence_of(const Group& a, const Group& b) const {
    Dependence dependence;
    for (const Member& reader : b.members) {
      for (const Read& read : reader.root->reads) {
        const auto writer = std::ranges::find(
            a.members, read.slot, [](const Member& member) { return member.root->node().target; });
        if (writer == a.members.end()) continue;
        const Step& step = writer->root->step();
        if (read.in_memory || step.sink == SinkKind::scatter_add ||
            graph_.slots()[read.slot].assembled || writer->root->is_box ||
            reduces_long_columns(*writer))
          return std::nullopt;
        const std::optional<AxisMap> matched =
            match_axes(step, reader.root->step().domain, read.layout);
        if (!matched) return std::nullopt;

        AxisMap partners = AxisMap::filled(a.outer.size(), -1);
        for (int axis = 0; axis < step.domain.size(); ++axis) {
          const auto outer = static_cast<int>(writer->outer[axis]);
          if (outer < 0 || (*matched)[axis] < 0) continue;
          const std::int64_t partner = reader.outer[static_cast<int>((*matched)[axis])];
          if (!dependence.partners || (*dependence.partners)[outer] == partner)
            partners[outer] = partner;
        }
        dependence.partners = partners;
        dependence.forwarded.push_back(static_cast<std::size_t>(writer - a.members.begin()));
        // A small loop's launches cost little. Forwarded to a reader that broadcasts it, a vector
        // would be computed an element at a time.
        if (graph_.is_body() && !reduces(*writer) && points(reader) <= small_work &&
            points(*writer) >= min_vector_points &&
            points(reader) >= min_vector_points * points(*writer))
          return std::nullopt;
        // Finishing a few long sums in the same kernel would leave each of them to one worker.
        const std::int64_t results = element_count(step.shape);
        if (reduces(*writer) && points(reader) < points(*writer) / max_gain_ratio &&
            !prefers_inner_reduction(results, points(*writer) / results))
          return std::nullopt;
        dependence.profitable = dependence.profitable ||
                                points(*writer) >= points(reader) / max_gain_ratio ||
                                reads_as_much(a, reader);
      }
    }
    return dependence;
  }

  /// The strides of a member's read along the outer axes.
  static Strides outer_strides(const Group& group, const Member& member, const Read& read) {
    Strides strides = group.outer;
    for (int axis = 0; axis < member.outer.size(); ++axis) {
      if (member.outer[axis] >= 0)
        strides[static_cast<int>(member.outer[axis])] = read.layout.strides[axis];
    }
    return strides;
  }

  /// Whether the groups have equal outer extents, and read some buffer with the same strides along
  /// all of them.
  static bool share_read(const Group& a, const Group& b) {
    if (a.outer != b.outer) return false;
    // Parts of a buffer that start further apart have no elements in the cache together.
    constexpr std::int64_t max_offset_distance = 1 << 18;
    std::multimap<int, Layout> known;
    for (const Member& member : a.members) {
      for (const Read& read : member.root->reads)
        known.emplace(read.slot, Layout{outer_strides(a, member, read), read.layout.offset});
    }
    for (const Member& member : b.members) {
      for (const Read& read : member.root->reads) {
        const Strides strides = outer_strides(b, member, read);
        if (std::ranges::count(strides, 0) != 0) continue;
        for (auto [entry, end] = known.equal_range(read.slot); entry != end; ++entry) {
          if (entry->second.strides == strides &&
              std::abs(entry->second.offset - read.layout.offset) < max_offset_distance)
            return true;
        }
      }
    }
    return false;
  }

  std::optional<Group> propose(const Group& a, const Group& b, FusionGoal goal) const {
    const std::int64_t work = std::max(work_of(a), work_of(b));
    if (goal == FusionGoal::save_launch && work > small_work) return std::nullopt;
    const std::optional<Dependence> dependence = dependence_of(a, b);
    if (!dependence) return std::nullopt;

    AxisMap partners = AxisMap::filled(a.outer.size(), -1);
    if (goal != FusionGoal::save_launch && dependence->partners) {
      partners = *dependence->partners;
    } else if (goal != FusionGoal::save_launch) {
      if (!share_read(a, b)) return std::nullopt;
      for (int axis = 0; axis < partners.size(); ++axis) partners[axis] = axis;
    }
    Group fused = fuse(a, b, partners);
    for (const std::size_t member : dependence->forwarded) fused.members[member].forwarded = true;

    if (goal != FusionGoal::save_launch &&
        fused.outer.size() < std::max(a.outer.size(), b.outer.size())) {
      const bool enough = element_count(fused.outer) >= min_outer_points ||
                          (!fused.outer.empty() && work <= 4 * small_work);
      if (!dependence->profitable || !enough) return std::nullopt;
    }
    return fused;
  }

  const Graph& graph_;
  TopologicalOrder order_;
  std::vector<Group> groups_;  ///< At the number of each group's leader.
};

}  // namespace

std::optional<AxisMap> match_axes(const Step& producer, const Shape& domain, const Layout& layout) {
  AxisMap matched = AxisMap::filled(producer.domain.size(), -1);
  AxisMask unmatched = varying_axes(domain, layout.strides);
  for (int own = 0; own < matched.size(); ++own) {
    if (!has_axis(kept_axes(producer), own)) continue;
    for (int axis = 0; axis < domain.size() && matched[own] < 0; ++axis) {
      if (domain[axis] != producer.domain[own] ||
          layout.strides[axis] != producer.target.strides[own])
        continue;
      matched[own] = axis;
      unmatched &= ~axis_bit(axis);
    }
    if (matched[own] < 0) return std::nullopt;
  }
  return unmatched == 0 && layout.offset == 0 ? std::optional(matched) : std::nullopt;
}

AxisMap InnerAxes::place(const Member& member) {
  const Step& step = member.root->step();
  const bool is_box = step.sink == SinkKind::store && step.domain != step.shape;
  AxisMap placed = member.outer;
  for (int axis = 0; axis < step.domain.size(); ++axis) {
    if (placed[axis] >= 0 || step.domain[axis] == 1) continue;
    const bool by_rows = is_box && step.target.strides[axis] != 1;
    std::int64_t inner = first_;
    while (inner < std::ssize(extents_) &&
           (extents_[inner] != step.domain[axis] || by_rows_[inner] != by_rows ||
            std::ranges::count(placed, inner) != 0))
      ++inner;
    if (inner == std::ssize(extents_)) {
      extents_.push_back(step.domain[axis]);
      by_rows_.push_back(by_rows);
    }
    placed[axis] = inner;
  }
  return placed;
}

std::vector<Group> group_roots(const Graph& graph, const std::vector<Root>& roots) {
  return Grouper(graph, roots).run(roots);
}

}  // namespace bk::detail

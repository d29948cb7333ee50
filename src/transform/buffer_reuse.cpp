#include "src/transform/buffer_reuse.hpp"

#include <algorithm>

#include "bk/plugin/analysis.hpp"

namespace bk::detail {
namespace {

/// The pieces of one result are written by launches that are not far apart.
constexpr std::size_t max_reading_launches = 64;

bool address_alike(const Kernel& kernel, int a, int b) {
  const plugin::Geometry geometry(kernel.rank, kernel.fixed_sizes);
  for (int axis = 0; axis < kernel.rank; ++axis) {
    if (geometry.stride(a, axis) != geometry.stride(b, axis)) return false;
  }
  return geometry.offset(a) == geometry.offset(b);
}

/// Whether each load from `operand` feeds only a store to the same element of `target`.
bool reads_only_what_it_replaces(const FusedKernel& fused, int operand, int target) {
  const Kernel& kernel = fused.kernel;
  const auto slot_of = [&](int access) { return fused.slots[kernel.access(access).buffer]; };
  // Indices may be checked or followed apart from the sinks, after those have replaced them.
  std::vector<ValueId> checks;
  for (ValueId id = 0; id < std::ssize(kernel.values); ++id) {
    const plugin::Value& value = kernel.value(id);
    if (value.op == Op::check_index || (value.op == Op::load && value.operands[0] != no_value))
      checks.push_back(id);
  }
  const auto checked = backward_slice(kernel, checks);
  for (std::size_t id = 0; id < checked.size(); ++id) {
    const plugin::Value& value = kernel.values[id];
    if (checked[id] && value.op == Op::load && slot_of(value.access) == operand) return false;
  }
  for (const plugin::Sink& sink : kernel.sinks) {
    const auto needed = backward_slice(kernel, plugin::sink_operands({&sink, 1}));
    const bool replaces =
        sink.kind == SinkKind::store && sink.index == no_value && slot_of(sink.access) == target;
    bool reads = false, reduces = false;
    for (std::size_t id = 0; id < needed.size(); ++id) {
      const plugin::Value& value = kernel.values[id];
      reduces = reduces || (needed[id] && value.op == Op::reduce);
      if (!needed[id] || value.op != Op::load || slot_of(value.access) != operand) continue;
      if (!replaces || value.operands[0] != no_value ||
          !address_alike(kernel, value.access, sink.access))
        return false;
      reads = true;
    }
    // A sum that is added up in `target` starts by clearing it.
    if ((reads && reduces) || (slot_of(sink.access) == target && !replaces)) return false;
  }
  return true;
}

class BufferReuse {
 public:
  BufferReuse(const Graph& graph, std::vector<PlannedLaunch>& launches, std::vector<int>& homes)
      : graph_(graph), launches_(launches), homes_(homes), uses_(homes.size()) {
    for (std::size_t number = 0; number < launches.size(); ++number) {
      for (const int slot : launches[number].fused.slots) uses_[slot].push_back(number);
    }
  }

  void run(const MayTakeOver& may_take_over) {
    for (std::size_t number = 0; number < launches_.size(); ++number) {
      const PlannedLaunch& launch = launches_[number];
      for (const int target : launch.written_slots) {
        if (!launch.call.empty() || homes_[target] != target || uses_[target][0] != number)
          continue;
        for (const int operand : candidates(target)) {
          if (!can_replace(target, operand) || !may_take_over(target, operand)) continue;
          move_into(target, operand);
          break;
        }
      }
    }
    // The targets of elided copies are named by no launch.
    for (int& home : homes_) home = homes_[home];
  }

 private:
  /// What the launches that write `target` read.
  std::vector<int> candidates(int target) const {
    std::vector<int> slots;
    for (const std::size_t number : uses_[target]) {
      const PlannedLaunch& launch = launches_[number];
      if (!launch.call.empty() || std::ranges::count(launch.written_slots, target) == 0) break;
      slots.insert(slots.end(), launch.fused.slots.begin(), launch.fused.slots.end());
    }
    return slots;
  }

  bool can_replace(int target, int operand) const {
    const Slot &result = graph_.slots()[target], &source = graph_.slots()[operand];
    const std::size_t first = uses_[target][0], last = uses_[operand].back();
    // The two parts of a complex element are stored apart, and each may need both of the old one.
    if (operand == target || result.size != source.size || result.dtype != source.dtype ||
        is_complex(result.dtype) || last - first >= (result.overlapping ? 1 : max_reading_launches))
      return false;
    for (std::size_t number = first; number <= last; ++number) {
      const PlannedLaunch& launch = launches_[number];
      for (const int slot : launch.written_slots) {
        if (slot != target && (homes_[slot] == operand || homes_[slot] == target)) return false;
      }
      if (std::ranges::count(launch.fused.slots, operand) != 0 &&
          (!launch.call.empty() || !reads_only_what_it_replaces(launch.fused, operand, target)))
        return false;
    }
    return true;
  }

  void move_into(int target, int operand) {
    for (const std::size_t number : uses_[target]) {
      std::ranges::replace(launches_[number].fused.slots, target, operand);
      for (const int slot : launches_[number].written_slots) {
        if (homes_[slot] == target) homes_[slot] = operand;
      }
    }
    uses_[operand].push_back(std::max(uses_[operand].back(), uses_[target].back()));
  }

  const Graph& graph_;
  std::vector<PlannedLaunch>& launches_;
  std::vector<int>& homes_;
  /// The launches that name each home, in order. For one that was taken over, only the last counts.
  std::vector<std::vector<std::size_t>> uses_;
};

}  // namespace

void reuse_operand_buffers(const Graph& graph, std::vector<PlannedLaunch>& launches,
                           std::vector<int>& homes, const MayTakeOver& may_take_over) {
  BufferReuse(graph, launches, homes).run(may_take_over);
}

}  // namespace bk::detail

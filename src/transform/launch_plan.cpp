#include "src/transform/launch_plan.hpp"

#include <algorithm>
#include <numeric>

#include "bk/plugin/dump.hpp"
#include "bk/plugin/extensions.hpp"
#include "src/core/lowering.hpp"
#include "src/transform/buffer_reuse.hpp"
#include "src/transform/listings.hpp"
#include "src/transform/memory_plan.hpp"
#include "src/transform/memory_schedule.hpp"
#include "src/transform/routine_lowering.hpp"

namespace bk::detail {
namespace {

/// Marks the slots that one group writes and another reads.
void mark_shared(const std::vector<Group>& groups, std::vector<bool>& stored) {
  std::vector<const Group*> writers(stored.size());
  for (const Group& group : groups) {
    for (const Member& member : group.members) {
      for (const int slot : member.root->targets()) writers[slot] = &group;
    }
    for (const Member& member : group.members) {
      for (const Read& read : member.root->reads)
        stored[read.slot] = stored[read.slot] || writers[read.slot] != &group;
    }
  }
}

/// The bytes that a kernel reads and writes. Each buffer counts once, by its largest access.
std::int64_t traffic(const Graph& graph, const FusedKernel& fused) {
  const Kernel& kernel = fused.kernel;
  const plugin::Geometry geometry(kernel.rank, kernel.fixed_sizes);
  std::vector<std::int64_t> reached(kernel.buffers.size());
  const auto reach = [&](int access, AxisMask axes) {
    std::int64_t& most = reached[kernel.access(access).buffer];
    most = std::max(most, geometry.points(axes));
  };
  for (const plugin::Value& value : kernel.values) {
    if (value.op == Op::load) reach(value.access, value.axes);
  }
  for (const plugin::Sink& sink : kernel.sinks) reach(sink.access, sink.domain);
  std::int64_t bytes = 0;
  for (std::size_t i = 0; i < reached.size(); ++i) {
    const Slot& slot = graph.slots()[fused.slots[i]];
    bytes +=
        bytes_of(slot.dtype,
                 slot.kind == Slot::Kind::constant ? reached[i] : std::min(reached[i], slot.size));
  }
  return bytes;
}

}  // namespace

LaunchPlan::LaunchPlan(const Graph& graph, const Marks& exported, const Marks& donated,
                       Device& device, const MayEndIn& may_end_in)
    : fallbacks(graph.fallbacks()), homes_(graph.slots().size()) {
  std::iota(homes_.begin(), homes_.end(), 0);
  for (const Slot& slot : graph.slots()) slot_bytes.push_back(bytes_of(slot.dtype, slot.size));

  if (plugin::is_dumped("trace")) plugin::dump("trace", list_trace(graph));
  const InPlaceUpdates updates(graph, donated);
  const std::vector<Root> roots = inline_steps(graph, exported, updates);
  if (plugin::is_dumped("inlining")) plugin::dump("inlining", list_roots(roots));
  const std::vector<Group> groups = group_roots(graph, roots);
  if (plugin::is_dumped("grouping")) plugin::dump("grouping", list_groups(groups));
  Marks stored = exported;
  mark_shared(groups, stored);
  for (const Group& group : groups) {
    const Root& first = *group.members[0].root;
    if (first.call != nullptr) {
      add_call(graph, first, device);
    } else {
      add_kernel(graph, emit_kernel(graph, group, stored));
      launches.back().copied_slot = first.copied_slot;
    }
  }
  if (auto* able = dynamic_cast<plugin::Epilogues*>(&device)) fuse_epilogues(exported, *able);
  postpone(graph, exported);
  share_memory(exported);
  if (const auto* able = dynamic_cast<plugin::InPlaceKernels*>(&device))
    work_in_place(graph, exported, donated, may_end_in, able->min_in_place_bytes());
}

void LaunchPlan::add_kernel(const Graph& graph, FusedKernel fused) {
  PlannedLaunch& launch = launches.emplace_back();
  launch.offsets.resize(fused.slots.size());
  launch.bytes = traffic(graph, fused);
  for (const plugin::Sink& sink : fused.kernel.sinks) {
    const int slot = fused.slots[fused.kernel.access(sink.access).buffer];
    if (std::ranges::count(launch.written_slots, slot) == 0) launch.written_slots.push_back(slot);
  }
  launch.fused = std::move(fused);
}

void LaunchPlan::add_call(const Graph& graph, const Root& root, Device& device) {
  const CallNode& node = *root.call;
  PlannedLaunch& launch = launches.emplace_back();
  launch.call = node.op;
  const auto add_buffer = [&](const Tensor& x, int slot) {
    launch.fused.slots.push_back(slot);
    launch.offsets.push_back(bytes_of(x.dtype(), data_of(x).layout.offset));
    launch.bytes += bytes_of(x.dtype(), x.size());
  };
  for (std::size_t i = 0; i < node.operands.size(); ++i) {
    if (root.live.operands[i]) add_buffer(node.operands[i], node.sources[i]);
  }
  for (std::size_t i = 0; i < node.results.size(); ++i) {
    if (!root.live.results[i]) continue;
    add_buffer(node.results[i], node.targets[i]);
    launch.written_slots.push_back(node.targets[i]);
    if (const int operand = overwritten_operand(node, i); operand >= 0)
      homes_[node.targets[i]] = node.sources[operand];
  }
  if (!node.is_control_flow) {
    launch.work = graph.prepared_calls().work_for(node.call());
    return;
  }
  const LoweredRoutine lowered = lower_control_flow(node, root.live, device, fallbacks);
  launch.routine = lowered.routine;
  launch.bytes = lowered.moved_bytes;
  homes_.push_back(static_cast<int>(homes_.size()));
  slot_bytes.push_back(launch.routine->workspace_bytes);
  launch.fused.slots.push_back(homes_.back());
  launch.offsets.push_back(0);
}

// The joined launch has the Kernel's place, since that may read what comes after the call.
void LaunchPlan::fuse_epilogues(const Marks& exported, plugin::Epilogues& device) {
  std::vector<std::vector<PlannedLaunch*>> users(slot_bytes.size());
  for (PlannedLaunch& launch : launches) {
    for (const int slot : launch.fused.slots) users[slot].push_back(&launch);
  }
  for (PlannedLaunch& call : launches) {
    if (!call.work || call.has_kernel() || call.written_slots.size() != 1) continue;
    const int result = call.written_slots[0];
    if (exported[result] || users[result].size() != 2) continue;
    PlannedLaunch& reader = *users[result][1];
    if (!reader.call.empty() || reader.copied_slot >= 0) continue;
    std::vector<int>& slots = reader.fused.slots;
    verify_if_asked(reader.fused.kernel);
    reader.work = device.prepare_with_epilogue(
        call.work, reader.fused.kernel,
        static_cast<int>(std::ranges::find(slots, result) - slots.begin()));
    if (!reader.work) continue;
    reader.call = call.call;
    slots.insert(slots.end(), call.fused.slots.begin(), call.fused.slots.end() - 1);
    reader.offsets.insert(reader.offsets.end(), call.offsets.begin(), call.offsets.end() - 1);
    reader.bytes += call.bytes - 2 * std::exchange(slot_bytes[result], 0);
    call.written_slots.clear();
  }
  std::erase_if(launches, [](const PlannedLaunch& launch) {
    return launch.work && launch.written_slots.empty();
  });
}

void LaunchPlan::postpone(const Graph& graph, const Marks& exported) {
  std::vector<std::int64_t> bytes(slot_bytes.size());
  for (std::size_t slot = 0; slot < exported.size(); ++slot) {
    if (graph.slots()[slot].kind == Slot::Kind::computed && !exported[slot])
      bytes[slot] = slot_bytes[slot];
  }
  std::vector<Footprint> footprints;
  footprints.reserve(launches.size());
  for (const PlannedLaunch& launch : launches) {
    footprints.push_back({launch.fused.slots, launch.written_slots});
    for (const int slot : launch.written_slots) std::erase(footprints.back().reads, slot);
  }
  std::vector<PlannedLaunch> ordered;
  for (const int launch : postpone_launches(footprints, bytes))
    ordered.push_back(std::move(launches[launch]));
  launches = std::move(ordered);
}

// Elides each copy whose source is dead afterwards, by giving its target the source's memory.
void LaunchPlan::share_memory(const Marks& exported) {
  std::vector<const PlannedLaunch*> last_use(homes_.size());
  for (const PlannedLaunch& launch : launches) {
    for (const int slot : launch.fused.slots) last_use[slot] = &launch;
  }
  std::vector<PlannedLaunch> kept;
  for (PlannedLaunch& launch : launches) {
    if (const int source = launch.copied_slot;
        source >= 0 && last_use[source] == &launch && !exported[source]) {
      homes_[launch.written_slots[0]] = source;
    } else {
      kept.push_back(std::move(launch));
    }
  }
  launches = std::move(kept);
  // A slot takes over only an earlier one, whose own home is therefore settled.
  for (int& home : homes_) home = homes_[home];
  for (PlannedLaunch& launch : launches) {
    for (int& slot : launch.fused.slots) slot = homes_[slot];
  }
}

void LaunchPlan::work_in_place(const Graph& graph, const Marks& exported, const Marks& donated,
                               const MayEndIn& may_end_in, std::int64_t min_bytes) {
  std::vector<int> result_in(homes_.size(), -1);
  for (int slot = 0; slot < std::ssize(exported); ++slot) {
    if (exported[slot]) result_in[homes_[slot]] = slot;
  }
  reuse_operand_buffers(graph, launches, homes_, [&](int slot, int operand) {
    const bool granted =
        slot_bytes[slot] >= min_bytes && result_in[operand] < 0 &&
        (donated[operand] ? result_in[slot] < 0 || may_end_in(result_in[slot], operand)
                          : graph.slots()[operand].kind == Slot::Kind::computed);
    if (granted) result_in[operand] = result_in[slot];
    return granted;
  });
}

std::int64_t LaunchPlan::place(const Marks& in_arena, std::vector<std::int64_t>& offsets) const {
  std::vector<LiveRange> live_ranges(slot_bytes.size());
  std::vector<LiveRange*> placed;
  int number = 0;
  for (const PlannedLaunch& launch : launches) {
    for (const int slot : launch.fused.slots) {
      if (!in_arena[slot] || slot_bytes[slot] == 0) continue;
      if (live_ranges[slot].first < 0)
        placed.push_back(&(live_ranges[slot] = {number, number, slot_bytes[slot]}));
      live_ranges[slot].last = number;
    }
    number += launch.beside_next ? 0 : 1;
  }
  const std::int64_t size = plan_arena(placed);
  offsets.clear();
  for (const LiveRange& range : live_ranges) offsets.push_back(range.offset);
  return size;
}

}  // namespace bk::detail

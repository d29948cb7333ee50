// The compiler's driver: it takes a graph through each stage to a list of launches, and replays
// them. docs/internals.md follows an example.

#include "src/transform/program.hpp"

#include <algorithm>

#include "bk/plugin/dump.hpp"
#include "bk/plugin/extensions.hpp"
#include "src/core/deferred_errors.hpp"
#include "src/core/registry.hpp"
#include "src/transform/listings.hpp"
#include "src/transform/memory_plan.hpp"
#include "src/transform/memory_schedule.hpp"

namespace bk::detail {
namespace {

std::int64_t bytes_of(DType dtype, std::int64_t count) {
  return count * static_cast<std::int64_t>(itemsize(dtype));
}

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

Program::Program(const Graph& graph, std::span<const Tensor> results)
    : device_(graph.device() != nullptr ? *graph.device() : host_device()),
      hidden_arguments_(graph.hidden_arguments()),
      op_fallbacks_(graph.fallbacks()) {
  std::vector<BufferLocation> locations(graph.slots().size());
  std::vector<bool> stored(locations.size());
  for (std::size_t slot = 0; slot < locations.size(); ++slot) {
    const Slot& source = graph.slots()[slot];
    if (source.argument >= 0) locations[slot] = {BufferLocation::Kind::argument, source.argument};
  }
  for (const Tensor& result : results) {
    add_result(graph, result, locations);
    if (result.has_value() && data_of(result).is_traced()) stored[data_of(result).slot] = true;
  }

  if (plugin::is_dumped("trace")) plugin::dump("trace", list_trace(graph));
  const std::vector<Root> roots = inline_steps(graph, stored);
  if (plugin::is_dumped("inlining")) plugin::dump("inlining", list_roots(roots));
  const std::vector<Group> groups = group_roots(graph, roots);
  if (plugin::is_dumped("grouping")) plugin::dump("grouping", list_groups(groups));
  mark_shared(groups, stored);
  PreparedKernels kernels(device_);
  for (const Group& group : groups) {
    if (const CallNode* call = group.members[0].root->call) {
      add_call(graph, *call);
    } else {
      add_kernel(graph, emit_kernel(graph, group, stored), kernels);
    }
  }
  postpone(graph, locations);
  assign_buffers(graph, locations);
  if (plugin::is_dumped("memory")) plugin::dump("memory", list_memory_plan());
  for (Launch& launch : launches_) specialize(launch);
}

Program::~Program() { delete cached_workspace_.load(); }

void Program::add_result(const Graph& graph, const Tensor& result,
                         std::vector<BufferLocation>& locations) {
  if (!result.has_value() || !data_of(result).is_traced()) {
    results_.push_back(
        {{BufferLocation::Kind::constant, static_cast<int>(constants_.size())}, {}, {}, true});
    constants_.push_back(result);
    return;
  }
  check_in_trace("compile", result, &graph);
  const TensorData& data = data_of(result);
  const Slot& slot = graph.slots()[data.slot];
  BufferLocation& location = locations[data.slot];
  bool whole = false;
  if (location.kind == BufferLocation::Kind::arena) {
    whole = data.size == slot.size && data.layout.offset == 0 &&
            is_contiguous(data.shape, data.layout.strides);
    location = {BufferLocation::Kind::result, static_cast<int>(allocations_.size())};
    allocations_.push_back({whole ? data.shape : Shape{slot.size}, data.dtype});
  }
  results_.push_back({location, data.shape, data.layout, whole,
                      data.device == nullptr && location.kind == BufferLocation::Kind::result,
                      data.weak});
}

void Program::add_kernel(const Graph& graph, FusedKernel fused, PreparedKernels& kernels) {
  Launch& launch = launches_.emplace_back();
  launch.work = kernels.work_for(fused.kernel);
  launch.locations.resize(fused.slots.size());
  launch.bytes = traffic(graph, fused);
  for (const plugin::Sink& sink : fused.kernel.sinks) {
    const int slot = fused.slots[fused.kernel.access(sink.access).buffer];
    if (std::ranges::count(launch.written_slots, slot) == 0) launch.written_slots.push_back(slot);
  }
  launch.fused = std::move(fused);
}

void Program::add_call(const Graph& graph, const CallNode& node) {
  Launch& launch = launches_.emplace_back();
  launch.work = graph.prepared_calls().work_for(node.call());
  launch.call = node.op;
  launch.fused.slots = node.sources;
  launch.fused.slots.insert(launch.fused.slots.end(), node.targets.begin(), node.targets.end());
  launch.written_slots = node.targets;
  for (const std::vector<Tensor>* tensors : {&node.operands, &node.results}) {
    for (const Tensor& x : *tensors) {
      launch.locations.push_back({.offset = bytes_of(x.dtype(), data_of(x).layout.offset)});
      launch.bytes += bytes_of(x.dtype(), x.size());
    }
  }
}

void Program::postpone(const Graph& graph, const std::vector<BufferLocation>& locations) {
  std::vector<std::int64_t> bytes(locations.size());
  for (std::size_t slot = 0; slot < bytes.size(); ++slot) {
    const Slot& source = graph.slots()[slot];
    if (source.kind == Slot::Kind::computed && locations[slot].kind == BufferLocation::Kind::arena)
      bytes[slot] = bytes_of(source.dtype, source.size);
  }
  std::vector<Footprint> footprints;
  footprints.reserve(launches_.size());
  for (const Launch& launch : launches_) {
    footprints.push_back({launch.fused.slots, launch.written_slots});
    for (const int slot : launch.written_slots) std::erase(footprints.back().reads, slot);
  }
  std::vector<Launch> ordered;
  for (const int launch : postpone_launches(footprints, bytes))
    ordered.push_back(std::move(launches_[launch]));
  launches_ = std::move(ordered);
}

void Program::assign_buffers(const Graph& graph, std::vector<BufferLocation>& locations) {
  std::vector<LiveRange> live_ranges(locations.size());
  std::vector<LiveRange*> in_arena;
  for (int number = 0; number < std::ssize(launches_); ++number) {
    for (const int slot : launches_[number].fused.slots) {
      const Slot& source = graph.slots()[slot];
      if (locations[slot].kind != BufferLocation::Kind::arena) continue;
      if (source.kind == Slot::Kind::constant) {
        locations[slot] = {BufferLocation::Kind::constant, static_cast<int>(constants_.size())};
        constants_.push_back(source.constant);
      } else if (live_ranges[slot].first < 0) {
        in_arena.push_back(
            &(live_ranges[slot] = {number, number, bytes_of(source.dtype, source.size)}));
      }
      live_ranges[slot].last = number;
    }
  }
  arena_bytes_ = plan_arena(in_arena);
  for (Launch& launch : launches_) {
    for (std::size_t i = 0; i < launch.locations.size(); ++i) {
      const int slot = launch.fused.slots[i];
      launch.locations[i] = {locations[slot].kind, locations[slot].number,
                             launch.locations[i].offset + live_ranges[slot].offset};
    }
  }
}

void Program::specialize(Launch& launch) const {
  const auto* general = dynamic_cast<const plugin::Specializable*>(launch.work.get());
  if (general == nullptr) return;
  std::vector<void*> buffers;
  buffers.reserve(launch.locations.size());
  for (const BufferLocation& location : launch.locations) {
    buffers.push_back(location.kind == BufferLocation::Kind::constant
                          ? data_of(constants_[location.number]).memory + location.offset
                          : nullptr);
  }
  launch.work = general->specialize({buffers, {}, launch.fused.kernel.fixed_sizes});
}

std::vector<Tensor> Program::run(std::vector<Tensor>& arguments) const {
  for (const auto& next : hidden_arguments_) arguments.push_back(next());
  return replay(arguments);
}

std::vector<Tensor> Program::replay(const std::vector<Tensor>& arguments) const {
  std::unique_ptr<Workspace> workspace(cached_workspace_.exchange(nullptr));
  if (!workspace)
    workspace = std::make_unique<Workspace>(
        Workspace{allocate_tensor({arena_bytes_}, uint8, device_), {}, {}});
  std::vector<Tensor> allocated;
  allocated.reserve(allocations_.size());
  for (const Allocation& allocation : allocations_)
    allocated.push_back(allocate_tensor(allocation.shape, allocation.dtype, device_));

  const std::array<const Tensor*, 4> tensors{&workspace->arena, arguments.data(), constants_.data(),
                                             allocated.data()};
  const auto tensor_at = [&](const BufferLocation& location) -> const Tensor& {
    return tensors[static_cast<std::size_t>(location.kind)][location.number];
  };
  for (const Launch& launch : launches_) {
    workspace->buffers.clear();
    workspace->scalars.clear();
    for (const BufferLocation& location : launch.locations) {
      const TensorData& data = data_of(tensor_at(location));
      workspace->buffers.push_back(
          (location.kind == BufferLocation::Kind::argument ? data.first() : data.memory) +
          location.offset);
    }
    for (const ScalarSource& source : launch.fused.scalars)
      workspace->scalars.push_back(data_of(arguments[source.argument]).scalar[source.part]);
    launch.work->launch({workspace->buffers, workspace->scalars, launch.fused.kernel.fixed_sizes});
  }

  std::vector<Tensor> results;
  results.reserve(results_.size());
  for (const Result& result : results_)
    results.push_back(finish(result, tensor_at(result.location)));
  delete cached_workspace_.exchange(workspace.release());
  return results;
}

Tensor Program::finish(const Result& result, const Tensor& base) const {
  if (result.on_host) {
    alignas(16) std::array<std::byte, 16> element{};
    device_.copy_to_host(element.data(), data_of(base).memory, itemsize(base.dtype()));
    throw_deferred_error(device_);
    return view(host_scalar(base.dtype(), element.data(), result.weak), result.shape,
                result.layout);
  }
  if (result.whole) return base;
  return view(base, result.shape,
              {result.layout.strides, data_of(base).layout.offset + result.layout.offset});
}

}  // namespace bk::detail

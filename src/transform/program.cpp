// The compiler's driver: it takes a graph through each stage to a list of launches, and replays
// them. docs/internals.md follows an example.

#include "src/transform/program.hpp"

#include <algorithm>

#include "bk/plugin/dump.hpp"
#include "src/core/deferred_errors.hpp"
#include "src/core/registry.hpp"
#include "src/transform/interrupt.hpp"
#include "src/transform/routine_replay.hpp"
#include "src/transform/side_by_side.hpp"

namespace bk::detail {
namespace {

/// Work on host scalars alone runs on the host, unless it has a loop, which a device runs faster.
Device& device_for(const Graph& graph) {
  if (graph.device() != nullptr) return *graph.device();
  const auto is_call = [](const Node& node) { return std::holds_alternative<CallNode>(node); };
  return std::ranges::any_of(graph.nodes(), is_call) ? default_device() : host_device();
}

}  // namespace

Program::Program(const Graph& graph, std::span<const Tensor> results)
    : device_(device_for(graph)),
      side_by_side_(dynamic_cast<const plugin::SideBySide*>(&device_)),
      hidden_arguments_(graph.hidden_arguments()) {
  Marks exported(graph.slots().size());
  for (const Tensor& result : results) {
    if (!result.has_value() || !data_of(result).is_traced()) continue;
    check_in_trace("compile", result, &graph);
    exported[data_of(result).slot] = true;
  }
  LaunchPlan plan(graph, exported, Marks(exported.size()), device_);
  if (side_by_side_ != nullptr) pair_independent_loops(plan, *side_by_side_);
  op_fallbacks_ = std::move(plan.fallbacks);

  std::vector<BufferLocation> locations(plan.slot_bytes.size());
  for (std::size_t slot = 0; slot < exported.size(); ++slot) {
    const Slot& source = graph.slots()[slot];
    if (source.argument >= 0) locations[slot] = {BufferLocation::Kind::argument, source.argument};
  }
  for (const Tensor& result : results) add_result(graph, plan, result, locations);
  assign_buffers(graph, plan, locations);

  PreparedKernels kernels(device_);
  for (PlannedLaunch& planned : plan.launches) add_launch(std::move(planned), locations, kernels);
  if (plugin::is_dumped("memory")) plugin::dump("memory", list_memory_plan());
}

Program::~Program() { delete cached_workspace_.load(); }

void Program::add_result(const Graph& graph, const LaunchPlan& plan, const Tensor& result,
                         std::vector<BufferLocation>& locations) {
  if (!result.has_value() || !data_of(result).is_traced()) {
    results_.push_back(
        {{BufferLocation::Kind::constant, static_cast<int>(constants_.size())}, {}, {}, true});
    constants_.push_back(result);
    return;
  }
  const TensorData& data = data_of(result);
  const Slot& slot = graph.slots()[data.slot];
  BufferLocation& location = locations[plan.home(data.slot)];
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

void Program::assign_buffers(const Graph& graph, const LaunchPlan& plan,
                             std::vector<BufferLocation>& locations) {
  Marks in_arena(locations.size());
  for (const PlannedLaunch& launch : plan.launches) {
    for (const int slot : launch.fused.slots) {
      if (locations[slot].kind != BufferLocation::Kind::arena) continue;
      if (slot < std::ssize(graph.slots()) && graph.slots()[slot].kind == Slot::Kind::constant) {
        locations[slot] = {BufferLocation::Kind::constant, static_cast<int>(constants_.size())};
        constants_.push_back(graph.slots()[slot].constant);
      } else {
        in_arena[slot] = true;
      }
    }
  }
  std::vector<std::int64_t> offsets;
  arena_bytes_ = plan.place(in_arena, offsets);
  for (std::size_t slot = 0; slot < offsets.size(); ++slot) locations[slot].offset = offsets[slot];
}

void Program::add_launch(PlannedLaunch planned, const std::vector<BufferLocation>& locations,
                         PreparedKernels& kernels) {
  Launch& launch = launches_.emplace_back(Launch{std::move(planned), {}});
  std::vector<void*> constants;
  for (std::size_t i = 0; i < launch.offsets.size(); ++i) {
    BufferLocation& location = launch.locations.emplace_back(locations[launch.fused.slots[i]]);
    location.offset += launch.offsets[i];
    constants.push_back(location.kind == BufferLocation::Kind::constant
                            ? data_of(constants_[location.number]).memory + location.offset
                            : nullptr);
  }
  if (launch.routine) {
    launch.work = prepare_routine(launch.routine, kernels, op_fallbacks_);
  } else if (launch.call.empty()) {
    launch.work = kernels.work_for(launch.fused.kernel);
  }
  launch.work = specialized(launch.work, constants, launch.fused.kernel.fixed_sizes);
}

std::vector<Tensor> Program::run(std::vector<Tensor>& arguments) const {
  for (const auto& next : hidden_arguments_) arguments.push_back(next());
  return replay(arguments);
}

std::vector<Tensor> Program::replay(const std::vector<Tensor>& arguments) const {
  std::unique_ptr<Workspace> workspace(cached_workspace_.exchange(nullptr));
  if (!workspace)
    workspace =
        std::make_unique<Workspace>(Workspace{allocate_tensor({arena_bytes_}, uint8, device_), {}});
  std::vector<Tensor> allocated;
  allocated.reserve(allocations_.size());
  for (const Allocation& allocation : allocations_)
    allocated.push_back(allocate_tensor(allocation.shape, allocation.dtype, device_));

  const std::array<const Tensor*, 4> tensors{&workspace->arena, arguments.data(), constants_.data(),
                                             allocated.data()};
  const auto tensor_at = [&](const BufferLocation& location) -> const Tensor& {
    return tensors[static_cast<std::size_t>(location.kind)][location.number];
  };
  const auto start = [&](const Launch& launch, LaunchArguments& given) {
    given.buffers.clear();
    given.scalars.clear();
    for (const BufferLocation& location : launch.locations) {
      const TensorData& data = data_of(tensor_at(location));
      given.buffers.push_back(
          (location.kind == BufferLocation::Kind::argument ? data.first() : data.memory) +
          location.offset);
    }
    for (const ScalarSource& source : launch.fused.scalars)
      given.scalars.push_back(data_of(arguments[source.argument]).scalar[source.part]);
    launch.work->launch({given.buffers, given.scalars, launch.fused.kernel.fixed_sizes});
  };
  for (auto launch = launches_.begin(); launch != launches_.end(); ++launch) {
    if (!launch->beside_next) {
      start(*launch, workspace->arguments[0]);
      continue;
    }
    plugin::poll_interrupt();
    const auto start_one = [&](int which) {
      const Uninterrupted on_a_worker;
      start(launch[which], workspace->arguments[which]);
    };
    side_by_side_->run_side_by_side(std::cref(start_one));
    ++launch;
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

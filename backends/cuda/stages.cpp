#include "stages.hpp"

#include <algorithm>
#include <optional>

#include "bk/plugin/analysis.hpp"

namespace bk::cuda {

using namespace plugin;

namespace {

/// The buffers that a pass loads from. Absent if it reads a scalar argument or a null buffer, and
/// so is not constant.
std::optional<std::vector<void*>> sources_of(const Pass& pass, const Arguments& arguments) {
  const Kernel& kernel = pass.nest().kernel;
  std::vector<void*> sources;
  for (const LoopNest::Section& section : pass.nest().sections) {
    for (const ValueId id : section.values) {
      const Value& value = kernel.value(id);
      if (value.op == Op::argument) return {};
      if (value.op != Op::load) continue;
      sources.push_back(arguments.buffers[kernel.access(value.access).buffer]);
      if (sources.back() == nullptr) return {};
    }
  }
  return sources;
}

/// The kept and the reduced axes of a reduction.
using Loop = std::pair<AxisMask, AxisMask>;
constexpr Loop no_loop{0, 0}, unlike_loops{~AxisMask{0}, ~AxisMask{0}};

/// For each value, the Loop of the nearest reductions that it depends on: `no_loop` if there are
/// none, and `unlike_loops` if they differ.
std::vector<Loop> last_loops(const Kernel& kernel) {
  std::vector<Loop> loops;
  for (const Value& value : kernel.values) {
    Loop loop = no_loop;
    for (const ValueId operand : value.operands) {
      if (operand == no_value || loops[operand] == no_loop) continue;
      loop = loop == no_loop || loop == loops[operand] ? loops[operand] : unlike_loops;
    }
    loops.push_back(value.op == Op::reduce ? Loop{value.axes, value.reduced} : loop);
  }
  return loops;
}

/// Whether a sink is the epilogue of one reduction loop, and so can be in that loop's pass.
bool is_epilogue(const Sink& sink, const Loop& loop) {
  return sink.kind == SinkKind::store && sink.index == no_value && loop != unlike_loops &&
         loop.first == sink.domain;
}

/// Marks the values that feed a reduction, or a sink that is no epilogue. The reductions among them
/// need temporaries.
std::vector<bool> needed_later(const Kernel& kernel, const std::vector<Loop>& loops) {
  std::vector<ValueId> roots;
  for (const Sink& sink : kernel.sinks) {
    if (!is_epilogue(sink, loops[sink.value]))
      roots.insert(roots.end(), {sink.value, sink.index, sink.position});
  }
  for (const Value& value : kernel.values) {
    if (value.op == Op::reduce)
      roots.insert(roots.end(), value.operands.begin(), value.operands.end());
  }
  return backward_slice(kernel, roots);
}

/// A sum of rows' sums becomes one sum, where nothing else needs the rows'. That spares a launch.
void flatten_nested_reductions(Kernel& kernel) {
  for (Sink& sink : kernel.sinks) {
    const Value& rows = kernel.value(sink.value);
    const auto reads_rows = [&](const Value& value) {
      return std::ranges::count(value.operands, sink.value) != 0;
    };
    if (sink.kind != SinkKind::reduce || rows.op != Op::reduce || rows.reducer != sink.reducer ||
        takes_position(sink.reducer) || (sink.domain & rows.reduced) != 0 ||
        kernel.value(rows.operands[0]).type != rows.type ||
        std::ranges::any_of(kernel.values, reads_rows))
      continue;
    sink.domain |= rows.reduced;
    sink.value = rows.operands[0];
  }
}

}  // namespace

/// The arguments of one launch with its temporaries, each of which is allocated when first written.
class Stages::Frame {
 public:
  Frame(const Stages& stages, const Arguments& given)
      : buffers(given.buffers.begin(), given.buffers.end()),
        context_(stages.context_),
        scalars_(given.scalars),
        sizes_(given.sizes.begin(), given.sizes.end()),
        bytes_(buffers.size()) {
    const int rank = stages.kernel_.rank;
    const Geometry geometry(rank, given.sizes);
    for (const Temporary& temporary : stages.temporaries_) {
      sizes_.resize(sizes_.size() + Geometry::record_header + rank);
      const std::span strides = std::span(sizes_).last(rank);
      std::int64_t count = 1;
      for (auto mask = temporary.masks.rbegin(); mask != temporary.masks.rend(); ++mask) {
        for (int axis = rank - 1; axis >= 0; --axis) {
          if (has_axis(*mask, axis))
            strides[axis] = std::exchange(count, count * geometry.extent(axis));
        }
      }
      bytes_.push_back(bytes_of(count, temporary.dtype));
    }
    buffers.resize(bytes_.size());
  }

  Arguments arguments() const { return {buffers, scalars_, sizes_}; }

  void run(const Passes& passes) { run(passes, context_.fault_record()); }
  void run(const Passes& passes, void* fault_record) {
    for (const Pass* pass : passes) {
      const Kernel& kernel = pass->nest().kernel;
      for (const Sink& sink : kernel.sinks) {
        const int buffer = kernel.access(sink.access).buffer;
        if (buffers[buffer] == nullptr)
          buffers[buffer] = memory_.emplace_back(context_, bytes_[buffer]).get();
      }
    }
    Pass::launch(context_, passes, arguments(), fault_record);
  }

  std::vector<void*> buffers;

 private:
  Context& context_;
  std::span<const Word> scalars_;
  std::vector<std::int64_t> sizes_, bytes_;
  std::vector<Scratch> memory_;
};

Stages::Stages(Context& context, Kernel kernel)
    : context_(context), kernel_(std::move(kernel)), own_accesses_(kernel_.accesses.size()) {
  std::map<std::pair<AxisMask, AxisMask>, std::vector<Sink>> reductions;
  std::map<std::tuple<int, ValueId, AxisMask>, std::vector<Sink>> scatters;
  std::map<std::pair<AxisMask, Loop>, std::vector<Sink>> stores;
  flatten_nested_reductions(kernel_);
  add_inner_reductions(needed_later(kernel_, last_loops(kernel_)));
  const std::vector<Loop> loops = last_loops(kernel_);
  for (const Sink& sink : std::exchange(kernel_.sinks, {})) {
    if (sink.kind == SinkKind::reduce) {
      reductions[{sink.domain, kernel_.access(sink.access).axes}].push_back(sink);
    } else if (sink.index != no_value) {
      scatters[{sink.access, sink.index, sink.domain}].push_back(sink);
    } else {
      stores[{sink.domain, loops[sink.value]}].push_back(sink);
    }
  }
  for (const auto& [axes, sinks] : reductions) add_reduce_sinks(sinks);
  for (const auto& [key, sinks] : scatters) add_scatter(sinks);
  for (const auto& [key, sinks] : stores) add_passes(stores_, key.first, sinks);

  Kernel whole = kernel_;
  for (const Pass* pass : stores_)
    std::ranges::copy(pass->nest().kernel.sinks, std::back_inserter(whole.sinks));
  if (!stores_.empty()) all_stores_ = &passes_.emplace_back(std::move(whole));
}

int Stages::add_temporary(DType dtype, std::initializer_list<AxisMask> masks) {
  AxisMask axes = 0;
  for (const AxisMask mask : masks) axes |= mask;
  temporaries_.push_back({dtype, masks});
  kernel_.accesses.push_back({static_cast<int>(kernel_.buffers.size()), axes});
  kernel_.buffers.push_back(dtype);
  return static_cast<int>(kernel_.accesses.size()) - 1;
}

ValueId Stages::add_value(const Value& value) {
  kernel_.values.push_back(value);
  return static_cast<ValueId>(kernel_.values.size()) - 1;
}

Value Stages::load(int access) const {
  return {.op = Op::load,
          .type = kernel_.dtype(access),
          .axes = kernel_.access(access).axes,
          .access = access};
}

const Pass* Stages::add_pass(AxisMask outer, std::vector<Sink> stores) {
  Kernel part = kernel_;
  part.outer = outer;
  part.sinks = std::move(stores);
  for (Sink& sink : part.sinks) sink.domain = outer;
  return &passes_.emplace_back(std::move(part));
}

void Stages::add_passes(Passes& list, AxisMask outer, std::span<const Sink> stores) {
  const Pass* pass = add_pass(outer, {stores.begin(), stores.end()});
  if (pass->fits() || stores.size() == 1) return list.push_back(pass);
  passes_.pop_back();
  add_passes(list, outer, stores.first(stores.size() / 2));
  add_passes(list, outer, stores.subspan(stores.size() / 2));
}

void Stages::add_inner_reductions(const std::vector<bool>& needed) {
  const std::vector<int> depths = KernelAnalysis(kernel_).reduction_depths;
  std::map<std::tuple<int, AxisMask, AxisMask>, std::vector<Sink>> groups;
  for (ValueId id = 0; id < std::ssize(depths); ++id) {
    const Value& value = kernel_.value(id);
    if (value.op == Op::reduce && needed[id])
      groups[{depths[id], value.axes, value.reduced}].push_back(
          {.access = add_temporary(value.type, {value.axes}), .value = id});
  }
  for (const auto& [key, sinks] : groups) {
    inner_.resize(std::get<0>(key));
    add_passes(inner_.back(), std::get<1>(key), sinks);
    for (const Sink& sink : sinks) kernel_.values[sink.value] = load(sink.access);
  }
}

void Stages::add_reduce_sinks(const std::vector<Sink>& sinks) {
  const AxisMask kept = kernel_.access(sinks[0].access).axes;
  const AxisMask reduced = sinks[0].domain & ~kept;
  std::vector<Sink> stores;
  for (const Sink& sink : sinks) {
    const ValueId only_term = takes_position(sink.reducer) ? sink.position : sink.value;
    const Value total{.op = Op::reduce,
                      .type = kernel_.value(only_term).type,
                      .operands = {sink.value, sink.position, no_value},
                      .axes = kept,
                      .reducer = sink.reducer,
                      .reduced = reduced};
    stores.push_back({.access = sink.access,
                      .part = sink.part,
                      .value = reduced == 0 ? only_term : add_value(total)});
  }
  add_passes(outer_, kept, stores);
}

void Stages::add_scatter(std::vector<Sink> sinks) {
  const Sink first = sinks[0];
  const AxisMask kept = kernel_.access(first.access).axes;
  const Scatter scatter{.kind = first.kind,
                        .rank = kernel_.rank,
                        .access = first.access,
                        .buffer = kernel_.access(first.access).buffer,
                        .dtype = kernel_.dtype(first.access),
                        .rows = kept & kernel_.value(first.index).axes,
                        .along = first.domain & ~kept,
                        .across = kept & ~kernel_.value(first.index).axes};
  if (first.kind == SinkKind::store && scatter.along == 0)
    return stores_.push_back(add_pass(first.domain, sinks));

  const int indices = add_temporary(int64, {scatter.rows, scatter.along});
  ScatterStage stage{
      scatter, add_pass(scatter.rows | scatter.along, {{.access = indices, .value = first.index}}),
      kernel_.access(indices).buffer};
  if (first.kind == SinkKind::store) {
    const int marks = add_temporary(bool_, {scatter.rows, scatter.along});
    stage.marks = kernel_.access(marks).buffer;
    const ValueId mark = add_value(load(marks));
    for (Sink& sink : sinks) sink.position = mark;
    stage.stores = {add_pass(first.domain, sinks)};
  } else {
    for (Sink& sink : sinks) {
      const int values =
          add_temporary(compute_type(scatter.dtype), {scatter.rows, scatter.along, scatter.across});
      stage.sums.emplace_back(kernel_.access(values).buffer, sink.part);
      sink = {.access = values, .value = sink.value};
    }
    outer_.push_back(add_pass(first.domain, sinks));
  }
  scatters_.push_back(std::move(stage));
}

// A store that aliases a load has exactly its addresses, so comparing the first is enough.
bool Stages::stores_in_place(const Arguments& arguments) const {
  const Geometry geometry(kernel_.rank, arguments.sizes);
  const auto address = [&](int access) {
    return advanced(arguments.buffers[kernel_.access(access).buffer], geometry.offset(access),
                    kernel_.dtype(access));
  };
  for (const Value& value : kernel_.values) {
    if (value.op != Op::load || std::cmp_greater_equal(value.access, own_accesses_)) continue;
    const auto overwrites = [&](const Sink& sink) {
      return address(sink.access) == address(value.access);
    };
    for (const Pass* pass : stores_) {
      if (std::ranges::any_of(pass->nest().kernel.sinks, overwrites)) return true;
    }
  }
  return false;
}

void Stages::launch(const Arguments& arguments, const Presorted& presorted) const {
  Frame frame(*this, arguments);
  for (const Passes& level : inner_) frame.run(level);

  const auto known = [&](std::size_t i) {
    return presorted.empty() ? nullptr : presorted[i].get();
  };
  const bool in_place = stores_in_place(arguments);
  Passes together = outer_;
  for (std::size_t i = 0; i < scatters_.size(); ++i) {
    if (known(i) == nullptr) together.push_back(scatters_[i].index_pass);
  }
  if (!in_place) together.insert(together.end(), stores_.begin(), stores_.end());
  frame.run(together);

  for (std::size_t i = 0; i < scatters_.size(); ++i) {
    const ScatterStage& stage = scatters_[i];
    SortedIndices fresh;
    if (known(i) == nullptr)
      fresh = stage.scatter.sort(context_, {kernel_.rank, arguments.sizes},
                                 frame.buffers[stage.indices]);
    const SortedIndices& sorted = known(i) != nullptr ? *known(i) : fresh;
    if (stage.marks >= 0) frame.buffers[stage.marks] = sorted.marks.get();
    frame.run(stage.stores);
    for (const auto& [values, part] : stage.sums)
      stage.scatter.add(context_, arguments, sorted, frame.buffers[values], part);
  }
  // Last, since they overwrite what the others load.
  if (in_place) frame.run({all_stores_});
}

Stages::Presorted Stages::presort(const Arguments& constants) const {
  const std::lock_guard lock(mutex_);
  Presorted presorted(scatters_.size());
  for (std::size_t i = 0; i < scatters_.size(); ++i) {
    const ScatterStage& stage = scatters_[i];
    Frame frame(*this, constants);
    const auto sources = sources_of(*stage.index_pass, frame.arguments());
    if (!sources) continue;
    std::weak_ptr<const SortedIndices>& shared = sorted_[{&stage, *sources}];
    presorted[i] = shared.lock();
    if (presorted[i]) continue;
    const Scratch fault = zeroed(context_, sizeof(Fault));
    frame.run({stage.index_pass}, fault.get());
    // An index out of range is left for each launch to report.
    if (context_.is_set(fault.get())) continue;
    const Geometry geometry(kernel_.rank, constants.sizes);
    SortedIndices sorted = stage.scatter.sort(context_, geometry, frame.buffers[stage.indices]);
    stage.scatter.measure(context_, geometry, sorted);
    shared = presorted[i] = std::make_shared<SortedIndices>(std::move(sorted));
  }
  return presorted;
}

}  // namespace bk::cuda

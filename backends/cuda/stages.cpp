#include "stages.hpp"

#include <map>

#include "scatter.hpp"

namespace bk::cuda {

using namespace plugin;

Stages::Stages(Context& context, Kernel kernel) : context_(context), kernel_(std::move(kernel)) {
  std::map<std::pair<AxisMask, AxisMask>, std::vector<Sink>> reductions;
  std::map<AxisMask, std::vector<Sink>> stores;
  add_inner_reductions();
  for (const Sink& sink : std::exchange(kernel_.sinks, {})) {
    if (sink.kind == SinkKind::reduce) {
      reductions[{sink.domain, kernel_.access(sink.access).axes}].push_back(sink);
    } else if (sink.index != no_value) {
      add_scatter(sink);
    } else {
      stores[sink.domain].push_back(sink);
    }
  }
  for (const auto& [axes, sinks] : reductions) add_reduce_sinks(sinks);
  // Last, since they may overwrite what the others load.
  for (const auto& [domain, sinks] : stores) add_pass(domain, sinks);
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

void Stages::add_pass(AxisMask outer, std::vector<Sink> stores) {
  Kernel part = kernel_;
  part.outer = outer;
  part.sinks = std::move(stores);
  for (Sink& sink : part.sinks) sink.domain = outer;
  steps_.emplace_back([this, &pass = passes_.emplace_back(std::move(part))](
                          const Arguments& arguments) { pass.launch(context_, arguments); });
}

void Stages::add_inner_reductions() {
  const std::vector<int> depths = reduction_depths(kernel_);
  std::map<std::tuple<int, AxisMask, AxisMask>, std::vector<Sink>> groups;
  for (ValueId id = 0; id < std::ssize(depths); ++id) {
    const Value& value = kernel_.value(id);
    if (value.op == Op::reduce)
      groups[{depths[id], value.axes, value.reduced}].push_back(
          {.access = add_temporary(value.type, {value.axes}), .value = id});
  }
  for (const auto& [key, sinks] : groups) {
    add_pass(std::get<1>(key), sinks);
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
  add_pass(kept, std::move(stores));
}

void Stages::add_scatter(Sink sink) {
  const AxisMask kept = kernel_.access(sink.access).axes;
  Scatter scatter{.rank = kernel_.rank,
                  .access = sink.access,
                  .buffer = kernel_.access(sink.access).buffer,
                  .dtype = kernel_.dtype(sink.access),
                  .part = sink.part,
                  .rows = kept & kernel_.value(sink.index).axes,
                  .along = sink.domain & ~kept,
                  .across = kept & ~kernel_.value(sink.index).axes};
  if (sink.kind == SinkKind::store && scatter.along == 0) return add_pass(sink.domain, {sink});

  const int indices = add_temporary(int64, {scatter.rows, scatter.along});
  scatter.indices = kernel_.access(indices).buffer;
  add_pass(scatter.rows | scatter.along, {{.access = indices, .value = sink.index}});
  if (sink.kind == SinkKind::store) {
    const int marks = add_temporary(bool_, {scatter.rows, scatter.along});
    steps_.emplace_back(
        [this, scatter, buffer = kernel_.access(marks).buffer](const Arguments& arguments) {
          scatter.mark_last(context_, arguments, arguments.buffers[buffer]);
        });
    sink.position = add_value(load(marks));
    add_pass(sink.domain, {sink});
  } else {
    const int values =
        add_temporary(compute_type(scatter.dtype), {scatter.rows, scatter.along, scatter.across});
    add_pass(sink.domain, {{.access = values, .value = sink.value}});
    steps_.emplace_back(
        [this, scatter, buffer = kernel_.access(values).buffer](const Arguments& arguments) {
          scatter.add(context_, arguments, arguments.buffers[buffer]);
        });
  }
}

void Stages::launch(const Arguments& arguments) const {
  const Geometry geometry(kernel_.rank, arguments.sizes);
  std::vector<void*> buffers(arguments.buffers.begin(), arguments.buffers.end());
  std::vector<std::int64_t> sizes(arguments.sizes.begin(), arguments.sizes.end());
  std::vector<Scratch> memory;
  for (const Temporary& temporary : temporaries_) {
    sizes.resize(sizes.size() + Geometry::record_header + kernel_.rank);
    const std::span strides = std::span(sizes).last(kernel_.rank);
    std::int64_t count = 1;
    for (auto mask = temporary.masks.rbegin(); mask != temporary.masks.rend(); ++mask) {
      for (int axis = kernel_.rank - 1; axis >= 0; --axis) {
        if (has_axis(*mask, axis))
          strides[axis] = std::exchange(count, count * geometry.extent(axis));
      }
    }
    buffers.push_back(memory.emplace_back(context_, bytes_of(count, temporary.dtype)).get());
  }
  for (const auto& step : steps_) step({buffers, arguments.scalars, sizes});
}

}  // namespace bk::cuda

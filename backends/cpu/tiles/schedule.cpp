#include "schedule.hpp"

#include <algorithm>
#include <cstdlib>

#include "bk/plugin/analysis.hpp"
#include "context.hpp"
#include "vector_axes.hpp"

namespace bk::cpu {
namespace {

using plugin::axis_bit;
using plugin::Geometry;
using plugin::has_axis;

// Costs are counted in additions of one lane.
constexpr double dispatch_cost = 50;
constexpr double fold_cost = 100;
constexpr double strided_cost = 6;
constexpr double scattered_cost = 15;

/// An inner axis up to this long is held whole, so that its values serve several passes.
constexpr int64_t max_whole_axis_length = 16384;
constexpr int64_t max_plain_terms = 16;
/// Few enough lanes that one cache line for each stays cached, whatever the stride.
constexpr int64_t transposing_lanes = 32;
constexpr int64_t cache_line_elements = 16;

}  // namespace

Scheduler::Scheduler(const plugin::Kernel& kernel)
    : kernel_(kernel), nests_(plugin::KernelAnalysis(kernel).inner_nests) {
  for (const plugin::Value& value : kernel.values) {
    if (value.op == plugin::Op::reduce) reductions_.push_back(value.reduced);
    count(value.axes | value.reduced,
          std::max(op_info(value.op).cost, 1) * (itemsize(value.type) == 8 ? 2 : 1));
    if (value.axes != 0 && itemsize(value.type) == 8) tile_lanes_ = 512;
  }
  for (const plugin::Sink& sink : kernel.sinks) {
    count(sink.domain, sink.index == plugin::no_value ? 1 : scattered_cost);
    accumulates_ = accumulates_ || sink.kind != plugin::SinkKind::store;
    stored_accesses_.push_back(sink.access);
  }
}

void Scheduler::count(AxisMask axes, double cost) {
  auto found = std::ranges::find(operations_, axes, &Operations::axes);
  if (found == operations_.end()) found = operations_.insert(found, {axes, 0, 0});
  ++found->count;
  found->cost += cost;
}

/// The part of the running time that depends on the vector axes.
double Scheduler::estimate(const Geometry& geometry, AxisMask vector) const {
  const auto tiles = [&](AxisMask axes) {
    const auto points = static_cast<double>(geometry.points(axes));
    return points / static_cast<double>(std::min(geometry.points(axes & vector), tile_lanes_));
  };
  double total = 0;
  for (const Operations& operations : operations_)
    total += tiles(operations.axes) * operations.count * dispatch_cost;
  for (const AxisMask reduced : reductions_) {
    if ((reduced & vector) != 0) total += tiles(reduced | kernel_.outer) * fold_cost;
  }
  for (int access = 0; access < std::ssize(kernel_.accesses); ++access) {
    const auto [buffer, axes] = kernel_.access(access);
    if (buffer < 0 || (axes & vector) == 0) continue;
    const int64_t stride = std::abs(geometry.stride(access, std::countr_zero(axes & vector)));
    if (stride == 1) continue;
    const double weight = std::ranges::count(stored_accesses_, access) != 0 ? 1.5 : 1;
    total += static_cast<double>(geometry.points(axes)) * weight *
             (stride < cache_line_elements ? strided_cost : scattered_cost);
  }
  return total;
}

AxisMask Scheduler::choose_vector_axes(const Geometry& geometry) const {
  if (kernel_.rank <= 1) return plugin::first_axes(kernel_.rank);
  return cheapest_vector_axes(kernel_, nests_,
                              [&](AxisMask vector) { return estimate(geometry, vector); });
}

/// Orders the loops by stride, the largest outermost. In a transpose, where an access has a long
/// stride along the tile and is contiguous along another axis, tiles are short and that axis runs
/// innermost, so that each cache line is used up while it is cached.
void Scheduler::order_loops(const Geometry& geometry, Tiling& tiling) const {
  auto reach = total_strides(kernel_, geometry);
  const AxisMask vector = tiling.schedule.vector & kernel_.outer;
  int crossing = -1;
  for (int access = 0; access < std::ssize(kernel_.accesses); ++access) {
    if (kernel_.access(access).buffer < 0) continue;
    const bool far = vector != 0 && std::abs(geometry.stride(access, std::countr_zero(vector))) >=
                                        4 * cache_line_elements;
    for (int axis = 0; far && axis < kernel_.rank; ++axis) {
      if (std::abs(geometry.stride(access, axis)) == 1 && has_axis(kernel_.outer, axis))
        crossing = axis;
    }
  }
  if (crossing >= 0) {
    reach[std::countr_zero(vector)] = -1;
    reach[crossing] = -2;
    tiling.width = transposing_lanes;
  }
  auto* order = tiling.schedule.order.data();
  for (int axis = 0; axis < kernel_.rank; ++axis) order[axis] = static_cast<std::uint8_t>(axis);
  std::sort(order, order + kernel_.rank,
            [&](int a, int b) { return reach[a] != reach[b] ? reach[a] > reach[b] : a < b; });
}

Tiling Scheduler::choose(const Geometry& geometry, int threads) const {
  Tiling tiling{.schedule = {.vector = choose_vector_axes(geometry)}, .width = tile_lanes_};
  Schedule& schedule = tiling.schedule;
  for (const Operations& operations : operations_)
    tiling.work += static_cast<double>(geometry.points(operations.axes)) * operations.cost;
  if (kernel_.rank > 1) order_loops(geometry, tiling);

  if (const AxisMask vector = schedule.vector & kernel_.outer; vector != 0) {
    const int64_t extent = geometry.points(vector);
    if (tiling.work >= parallel_work && !accumulates_) {
      // Narrow the tiles until each thread has one, keeping their width a multiple of a cache line.
      const int64_t others = geometry.points(kernel_.outer & ~vector);
      const int64_t shares = (threads + others - 1) / others;
      tiling.width = std::min(
          tiling.width, ((extent - 1) / shares / cache_line_elements + 1) * cache_line_elements);
    }
    if (extent <= tiling.width) schedule.whole = vector;
    tiling.width = std::min(tiling.width, extent);
  } else {
    tiling.width = 1;
    for (AxisMask rest = schedule.vector; rest != 0; rest &= rest - 1) {
      const int64_t extent = geometry.extent(std::countr_zero(rest));
      if (extent <= max_whole_axis_length) schedule.whole |= axis_bit(std::countr_zero(rest));
      tiling.width = std::max(tiling.width, extent <= max_whole_axis_length ? extent : tile_lanes_);
    }
  }
  for (std::size_t i = 0; i < std::min<std::size_t>(reductions_.size(), 64); ++i) {
    if (geometry.points(reductions_[i]) <= max_plain_terms)
      schedule.short_reductions |= std::uint64_t{1} << i;
  }
  return tiling;
}

}  // namespace bk::cpu

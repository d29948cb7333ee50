#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "bk/plugin/kernel.hpp"
#include "target.hpp"

namespace bk::cpu::native {

using plugin::AxisMask;
using std::int64_t;

/// The most sinks that reduce or scatter in one Kernel.
inline constexpr int max_accumulated_sinks = 64;

/// The loop order, vectorisation and unrolling of a Kernel with fixed sizes. The number of threads
/// plays no part in it, and so cannot change a result's bits.
struct Plan {
  Plan(const plugin::Kernel& planned, const Target& chosen)
      : kernel(planned), target(chosen), geometry(planned.rank, planned.fixed_sizes) {
    lanes.fill(1);
  }

  /// The one of `axes` that vectors lie along, or -1.
  int vector_axis(AxisMask axes) const;
  int64_t trips(int axis) const { return (geometry.extent(axis) - 1) / lanes[axis] + 1; }
  /// The product of the trips.
  int64_t steps(AxisMask axes) const;
  /// Whether a sink reduces into accumulators, and not straight into its partial sums.
  bool holds(const plugin::Sink& sink) const;
  /// The loops on each trip of which a reducing sink adds again to the same partial sums.
  AxisMask loops_adding_to_memory(const plugin::Sink& sink) const;
  /// Whether it would add too many terms there for a plain sum: see `round_trips`.
  bool needs_rounds(const plugin::Sink& sink) const;
  /// The unrolled axes whose trips fill the gaps between a sink's lanes, as the colours of pixels
  /// do. Their vectors are interleaved and written as one. 0 if there are no such axes.
  AxisMask interleaved_axes(const plugin::Sink& sink) const;
  /// Whether stores by this access are non-temporal. Each row must start a cache line.
  bool streams(int access) const;
  /// `axes` in loop order, the outermost first.
  std::vector<int> loops(AxisMask axes) const;

  const plugin::Kernel& kernel;
  Target target;
  plugin::Geometry geometry;
  /// The vectorised axes: one outer axis, or at most one in each nest of inner loops.
  AxisMask vector = 0;
  std::array<int, plugin::max_axes> lanes{};
  /// The fully unrolled axes. They come last in `order`.
  AxisMask unrolled = 0;
  /// The outer loops along which the sinks that reduce have separate results. They come first.
  AxisMask kept = 0;
  /// Whether some sinks have too many results for registers, so that their terms are added in
  /// memory.
  bool sums_in_memory = false;
  std::vector<int> order;
  int parallel_axis = -1;  ///< The outer loop whose trips threads share, if any.
  /// If not 0, that loop is run in strips of this many trips, each with all of the other loops.
  int64_t strip_trips = 0;
  /// If not 0, after each round of this many trips the float64 sums in memory are moved into
  /// compensated totals.
  int64_t round_trips = 0;
  double work = 0;  ///< A rough cost, in the unit of `parallel_work`.
};

/// The loops with vectors along these axes. Absent if some sink's results cannot have registers.
/// `in_memory` asks for `sums_in_memory` even if they can.
std::optional<Plan> make_plan(const plugin::Kernel& kernel, const Target& target, AxisMask vector,
                              bool in_memory = false);

/// A plan, or else the reason why tiles must run the Kernel or would run it faster.
struct Choice {
  std::optional<Plan> plan;
  std::string_view refusal = {};
};

/// The best for this processor, for a Kernel with fixed sizes.
Choice choose_plan(const plugin::Kernel& kernel);

}  // namespace bk::cpu::native

// Maps a loop nest to threads: the vector width, the unrolling, and how many threads and blocks
// share a reduction.

#include "generator/schedule.hpp"

#include <algorithm>
#include <bit>
#include <climits>
#include <cmath>
#include <cstdlib>

#include "bk/plugin/analysis.hpp"
#include "context.hpp"

namespace bk::cuda {
namespace {

using namespace plugin;
using std::int64_t;
using Stride = Variant::Stride;

constexpr int64_t max_access_bytes = 16;
/// A thread that takes fewer steps of a loop spends more on merging accumulators than on making
/// them.
constexpr int64_t min_steps = 8;
constexpr int64_t max_plain_terms = 16;
/// Longer kernels are not limited by memory, and unrolling them would spill registers.
constexpr int max_unrolled_values = 64;
/// The most that a loop may cost once it is unrolled, in additions.
constexpr int64_t max_unrolled_cost = 512;
constexpr int64_t long_sum_cost = 10;
constexpr int64_t max_unroll = 8;
/// The most that transpose tiles may take of the 48 KB of shared memory that any block may have.
constexpr int64_t max_tile_bytes = 40 << 10;

/// The axes in the order in which the largest buffer has them, the fastest first.
std::vector<int> axes_by_stride(const LoopNest& nest, const Geometry& geometry) {
  const Kernel& kernel = nest.kernel;
  int lead = -1;
  int64_t most = 0;
  for (const int access : nest.accesses[0]) {
    const int64_t points = geometry.points(kernel.access(access).axes);
    // On a tie the store leads, since it comes last.
    if (kernel.access(access).buffer < 0 || points < most) continue;
    lead = access;
    most = points;
  }
  std::vector<int> axes;
  for (int axis = kernel.rank - 1; axis >= 0; --axis) {
    if (geometry.extent(axis) > 1) axes.push_back(axis);
  }
  std::ranges::stable_sort(axes, {}, [&](int axis) {
    return geometry.stride(lead, axis) == 0 ? INT64_MAX : std::abs(geometry.stride(lead, axis));
  });
  return axes;
}

std::vector<Schedule::Dimension> merge_axes(const std::vector<int>& order, AxisMask axes,
                                            const std::vector<int>& accesses,
                                            const Geometry& geometry) {
  const auto slowest = order.rbegin();
  const CoalescedAxes coalesced(
      static_cast<int>(order.size()),
      [&](int i) { return has_axis(axes, slowest[i]) ? geometry.extent(slowest[i]) : 1; }, accesses,
      [&](int access, int i) { return geometry.stride(access, slowest[i]); });
  std::vector<Schedule::Dimension> dimensions;
  for (const auto& [i, extent] : coalesced) dimensions.push_back({slowest[i], extent});
  std::ranges::reverse(dimensions);
  if (dimensions.empty()) dimensions.emplace_back();
  return dimensions;
}

bool needs_64_bits(const LoopNest& nest, const Geometry& geometry) {
  const auto too_many = [&](AxisMask axes) { return geometry.points(axes) > INT_MAX; };
  const auto too_far = [&](int access) {
    const bool in_parts =
        nest.kernel.access(access).buffer >= 0 && is_complex(nest.kernel.dtype(access));
    return address_span(nest.kernel, geometry, access) * (in_parts ? 2 : 1) > INT_MAX;
  };
  return std::ranges::any_of(nest.spaces, too_many) ||
         std::ranges::any_of(nest.accesses[0], too_far);
}

/// The plain accesses of a space whose `width` neighbouring elements are always one aligned vector.
std::vector<int> packed_accesses(const LoopNest& nest, const Schedule& schedule, int space,
                                 int width) {
  std::vector<int> packed;
  for (const int access : nest.plain_accesses[space]) {
    const DType dtype = nest.kernel.dtype(access);
    void* buffer = schedule.arguments.buffers[nest.kernel.access(access).buffer];
    bool fits =
        (width == 1 ? is_complex(dtype) : schedule.stride(access, space, 0) == 1) &&
        is_aligned(advanced(buffer, schedule.offset(access), dtype), bytes_of(width, dtype));
    for (const int other : {0, space}) {
      for (int dimension = other == space ? 1 : 0;
           dimension < std::ssize(schedule.dimensions[other]); ++dimension)
        fits = fits && schedule.stride(access, other, dimension) % width == 0;
    }
    if (fits) packed.push_back(access);
  }
  return packed;
}

void choose_width(const LoopNest& nest, Schedule& schedule, int space,
                  bool neighbours_are_adjacent) {
  int64_t largest = 1;
  for (const int access : nest.plain_accesses[space]) {
    if (schedule.stride(access, space, 0) == 1)
      largest = std::max(largest, bytes_of(1, nest.kernel.dtype(access)));
  }
  int width = neighbours_are_adjacent && nest.value_count <= max_unrolled_values
                  ? static_cast<int>(max_access_bytes / largest)
                  : 1;
  const int64_t extent = schedule.dimensions[space][0].extent;
  const bool may_leave_tail = space == 0 && schedule.dimensions[0].size() == 1;
  while (!may_leave_tail && extent % width != 0) width /= 2;

  Variant::Space& chosen = schedule.variant.spaces[space];
  chosen.packed = packed_accesses(nest, schedule, space, width);
  if (chosen.packed.empty()) width = 1;
  chosen.width = width;
  if (may_leave_tail) schedule.tail = extent % width;
}

/// Picks the loads that are contiguous along another dimension than the stores, to be transposed
/// through shared memory so that both coalesce. False if there are none.
bool choose_tiles(const LoopNest& nest, Schedule& schedule) {
  std::vector<Schedule::Dimension>& dimensions = schedule.dimensions[0];
  const auto is_long = [](const Schedule::Dimension& dimension) {
    return dimension.extent >= transpose_tile / 2;
  };
  if (nest.spaces.size() > 1 || nest.value_count > max_unrolled_values || !is_long(dimensions[0]))
    return false;
  std::vector<int> packed = packed_accesses(nest, schedule, 0, 1);
  std::vector<int>& transposed = schedule.variant.transposed;
  int64_t room = max_tile_bytes;
  for (const int access : nest.plain_loads[0]) {
    const auto across =
        std::find_if(dimensions.begin() + 1, dimensions.end(), [&](const auto& each) {
          return is_long(each) && std::abs(schedule.geometry.stride(access, each.axis)) == 1;
        });
    const DType dtype = nest.kernel.dtype(access);
    const int64_t bytes = bytes_of(int64_t{transpose_tile} * (transpose_tile + 1), dtype);
    if (across == dimensions.end() || std::abs(schedule.stride(access, 0, 0)) <= 1 ||
        bytes > room || (!transposed.empty() && across != dimensions.begin() + 1) ||
        (is_complex(dtype) && std::ranges::count(packed, access) == 0))
      continue;
    std::rotate(dimensions.begin() + 1, across, across + 1);
    transposed.push_back(access);
    if (!is_complex(dtype)) packed.push_back(access);
    room -= bytes;
  }
  if (!transposed.empty()) schedule.variant.spaces[0].packed = std::move(packed);
  return !transposed.empty();
}

void choose_teams(const LoopNest& nest, Schedule& schedule, bool along_rows,
                  int64_t resident_threads) {
  int64_t steps = 1;
  for (int space = 1; space < std::ssize(nest.spaces); ++space)
    steps = std::max(steps, schedule.count(space));
  const int64_t points = schedule.count(0);
  constexpr int64_t warp = 32;

  // For loads to coalesce, neighbouring threads form one team if the inner loop is the contiguous
  // one (`along_rows`), and otherwise take neighbouring points.
  if (along_rows) {
    int64_t wanted = std::max(std::min(warp, steps), steps / min_steps);
    // Where the device has threads to spare, larger teams shorten each thread's loop.
    if (!nest.splittable) wanted = std::max(wanted, std::min(steps / 2, resident_threads / points));
    schedule.team = power_below(std::min<int64_t>(wanted, block_threads));
  } else {
    const int64_t adjacent_threads = std::min(warp, power_below(2 * points - 1));
    // Where blocks cannot share a point, larger teams are worth shorter runs of addresses.
    const int64_t min_adjacent_threads =
        nest.splittable ? adjacent_threads : std::min<int64_t>(adjacent_threads, 8);
    schedule.team = power_below(std::min({ceil_div(resident_threads, points), steps / min_steps,
                                          block_threads / min_adjacent_threads}));
    if (schedule.team > 1)
      schedule.spacing = std::min(adjacent_threads, block_threads / schedule.team);
  }
  if (nest.splittable) {
    const int64_t blocks = ceil_div(schedule.threads(), block_threads);
    // One team merges all the parts, which should take no longer than making one.
    const int64_t mergeable =
        std::max(2 * min_steps * schedule.team, static_cast<int64_t>(std::sqrt(steps)));
    schedule.parts =
        std::max<int64_t>(1, std::min({resident_threads / block_threads / blocks,
                                       steps / (schedule.team * min_steps), mergeable}));
  }
  schedule.variant.teams = schedule.variant.general || schedule.team * schedule.parts > 1;
}

/// Memory runs at full speed only with tens of kilobytes of loads in flight for each
/// multiprocessor. `steps` counts the iterations of one thread.
void choose_unroll(const LoopNest& nest, Schedule& schedule, int space, int64_t steps) {
  Variant::Space& chosen = schedule.variant.spaces[space];
  int64_t bytes = 0, cost = 1;
  for (const int access : nest.plain_loads[space])
    bytes += schedule.stride(access, space, 0) == 0 ? 0 : bytes_of(1, nest.kernel.dtype(access));
  for (const LoopNest::Section& section : nest.sections) {
    if (section.space != space) continue;
    cost += long_sum_cost * std::ssize(section.reductions);
    for (const ValueId id : section.values) cost += op_info(nest.kernel.value(id).op).cost;
  }
  // Without loops a kernel needs few registers, so more of its threads are resident.
  const int64_t wanted_bytes = space == 0 ? 32 : 64;
  if (bytes == 0) return;
  chosen.unroll = static_cast<int>(
      power_below(std::min({max_unroll, steps, ceil_div(wanted_bytes, bytes * chosen.width),
                            max_unrolled_cost / (cost * chosen.width)})));
}

void classify_strides(const LoopNest& nest, Schedule& schedule) {
  const bool general = schedule.variant.general;
  for (int space = 0; space < std::ssize(nest.spaces); ++space) {
    std::vector<Schedule::Dimension>& dimensions = schedule.dimensions[space];
    if (general && dimensions.size() < general_rank) dimensions.resize(general_rank);
    Variant::Space& described = schedule.variant.spaces[space];
    described.rank = static_cast<int>(dimensions.size());
    for (const int access : nest.accesses[space]) {
      for (int dimension = 0; dimension < described.rank; ++dimension) {
        const int64_t stride = schedule.stride(access, space, dimension);
        described.strides.push_back(general       ? Stride::any
                                    : stride == 0 ? Stride::none
                                    : stride == 1 ? Stride::unit
                                                  : Stride::any);
      }
    }
  }
}

int64_t longest_loop(const LoopNest& nest, const Geometry& geometry) {
  int64_t longest = 1;
  for (const AxisMask axes : std::span(nest.spaces).subspan(1))
    longest = std::max(longest, geometry.points(axes));
  return longest;
}

}  // namespace

Schedule::Schedule(const LoopNest& nest, const Arguments& launch_arguments,
                   int64_t resident_threads)
    : arguments(launch_arguments), geometry(nest.kernel.rank, arguments.sizes) {
  const std::vector<int> order = axes_by_stride(nest, geometry);
  const auto spaces = static_cast<int>(nest.spaces.size());
  for (int space = 0; space < spaces; ++space)
    dimensions.push_back(merge_axes(order, nest.spaces[space], nest.accesses[space], geometry));

  const int64_t longest = longest_loop(nest, geometry);
  variant.general = geometry.points(nest.spaces[0]) * longest <= small_work;
  variant.wide = needs_64_bits(nest, geometry);
  variant.few_terms = !variant.general && longest <= max_plain_terms;
  variant.spaces.resize(spaces);
  const bool along_rows = longest > max_plain_terms && !has_axis(nest.spaces[0], order[0]);
  const bool vectorises = !variant.general && !choose_tiles(nest, *this);
  for (int space = 0; space < spaces && vectorises; ++space)
    choose_width(nest, *this, space, space == 0 ? spaces == 1 : along_rows);
  if (spaces > 1) choose_teams(nest, *this, along_rows, resident_threads);
  for (int space = spaces > 1 ? 1 : 0; space < spaces && vectorises; ++space)
    choose_unroll(nest, *this, space,
                  count(space) / (space == 0 ? resident_threads : team * parts));
  classify_strides(nest, *this);
}

void Schedule::take_tail(const LoopNest& nest) {
  skipped = dimensions[0][0].extent - tail;
  dimensions[0][0].extent = std::exchange(tail, 0);
  variant = {.general = true, .wide = variant.wide, .spaces = {{}}};
  classify_strides(nest, *this);
}

int64_t Schedule::stride(int access, int space, int dimension) const {
  const int axis = dimensions[space][dimension].axis;
  return axis < 0 ? 0 : geometry.stride(access, axis);
}

int64_t Schedule::offset(int access) const {
  return geometry.offset(access) + skipped * stride(access, 0, 0);
}

int64_t Schedule::extent(int space, int dimension) const {
  const int64_t points = dimensions[space][dimension].extent;
  if (!variant.transposed.empty() && dimension < 2) return ceil_div(points, transpose_tile);
  return points / (dimension == 0 ? variant.spaces[space].width : 1);
}

int64_t Schedule::count(int space) const {
  int64_t product = 1;
  for (int dimension = 0; dimension < std::ssize(dimensions[space]); ++dimension)
    product *= extent(space, dimension);
  return product;
}

int64_t Schedule::threads() const {
  if (!variant.transposed.empty()) return count(0) * block_threads;
  return ceil_div(count(0), spacing * variant.spaces[0].unroll) * spacing * team;
}

}  // namespace bk::cuda

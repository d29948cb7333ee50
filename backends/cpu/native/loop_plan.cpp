// The cost model that picks a Kernel's loop order, vector axis and unrolling, or leaves it to the
// tiles.

#include "loop_plan.hpp"

#include <algorithm>
#include <bit>

#include "accumulator.hpp"
#include "bk/plugin/analysis.hpp"
#include "integer_widths.hpp"
#include "memory.hpp"
#include "operations.hpp"
#include "streaming.hpp"
#include "vector_axes.hpp"

namespace bk::cpu::native {
namespace {

using plugin::axis_bit;
using plugin::has_axis;
using plugin::Kernel;
using plugin::no_value;
using plugin::Op;
using plugin::Sink;
using plugin::SinkKind;
using plugin::Value;

/// Beyond this, tiles give a result long before LLVM gives code.
constexpr std::size_t max_values = 1500;
constexpr int64_t max_unrolled_values = 2000;
constexpr int64_t max_unrolled_trips = 4;
constexpr int64_t max_accumulators = 64;
/// The bits of a mask must fit in one word, even for a vector that is two registers wide.
constexpr int max_lanes = 32;
/// Sums in memory are plain ones in float64. For float64 terms, more would lose accuracy.
constexpr int64_t max_terms_in_memory = 128;
/// The most elements of a point that are shuffled into one contiguous store.
constexpr int64_t max_interleaved = 9;
/// The rows of a transposed operand that a strip reads side by side.
constexpr int64_t strip_width = 32;
/// The points of a strip that gathers. Their results fill a cache line or more.
constexpr int64_t gathering_strip_width = 16;
/// Work whose data stays in the cache in whatever order it is read.
constexpr int64_t cached_points = int64_t{1} << 15;
/// Up to here, native code with long strides is still quicker than the tiles.
constexpr int64_t walked_points = int64_t{1} << 20;

bool accumulates(const Sink& sink) { return sink.kind != SinkKind::store; }

/// What the Kernel needs that native code lacks, as a reason for the report. Empty if nothing.
std::string_view unsupported_feature(const Kernel& kernel, const Target& target) {
  // The instructions that convert float16 came with those that fuse a multiply-add.
  if (!target.has_fma && (std::ranges::count(kernel.buffers, float16) != 0 ||
                          std::ranges::count(kernel.values, float16, &Value::storage) != 0))
    return "this processor cannot convert float16";
  if (std::ranges::count_if(kernel.sinks, accumulates) > max_accumulated_sinks)
    return "the kernel has too many sums for native code";
  if (kernel.values.size() > max_values) return "LLVM would take too long over so large a kernel";
  return {};
}

/// The lanes of one register, in the widest type that the vectors would mostly hold.
int register_lanes(const Kernel& kernel, const Target& target) {
  const auto work_in = [&](DType type) {
    int work = 0;
    for (const Value& value : kernel.values)
      work += value.axes != 0 && value.type == type ? std::max(op_info(value.op).cost, 1) : 0;
    return work;
  };
  if (const int in_singles = work_in(float32), in_doubles = work_in(float64);
      in_singles + in_doubles > 0)
    return target.vector_bytes / (in_doubles >= in_singles ? 8 : 4);
  const IntegerWidths widths(kernel);
  int bits = 0;
  for (std::size_t id = 0; id < kernel.values.size(); ++id)
    bits = std::max(bits, kernel.values[id].axes != 0 ? widths.bits[id] : 0);
  const bool reduces = std::ranges::count(kernel.values, Op::reduce, &Value::op) != 0;
  return std::min(8 * target.vector_bytes / (bits == 0 || reduces ? 64 : bits), max_lanes);
}

void set_vectors(Plan& plan, AxisMask vector, int lanes) {
  plan.vector = vector;
  for (int axis = 0; axis < plan.kernel.rank; ++axis) {
    const auto extent = static_cast<unsigned>(std::min<int64_t>(plan.geometry.extent(axis), lanes));
    plan.lanes[axis] = has_axis(vector, axis) ? static_cast<int>(std::bit_ceil(extent)) : 1;
  }
}

/// The instructions that one step takes to reach its lanes' elements.
double access_cost(const Plan& plan, int access, AxisMask axes, bool lane_by_lane, bool stores) {
  const int axis = plan.vector_axis(axes);
  if (axis < 0) return 1;
  const int64_t stride = plan.geometry.stride(access, axis);
  if (!lane_by_lane && (stride == 1 || stride == 0)) return 1;
  const int64_t gap = std::abs(stride) * (is_complex(plan.kernel.dtype(access)) ? 2 : 1);
  if (!lane_by_lane && !stores && gap <= max_shuffled_stride) return 1.0 + gap;
  // Lanes that are whole pages apart compete for one set of the cache.
  return (gap * itemsize(real_dtype(plan.kernel.dtype(access))) % 4096 == 0 && gap != 0 ? 3.0
                                                                                        : 2.0) *
         plan.lanes[axis];
}

/// A rough count of instructions, and the part of it spent in calls: see `is_called_out`.
std::pair<double, double> estimate(const Plan& plan) {
  const Kernel& kernel = plan.kernel;
  const auto varies = [&](plugin::ValueId id) {
    return id != no_value && (kernel.value(id).axes & plan.vector) != 0;
  };
  double total = 0, called = 0;
  for (const Value& value : kernel.values) {
    const double cost = value.op == Op::load ? access_cost(plan, value.access, value.axes,
                                                           varies(value.operands[0]), false)
                                             : op_info(value.op).cost;
    // An inner loop gathers again at each outer point, even if the elements are the same.
    const AxisMask axes = value.axes | value.reduced;
    const bool gathers_again = value.op == Op::load && cost > 1 + max_shuffled_stride &&
                               plan.steps(axes & ~kernel.outer) > max_unrolled_trips;
    const auto steps = static_cast<double>(plan.steps(gathers_again ? axes | kernel.outer : axes));
    total += steps * cost;
    if (is_called_out(value.op, value.type, plan.target)) called += steps * cost;
    if ((value.reduced & plan.vector) != 0) total += 10.0 * plan.steps(value.axes);
  }
  for (const Sink& sink : kernel.sinks) {
    total += plan.steps(sink.domain) *
             (sink.kind == SinkKind::reduce
                  ? 1
                  : access_cost(plan, sink.access, sink.domain, varies(sink.index), true));
  }
  return {total, called};
}

/// Whether a large access has long strides, as in a transpose. The tile interpreter blocks those
/// for the cache, and native code does only by strips.
bool crosses_memory(const Plan& plan, int64_t large = cached_points) {
  const Kernel& kernel = plan.kernel;
  for (int access = 0; access < std::ssize(kernel.accesses); ++access) {
    const auto [buffer, axes] = kernel.access(access);
    const int along = plan.vector_axis(axes);
    if (buffer < 0 || along < 0 || plan.geometry.points(axes) <= large) continue;
    const int64_t stride = std::abs(plan.geometry.stride(access, along));
    if (stride > 32 && plan.strip_trips == 0) return true;
    if (plan.strip_trips != 0) continue;
    // A loop nested inside the vectorised one that has a longer stride, as in sums of long columns.
    for (const int axis : plan.loops(axes & ~plan.unrolled)) {
      const bool within = has_axis(kernel.outer, along) &&
                          (!has_axis(kernel.outer, axis) ||
                           (has_axis(plan.kept, along) && !has_axis(plan.kept, axis)));
      if (within && plan.trips(axis) > 32 && plan.trips(along) > 4 &&
          std::abs(plan.geometry.stride(access, axis)) > stride)
        return true;
    }
  }
  return false;
}

/// The loops of a sink that sums along the vectors and keeps others, as the sums of rows do.
AxisMask kept_by_rows(const Plan& plan) {
  for (const Sink& sink : plan.kernel.sinks) {
    const AxisMask own = plan.kernel.access(sink.access).axes & ~plan.unrolled;
    if (sink.kind == SinkKind::reduce && own != 0 &&
        (own & (plan.vector | ~plan.kernel.outer)) == 0)
      return own;
  }
  return 0;
}

/// The axes that lie outside the vectors' axis in memory, and whose points have no vector in
/// common.
AxisMask unrelated_planes(const Plan& plan) {
  const auto reach = total_strides(plan.kernel, plan.geometry);
  const int along = plan.vector_axis(plan.kernel.outer);
  AxisMask axes = 0;
  for (int axis = 0; axis < plan.kernel.rank; ++axis)
    axes |= reach[axis] > reach[along] * plan.geometry.extent(along) ? axis_bit(axis) : 0;
  for (const Value& value : plan.kernel.values) {
    if (has_axis(value.axes, along)) axes &= value.axes;
  }
  return axes;
}

/// Unrolls short inner loops. Unless sums are in memory, it also unrolls the axes that a reducing
/// sink's result keeps, so that each result has an accumulator in a register.
void unroll(Plan& plan) {
  const Kernel& kernel = plan.kernel;
  const auto is_held = [&](const Sink& sink) {
    return sink.kind == SinkKind::reduce && !plan.sums_in_memory;
  };
  AxisMask of_results = 0;
  for (const Sink& sink : kernel.sinks)
    of_results |= is_held(sink) ? kernel.access(sink.access).axes : 0;
  const auto accumulators = [&](AxisMask unrolled) {
    int64_t count = 0;
    for (const Sink& sink : kernel.sinks)
      count += is_held(sink) ? plan.steps(kernel.access(sink.access).axes & unrolled) : 0;
    return count;
  };
  const auto size = [&](AxisMask unrolled) {
    int64_t count = 0;
    const auto cost_of = [&](int access, AxisMask axes, plugin::ValueId index, bool stores) {
      return static_cast<int64_t>(access_cost(plan, access, axes, index != no_value, stores));
    };
    for (const Value& value : kernel.values)
      count += plan.steps(value.axes & unrolled) *
               (value.op == Op::load ? cost_of(value.access, value.axes, value.operands[0], false)
                : op_info(value.op).cost >= 12 ? 20
                                               : 1);
    for (const Sink& sink : kernel.sinks)
      count += is_held(sink) ? 0
                             : plan.steps(sink.domain & unrolled) *
                                   cost_of(sink.access, sink.domain, sink.index, true);
    return count;
  };
  for (int axis = 0; axis < kernel.rank; ++axis)
    plan.unrolled |= plan.trips(axis) == 1 ? axis_bit(axis) : 0;
  const auto consider = [&](AxisMask candidates, int64_t max_trips, int64_t allowed_accumulators) {
    for (int axis = kernel.rank - 1; axis >= 0; --axis) {
      const AxisMask more = plan.unrolled | axis_bit(axis);
      if (has_axis(candidates, axis) && plan.trips(axis) <= max_trips &&
          accumulators(more) <= allowed_accumulators && size(more) <= max_unrolled_values &&
          plan.steps(more & ~kernel.outer) <= max_accumulators)
        plan.unrolled = more;
    }
  };
  consider(of_results & ~kernel.outer, max_accumulators, max_accumulators);
  // A position cannot be added up in memory, so its accumulators may spill to the stack instead.
  const bool finds_positions =
      std::ranges::any_of(kernel.sinks, [](const Sink& sink) { return sink.position != no_value; });
  consider(of_results & kernel.outer, 16,
           finds_positions ? max_accumulators : plan.target.vector_bytes / 2);
  consider(~kernel.outer, max_unrolled_trips, max_accumulators);
  // What the points of a short outer axis have in common, as in a 3 x 3 product, is computed once.
  if (of_results == 0 && plan.steps(kernel.outer & plan.vector) > 16)
    consider(kernel.outer & ~plan.vector & ~unrelated_planes(plan), max_unrolled_trips,
             max_accumulators);

  plan.kept = plan.sums_in_memory ? kept_by_rows(plan) : of_results & kernel.outer & ~plan.unrolled;
}

/// Orders the loops by stride, the largest outermost, and picks the one that threads share.
void order_loops(Plan& plan) {
  const Kernel& kernel = plan.kernel;
  const auto reach = total_strides(kernel, plan.geometry);
  for (int axis = 0; axis < kernel.rank; ++axis) plan.order.push_back(axis);
  std::ranges::stable_sort(plan.order, {}, [&](int axis) {
    return std::tuple(has_axis(plan.unrolled, axis), !has_axis(plan.kept, axis), -reach[axis]);
  });
  // Stores that may meet at one index must keep their order.
  AxisMask ordered = 0;
  for (const Sink& sink : kernel.sinks) {
    if (!accumulates(sink) && sink.index != no_value)
      ordered |= kernel.value(sink.index).axes | (sink.domain & ~kernel.access(sink.access).axes);
  }
  for (const int axis : plan.loops(kernel.outer & ~plan.unrolled & ~ordered)) {
    if (plan.parallel_axis < 0 ||
        (plan.trips(plan.parallel_axis) < 32 && plan.trips(axis) > plan.trips(plan.parallel_axis)))
      plan.parallel_axis = axis;
  }
}

/// Keeps each float64 sum in memory short, by rounds of the loop that threads share. False if that
/// cannot be done, or if a sink that needs accumulators has none.
bool limit_sums_in_memory(Plan& plan) {
  const Kernel& kernel = plan.kernel;
  for (const Sink& sink : kernel.sinks) {
    if (sink.kind != SinkKind::reduce) continue;
    // Only sums can fold their lanes on the way to memory.
    if (sink.reducer != plugin::Reducer::sum && !plan.holds(sink) &&
        (sink.domain & plan.vector & ~kernel.access(sink.access).axes) != 0)
      return false;
    if (!plan.needs_rounds(sink)) continue;
    const AxisMask loops = plan.loops_adding_to_memory(sink);
    if (plan.parallel_axis < 0 || !has_axis(loops, plan.parallel_axis)) return false;
    const int64_t trips = max_terms_in_memory / plan.steps(loops & ~axis_bit(plan.parallel_axis));
    if (trips == 0) return false;
    plan.round_trips = plan.round_trips == 0 ? trips : std::min(plan.round_trips, trips);
  }
  // A block writes each extreme and its position just once.
  return std::ranges::all_of(kernel.sinks, [&](const Sink& sink) {
    return sink.position == no_value ||
           (plan.holds(sink) && plan.loops_adding_to_memory(sink) == 0 && plan.round_trips == 0);
  });
}

/// Whether the longest chain of operations, which each wait for the one before, would leave the
/// processor's units idle.
bool waits_on_latency(const Kernel& kernel) {
  std::vector<int> depths;
  for (const Value& value : kernel.values) {
    int depth = 0;
    for (const plugin::ValueId operand : value.operands)
      depth = std::max(depth, operand == no_value ? 0 : depths[operand] + 1);
    depths.push_back(depth);
  }
  return int64_t{5} * std::ranges::max(depths) >= std::ssize(kernel.values);
}

/// Whether an inner loop over long outer vectors computes an index at length, gathers by it, and
/// goes on from there. Even two registers' worth of that leaves the processor waiting.
bool gathers_in_a_long_chain(const Plan& plan) {
  constexpr std::size_t max_chain_values = 100;
  const Kernel& kernel = plan.kernel;
  const int along = plan.vector_axis(kernel.outer);
  return along >= 0 && plan.trips(along) >= 16 && kernel.values.size() <= max_chain_values &&
         std::ranges::any_of(kernel.values, [&](const Value& value) {
           if (value.op != Op::load || value.operands[0] == no_value) return false;
           const Value& index = kernel.value(value.operands[0]);
           return index.op != Op::load && is_floating(value.type) && has_axis(index.axes, along) &&
                  plan.steps(index.axes & ~kernel.outer) >= 8;
         });
}

/// Whether each trip of an inner loop gathers from another part of a table that is too large for
/// the cache, at a place that depends on the vectors' axis and on another outer one.
bool gathers_from_many_tables(const Plan& plan) {
  const Kernel& kernel = plan.kernel;
  return std::ranges::any_of(kernel.values, [&](const Value& value) {
    if (value.op != Op::load || value.operands[0] == no_value) return false;
    const AxisMask places = kernel.value(value.operands[0]).axes & kernel.outer & ~plan.unrolled;
    int64_t elements = 0;
    for (const int axis : plan.loops(kernel.access(value.access).axes & ~kernel.outer))
      elements += plan.geometry.extent(axis) * std::abs(plan.geometry.stride(value.access, axis));
    return elements > cached_points && (places & plan.vector) != 0 && (places & ~plan.vector) != 0;
  });
}

/// Makes the vectors' outer loop the innermost one, and has it run in strips of `width` points.
void set_strips(Plan& plan, int along, int64_t width) {
  std::erase(plan.order, along);
  plan.order.insert(
      std::ranges::find_if(plan.order, [&](int axis) { return has_axis(plan.unrolled, axis); }),
      along);
  plan.parallel_axis = along;
  plan.strip_trips = std::max<int64_t>(width / plan.lanes[along], 1);
}

/// Runs a transpose in strips along its vector axis. Each cache line of a transposed
/// operand then serves several rows before it is evicted.
void use_strips(Plan& plan) {
  const Kernel& kernel = plan.kernel;
  const int along = plan.vector_axis(kernel.outer & ~plan.unrolled);
  // Each strip adds its total to a plain sum in memory.
  const auto is_plain = [&](const Sink& sink) {
    if (!accumulates(sink)) return sink.index == no_value;
    return plan.holds(sink) && kernel.access(sink.access).axes == 0 && sink.position == no_value &&
           (kernel.value(sink.value).type != float64 ||
            plan.geometry.extent(along) <= strip_width * max_terms_in_memory);
  };
  if (along < 0 || (plugin::first_axes(kernel.rank) & ~kernel.outer & ~plan.unrolled) != 0 ||
      !std::ranges::all_of(kernel.sinks, is_plain))
    return;
  set_strips(plan, along, strip_width);
}

}  // namespace

int Plan::vector_axis(AxisMask axes) const {
  return (axes & vector) == 0 ? -1 : std::countr_zero(axes & vector);
}

int64_t Plan::steps(AxisMask axes) const {
  int64_t product = 1;
  for (int axis = 0; axis < kernel.rank; ++axis) product *= has_axis(axes, axis) ? trips(axis) : 1;
  return product;
}

bool Plan::holds(const Sink& sink) const {
  const AxisMask own = kernel.access(sink.access).axes;
  return sink.kind == SinkKind::reduce && (sink.domain & ~kernel.outer & ~unrolled) == 0 &&
         (own & ~unrolled & ~kept) == 0 && steps(own & unrolled) <= max_accumulators &&
         steps(sink.domain & unrolled & ~own) <= max_plain_terms;
}

AxisMask Plan::loops_adding_to_memory(const Sink& sink) const {
  return (holds(sink) ? kept : sink.domain) & ~kernel.access(sink.access).axes;
}

bool Plan::needs_rounds(const Sink& sink) const {
  return sink.kind == SinkKind::reduce && sink.reducer == plugin::Reducer::sum &&
         kernel.value(sink.value).type == float64 &&
         steps(loops_adding_to_memory(sink)) > max_terms_in_memory;
}

AxisMask Plan::interleaved_axes(const Sink& sink) const {
  const int along = vector_axis(sink.domain);
  if (along < 0 || has_axis(unrolled, along) || sink.index != no_value || holds(sink) ||
      (accumulates(sink) && sink.reducer != plugin::Reducer::sum) ||
      is_complex(kernel.dtype(sink.access)))
    return 0;
  const AxisMask group = sink.domain & unrolled;
  if ((group & kernel.outer) != 0 && (sink.domain & ~kernel.outer & ~unrolled) != 0) return 0;
  int64_t filled = 1;
  for (AxisMask left = group; left != 0;) {
    int axis = 0;
    while (axis < kernel.rank &&
           !(has_axis(left, axis) && geometry.stride(sink.access, axis) == filled))
      ++axis;
    if (axis == kernel.rank) return 0;
    filled *= geometry.extent(axis);
    left &= ~axis_bit(axis);
  }
  return filled > 1 && filled <= max_interleaved && geometry.stride(sink.access, along) == filled
             ? group
             : 0;
}

bool Plan::streams(int access) const {
  const AxisMask axes = kernel.access(access).axes;
  const auto size = static_cast<int64_t>(itemsize(kernel.dtype(access)));
  return geometry.points(axes) >= streamed_bytes / size &&
         std::ranges::all_of(loops(axes & ~vector), [&](int axis) {
           return geometry.stride(access, axis) * size % 64 == 0;
         });
}

std::vector<int> Plan::loops(AxisMask axes) const {
  std::vector<int> chosen;
  std::ranges::copy_if(order, std::back_inserter(chosen),
                       [&](int axis) { return has_axis(axes, axis); });
  return chosen;
}

std::optional<Plan> make_plan(const Kernel& kernel, const Target& target, AxisMask vector,
                              bool in_memory) {
  Plan plan(kernel, target);
  const int lanes = register_lanes(kernel, target);
  set_vectors(plan, vector, lanes);
  plan.work = 4 * estimate(plan).first;
  // Vectors two registers wide hide latency, where there are registers to spare.
  const bool is_one_long_sum =
      kernel.sinks.size() == 1 && kernel.sinks[0].kind == SinkKind::reduce &&
      kernel.values.size() > 48 && (kernel.access(kernel.sinks[0].access).axes & vector) == 0;
  if ((kernel.values.size() <= 48 || waits_on_latency(kernel)) &&
      (is_one_long_sum || std::ranges::none_of(kernel.sinks, accumulates)))
    set_vectors(plan, vector,
                std::min((gathers_in_a_long_chain(plan) ? 4 : 2) * lanes, 2 * max_lanes));
  unroll(plan);
  if (in_memory || std::ranges::any_of(kernel.sinks, [&](const Sink& sink) {
        return sink.kind == SinkKind::reduce &&
               (!plan.holds(sink) || plan.loops_adding_to_memory(sink) != 0);
      })) {
    plan.unrolled = 0;
    plan.sums_in_memory = true;
    unroll(plan);
  }
  order_loops(plan);
  if (!limit_sums_in_memory(plan)) return std::nullopt;
  return plan;
}

Choice choose_plan(const Kernel& kernel) {
  if (const std::string_view lack = unsupported_feature(kernel, {}); !lack.empty())
    return {{}, lack};
  Plan trial(kernel, {});
  const int lanes = register_lanes(kernel, trial.target);
  const auto estimate_along = [&](AxisMask axes) {
    set_vectors(trial, axes, lanes);
    return estimate(trial);
  };
  const AxisMask vector =
      cheapest_vector_axes(kernel, plugin::KernelAnalysis(kernel).inner_nests,
                           [&](AxisMask axes) { return estimate_along(axes).first; });
  if (const auto [cost, called] = estimate_along(vector); 2 * called > cost && cost > 1000)
    return {{}, "most of its time goes to functions that native code would only call"};
  std::optional<Plan> plan = make_plan(kernel, trial.target, vector);
  if (!plan) return {{}, "native code cannot hold its sums in registers"};
  if (crosses_memory(*plan)) use_strips(*plan);
  if (crosses_memory(*plan) && std::ranges::any_of(kernel.sinks, accumulates)) {
    if (std::optional<Plan> by_rows = make_plan(kernel, trial.target, vector, true))
      plan.emplace(std::move(*by_rows));
  }
  if (crosses_memory(*plan, walked_points))
    return {{}, "it transposes, or walks down long columns"};
  // Neighbouring points mostly gather from neighbouring places, so a narrow strip finds in the
  // cache what its last row read. A whole row would have evicted it.
  if (gathers_from_many_tables(*plan) && std::ranges::all_of(kernel.sinks, [](const Sink& sink) {
        return !accumulates(sink) && sink.index == no_value;
      }))
    set_strips(*plan, plan->vector_axis(kernel.outer), gathering_strip_width);
  return {std::move(plan)};
}

}  // namespace bk::cpu::native

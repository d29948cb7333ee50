#include "lowering.hpp"

#include <algorithm>
#include <bit>
#include <climits>
#include <map>

namespace bk::cpu::native {
namespace {

using plugin::no_value;
using plugin::Op;
using plugin::Value;

/// The most stack that cached rows may take.
constexpr int64_t max_row_bytes = int64_t{128} << 10;
/// What costs less than a division is computed again.
constexpr int min_cached_cost = op_info(Op::divide).cost;

}  // namespace

std::vector<ValueId> adjacent_gathers(const Plan& plan, ValueId id) {
  const plugin::Kernel& kernel = plan.kernel;
  const plugin::Geometry& geometry = plan.geometry;
  const Value& own = kernel.value(id);
  const DType dtype = kernel.dtype(own.access);
  if (real_dtype(dtype) != float32 && real_dtype(dtype) != float64) return {};
  const auto is_alike = [&](const Value& other) {
    if (other.op != Op::load || other.operands[0] != own.operands[0] || other.axes != own.axes ||
        kernel.access(other.access).buffer != kernel.access(own.access).buffer ||
        geometry.step(other.access) != geometry.step(own.access))
      return false;
    return std::ranges::all_of(plan.order, [&](int axis) {
      return geometry.stride(other.access, axis) == geometry.stride(own.access, axis);
    });
  };
  // By their places, in real numbers.
  std::map<int64_t, ValueId> gathers;
  const int64_t parts = is_complex(dtype) ? 2 : 1,
                length = 16 / static_cast<int64_t>(itemsize(real_dtype(dtype)));
  for (ValueId other = 0; other < std::ssize(kernel.values); ++other) {
    const Value& value = kernel.value(other);
    if (is_alike(value)) gathers.emplace(geometry.offset(value.access) * parts + value.part, other);
  }
  std::vector<ValueId> run;
  int64_t next = 0;
  for (const auto& [place, other] : gathers) {
    if (place != next || std::ssize(run) == length) run.clear();
    if (!run.empty() || place % parts == 0) run.push_back(other);
    next = place + 1;
    if (std::ssize(run) == length && std::ranges::count(run, id) != 0) return run;
  }
  return {};
}

Lowerings::Lowerings(const Plan& plan)
    : kernel_(plan.kernel), has_fma_(plan.target.has_fma), analysis_(kernel_) {
  for (const Value& value : kernel_.values) {
    Lowering lowering{.operands = value.operands,
                      .stage = analysis_.reduction_depths[lowerings_.size()]};
    if (value.op == Op::reduce && value.reducer == plugin::Reducer::sum)
      lowering.operands = term_of_sum(value.operands[0]);
    for (int side = 0; side < 2 && (value.op == Op::add || value.op == Op::subtract); ++side) {
      const auto [a, b, none] = term_of_sum(value.operands[side]);
      if (b != no_value && kernel_.value(value.operands[side]).axes == value.axes)
        lowering = {{a, b, value.operands[1 - side]}, true, side == 0, lowering.stage};
    }
    order_.push_back(static_cast<ValueId>(lowerings_.size()));
    lowerings_.push_back(lowering);
  }
  std::ranges::stable_sort(order_, {}, [&](ValueId id) {
    return std::pair(lowerings_[id].stage, kernel_.value(id).op != Op::reduce);
  });
  choose_cached_rows(plan);
}

std::array<ValueId, 3> Lowerings::term_of_sum(ValueId id) const {
  return has_fma_ && analysis_.contractible[id] ? kernel_.value(id).operands
                                                : std::array{id, no_value, no_value};
}

void Lowerings::choose_cached_rows(const Plan& plan) {
  // Passes by their axes and stage. Sinks come last.
  std::map<std::pair<AxisMask, int>, std::vector<ValueId>> passes;
  for (const ValueId id : order_) {
    const Value& value = kernel_.value(id);
    if (value.op == Op::reduce)
      std::ranges::copy(lowerings_[id].operands,
                        std::back_inserter(passes[{value.reduced, lowerings_[id].stage}]));
  }
  for (const plugin::Sink& sink : kernel_.sinks)
    passes[{sink.domain & ~kernel_.outer, INT_MAX}].push_back(sink.value);

  std::vector<bool> seen(lowerings_.size());
  int64_t bytes = 0;
  for (const auto& [pass, roots] : passes) {
    const AxisMask row = pass.first;
    if (!std::has_single_bit(row) || (row & plan.vector & ~plan.unrolled) == 0) continue;
    const auto is_given = [&](ValueId id) {
      return kernel_.value(id).axes != (kernel_.outer | row) || lowerings_[id].caches_row;
    };
    const auto cost_again = [&](ValueId id) {
      int cost = 0;
      for (const ValueId below : needed({id}, is_given))
        cost += is_given(below) ? 0 : op_info(kernel_.value(below).op).cost;
      return cost;
    };
    // Of what an earlier pass computed, only the values that this one reads directly are cached.
    const auto computed_here = needed(roots, [&](ValueId id) { return is_given(id) || seen[id]; });
    for (const ValueId id : computed_here) {
      const DType type = kernel_.value(id).type;
      const auto size = plan.geometry.points(row) * static_cast<int64_t>(itemsize(type));
      if (!seen[id] || is_given(id) || bytes + size > max_row_bytes) continue;
      lowerings_[id].caches_row = cost_again(id) >= min_cached_cost;
      bytes += lowerings_[id].caches_row ? size : 0;
    }
    for (const ValueId id : computed_here) seen[id] = kernel_.value(id).type != bool_;
  }
}

}  // namespace bk::cpu::native

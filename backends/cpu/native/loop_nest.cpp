#include "loop_nest.hpp"

#include <algorithm>
#include <bit>

#include "elementary.hpp"

namespace bk::cpu::native {
namespace {

using plugin::axis_bit;
using plugin::has_axis;
using plugin::no_value;
using plugin::Op;
using plugin::Value;

constexpr int64_t uncached_points = int64_t{1} << 20;
/// Far within what the approximations of sine and cosine cover.
constexpr double small_angle = 1024;

}  // namespace

Val parameter(IrBuilder& ir, const char* list, int64_t number, Type type) {
  return load(advance(ir.named(pointer, list), i64, ir.integer(number)), type);
}

LoopNest::LoopNest(const Plan& plan, IrBuilder& ir, Operations& operations,
                   std::vector<Val> buffers, int shared_axis)
    : plan_(plan),
      kernel_(plan.kernel),
      lowerings_(plan),
      widths_(kernel_),
      ir_(ir),
      operations_(operations),
      shared_axis_(shared_axis),
      buffers_(std::move(buffers)) {
  scope_.values.resize(kernel_.values.size());
}

Lanes LoopNest::lanes_of(AxisMask axes) const {
  const int axis = plan_.vector_axis(axes);
  return axis < 0 ? Lanes{} : Lanes{plan_.lanes[axis], scope_.active[axis]};
}

int64_t LoopNest::stride_of(int access, AxisMask axes) const {
  const int axis = plan_.vector_axis(axes);
  return axis < 0 ? 0 : plan_.geometry.stride(access, axis);
}

Val LoopNest::address_of(int access) {
  Val at = ir_.integer(plan_.geometry.offset(access));
  for (const int axis : plan_.loops(kernel_.access(access).axes))
    at = at + scope_.position[axis] * ir_.integer(plan_.geometry.stride(access, axis));
  return at;
}

Elements LoopNest::elements_of(int access, AxisMask axes, const Val& further) {
  const DType dtype = kernel_.dtype(access);
  const Val at = further.present() ? address_of(access) + further : address_of(access);
  return {advance(buffers_[kernel_.access(access).buffer],
                  stored_type(dtype).with_lanes(is_complex(dtype) ? 2 : 1), at),
          dtype, stride_of(access, axes), lanes_of(axes), plan_.streams(access)};
}

void LoopNest::nest(AxisMask axes, const Roots& roots, const Body& body) {
  compute_ready(roots);
  if (axes == 0) return body();
  const int axis = plan_.loops(axes).front();
  loop(axis, [&] { nest(axes & ~axis_bit(axis), roots, body); });
}

// The last, partial vector gets a copy of the body, so that the others need no mask.
void LoopNest::loop(int axis, const Body& body) {
  const int lanes = plan_.lanes[axis];
  const int64_t extent = plan_.geometry.extent(axis), whole = extent / lanes;
  const auto step = [&](const Val& trip, int64_t active) {
    Scope outside = scope_;
    scope_.entered |= axis_bit(axis);
    scope_.position[axis] = trip * ir_.integer(lanes);
    scope_.active[axis] = static_cast<int>(std::min<int64_t>(active, lanes));
    body();
    scope_ = std::move(outside);
  };
  if (has_axis(plan_.unrolled, axis)) {
    for (int64_t trip = 0; trip < plan_.trips(axis); ++trip)
      step(ir_.integer(scope_.trip[axis] = trip), extent - trip * lanes);
    return;
  }
  const Val begin = axis == shared_axis_ ? ir_.named(i64, "%begin") : ir_.integer(0);
  const Val end = axis == shared_axis_ ? ir_.named(i64, "%end") : ir_.integer(plan_.trips(axis));
  const Val stop = extreme(false, int64, end, ir_.integer(whole)), counter = ir_.variable(i64);
  store(counter, begin);
  const auto whole_steps = [&] {
    ir_.repeat([&] {
      const Val trip = load(counter, i64), next = trip + ir_.integer(1);
      step(trip, lanes);
      store(counter, next);
      return compare("ne", next, stop);
    });
  };
  ir_.when(compare("slt", begin, stop), whole_steps, [] {});
  if (extent % lanes != 0)
    ir_.when(
        compare("sgt", end, ir_.integer(whole)), [&] { step(ir_.integer(whole), extent % lanes); },
        [] {});
}

bool LoopNest::has(ValueId id) const {
  return scope_.values[id].present() || scope_.rows.contains(id);
}

std::vector<ValueId> LoopNest::needed(const Roots& roots) const {
  return lowerings_.needed(roots, [&](ValueId id) { return has(id); });
}

bool LoopNest::is_due(ValueId id) const {
  return !scope_.values[id].present() && (kernel_.value(id).axes & ~scope_.entered) == 0;
}

Val LoopNest::value_of(ValueId id) const { return id == no_value ? Val() : scope_.values[id]; }

void LoopNest::compute_ready(const Roots& roots) {
  const std::vector<ValueId> list = needed(roots);
  for (const ValueId id : list) {
    if (!is_due(id)) continue;
    if (kernel_.value(id).op != Op::reduce) {
      scope_.values[id] = lowerings_[id].caches_row ? through_row(id) : compute(id);
      continue;
    }
    std::vector<ValueId> siblings;
    std::ranges::copy_if(list, std::back_inserter(siblings), [&](ValueId other) {
      return is_due(other) && kernel_.value(other).op == Op::reduce &&
             kernel_.value(other).reduced == kernel_.value(id).reduced &&
             lowerings_[other].stage == lowerings_[id].stage;
    });
    reduce(siblings);
  }
}

Val LoopNest::through_row(ValueId id) {
  const int axis = plan_.vector_axis(kernel_.value(id).axes);
  const Type element = computed_type(kernel_.value(id).type);
  if (!row_memory_.contains(id))
    row_memory_[id] = ir_.variable(element, plan_.trips(axis) * plan_.lanes[axis]);
  const Val address = advance(row_memory_[id], element, scope_.position[axis]);
  if (scope_.rows.contains(id)) return load(address, element.with_lanes(plan_.lanes[axis]));
  Val result = splat(compute(id), plan_.lanes[axis]);
  store(address, result);
  return result;
}

Val LoopNest::compute(ValueId id) {
  const Value& value = kernel_.value(id);
  const Lowerings::Lowering& lowering = lowerings_[id];
  const Val a = value_of(lowering.operands[0]), b = value_of(lowering.operands[1]),
            c = value_of(lowering.operands[2]);
  if (lowering.fused)
    return value.op == Op::add      ? fma(a, b, c)
           : lowering.product_first ? fma(a, b, negate(c))
                                    : fma(negate(a), b, c);
  if (widths_.bits[id] < 64 && value.operands[0] != no_value &&
      (is_comparison(value.op) || (wraps(value.op) && value.type != bool_)))
    return in_fewer_bits(id, a, b, c);
  const Type type = computed_type(value.type);
  switch (value.op) {
    case Op::constant:
      return reinterpret(
          cast("trunc", ir_.integer(static_cast<int64_t>(value.bits)), type.as_integer()), type);
    case Op::argument:
      return reinterpret(
          cast("trunc", parameter(ir_, "%scalars", value.argument, i64), type.as_integer()), type);
    case Op::index: return positions(value);
    case Op::load: return read(id);
    case Op::select: return select(a, b, c);
    case Op::check_index: return checked(value, a, b);
    default: break;
  }
  const DType from = kernel_.value(value.operands[0]).type;
  if (value.op == Op::convert && value.type == int64 && is_floating(from) && widths_.is_small(id))
    return cast("sext", cast("fptosi", select(compare("uno", a, a), a.constant(0), a), i32), i64);
  // Beside a constant that is a number, one comparison that NaN wins is enough.
  if ((value.op == Op::minimum || value.op == Op::maximum) && is_floating(from) &&
      kernel_.value(value.operands[1]).op == Op::constant &&
      widths_.bounds[value.operands[1]].low == widths_.bounds[value.operands[1]].high)
    return select(compare(value.op == Op::maximum ? "ugt" : "ult", a, b), a, b);
  // A small angle needs no branch to the slow reduction, whose call would spill every register.
  if ((value.op == Op::sin || value.op == Op::cos) &&
      has_approximation(value.op, from, plan_.target) &&
      widths_.bounds[value.operands[0]].within(-small_angle, small_angle))
    return approximate(value.op, a, b).value;
  return operations_.apply(value, from, a, b);
}

Val LoopNest::checked(const Value& value, const Val& index, const Val& size) {
  const Type type =
      widths_.is_small(value.operands[0]) && widths_.is_small(value.operands[1]) ? i32 : i64;
  return cast("sext",
              operations_.check_index(cast("trunc", index, type), cast("trunc", size, type),
                                      lanes_of(value.axes).active),
              i64);
}

// The result is widened again, and LLVM drops each widening that is only truncated.
Val LoopNest::in_fewer_bits(ValueId id, const Val& a, const Val& b, const Val& c) {
  const Value& value = kernel_.value(id);
  const auto low = [&](const Val& x) {
    return x.present() ? cast("trunc", x, {Type::Kind::integer, widths_.bits[id]}) : x;
  };
  const Val result =
      value.op == Op::select
          ? select(a, low(b), low(c))
          : operations_.apply(value, widths_.is_unsigned[id] ? uint64 : int64, low(a), low(b));
  return value.type == bool_ ? result : cast("sext", result, i64);
}

Val LoopNest::positions(const Value& value) {
  std::vector<Val> offsets;
  for (int i = 0; i < lanes_of(value.axes).count; ++i)
    offsets.push_back(ir_.integer(i * stride_of(value.access, value.axes)));
  // The opaque 0 hides the lanes' values from LLVM's constant folding: see `fill_inactive`.
  return address_of(value.access) + ir_.opaque(0) + pack(offsets, static_cast<int>(offsets.size()));
}

Val LoopNest::read(ValueId id) {
  const Value& value = kernel_.value(id);
  const ValueId index = value.operands[0];
  if (index == no_value) return elements_of(value.access, value.axes).load(value.part);
  const Val step = ir_.integer(plan_.geometry.step(value.access));
  if (value_of(index).type.lanes == 1)
    return elements_of(value.access, value.axes, value_of(index) * step).load(value.part);
  const std::vector<ValueId> run = adjacent_gathers(plan_, id);
  const Lanes lanes = lanes_of(value.axes);
  if (!run.empty() && lanes.count >= std::ssize(run)) {
    const auto index_of = lanes_through_memory(index);
    const std::vector<Val> columns =
        elements_of(kernel_.value(run[0]).access, value.axes).gather_runs([&](int number) {
          return index_of(number) * step;
        });
    // One that is cached between passes must still come by `through_row`, which stores it.
    for (std::size_t i = 0; i < run.size(); ++i) {
      if (!lowerings_[run[i]].caches_row) scope_.values[run[i]] = columns[i];
    }
    return columns[std::ranges::find(run, id) - run.begin()];
  }
  std::vector<Val> offsets;
  for (int i = 0; i < lanes.active; ++i) offsets.push_back(index_in_lane(index, i) * step);
  return elements_of(value.access, value.axes).gather(value.part, offsets);
}

std::function<Val(int)> LoopNest::lanes_through_memory(ValueId id) {
  const Value& value = kernel_.value(id);
  const bool is_short =
      widths_.is_small(id) && (value.op != Op::check_index || widths_.is_small(value.operands[0]));
  const Val indices = cast("trunc", value_of(id), is_short ? i32 : i64);
  const Type type = indices.type.with_lanes(1);
  const Val place = ir_.variable(indices.type);
  store(place, indices);
  // At an address that LLVM could see, it would extract each lane from its register after all.
  return [type, hidden = advance(place, type, ir_.opaque(0))](int number) {
    return cast("sext", load(advance(hidden, type, hidden.ir->integer(number)), type), i64);
  };
}

Val LoopNest::index_in_lane(ValueId id, int number) {
  const Value& value = kernel_.value(id);
  if (value.op != Op::load || value.operands[0] != no_value) {
    const bool is_short = value.op != Op::check_index || widths_.is_small(value.operands[0]);
    const Type type = is_short && widths_.is_small(id) ? i32 : i64;
    return cast("sext", lane(cast("trunc", value_of(id), type), number), i64);
  }
  return elements_of(value.access, 0, ir_.integer(number * stride_of(value.access, value.axes)))
      .load(0);
}

void LoopNest::add_term(Accumulator& accumulator, const std::array<ValueId, 3>& term,
                        AxisMask axes) {
  term[1] == no_value
      ? accumulator.add(value_of(term[0]), lanes_of(axes))
      : accumulator.add_product(value_of(term[0]), value_of(term[1]), lanes_of(axes));
}

Accumulator LoopNest::new_accumulator(plugin::Reducer reducer, DType type, AxisMask domain,
                                      AxisMask reduced) {
  const int axis = plan_.vector_axis(domain);
  return {ir_,
          reducer,
          type,
          axis < 0 ? 1 : plan_.lanes[axis],
          (reduced & plan_.vector) != 0,
          plan_.steps(reduced)};
}

void LoopNest::fetch_next_rows(AxisMask row) {
  const std::vector<int> outer = plan_.loops(kernel_.outer & ~plan_.unrolled & ~row);
  for (const Value& value : kernel_.values) {
    if (value.op != Op::load || value.operands[0] != no_value || value.part != 0 || outer.empty() ||
        value.axes != (kernel_.outer | row) || (value.axes & ~scope_.entered) != 0 ||
        (row & plan_.vector) == 0 || stride_of(value.access, value.axes) != 1 ||
        plan_.geometry.points(value.axes) < uncached_points)
      continue;
    const Elements next = elements_of(
        value.access, value.axes, ir_.integer(plan_.geometry.stride(value.access, outer.back())));
    for (int64_t byte = 0; byte < next.lanes.active * static_cast<int64_t>(itemsize(next.dtype));
         byte += 64)
      prefetch(advance(next.first, i64, ir_.integer(byte / 8)));
  }
}

bool LoopNest::counts_from_zero(ValueId id, AxisMask axes) const {
  const Value& value = kernel_.value(id);
  return value.op == Op::index && value.axes == axes && std::has_single_bit(axes) &&
         plan_.geometry.offset(value.access) == 0 &&
         plan_.geometry.stride(value.access, std::countr_zero(axes)) > 0;
}

// Reductions over the same axes, in one pass.
void LoopNest::reduce(const std::vector<ValueId>& ids) {
  const AxisMask axes = kernel_.value(ids[0]).reduced;
  AccumulatorSet accumulators(ir_);
  Roots roots;
  for (const ValueId id : ids) {
    const Value& value = kernel_.value(id);
    accumulators.all.push_back(new_accumulator(value.reducer, kernel_.value(value.operands[0]).type,
                                               value.axes | axes, axes));
    if (takes_position(value.reducer) && counts_from_zero(value.operands[1], axes))
      accumulators.all.back().expect_positions_in_order();
    roots.insert(roots.end(), lowerings_[id].operands.begin(), lowerings_[id].operands.end());
  }
  nest(axes & ~plan_.unrolled, roots, [&] {
    nest(axes & plan_.unrolled, roots, [&] {
      // Memory would be idle during the second pass over a row.
      if (lowerings_[ids[0]].stage == 2) fetch_next_rows(axes);
      for (std::size_t i = 0; i < ids.size(); ++i) {
        const Value& value = kernel_.value(ids[i]);
        if (takes_position(value.reducer)) {
          accumulators.all[i].add_at(value_of(value.operands[0]), value_of(value.operands[1]),
                                     lanes_of(value.axes | axes));
        } else {
          add_term(accumulators.all[i], lowerings_[ids[i]].operands, value.axes | axes);
        }
      }
    });
    accumulators.count(plan_.steps(axes & plan_.unrolled));
  });
  for (const ValueId id : needed(roots)) {
    if (lowerings_[id].caches_row && kernel_.value(id).axes == (kernel_.outer | axes))
      scope_.rows.insert(id);
  }
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const Val result = accumulators.all[i].result();
    scope_.values[ids[i]] = cast("fptrunc", result, computed_type(kernel_.value(ids[i]).type));
  }
}

}  // namespace bk::cpu::native

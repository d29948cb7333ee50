// Writes a Plan's loops. Each value is computed in the outermost one that fixes all its axes.

#include "codegen.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "accumulator.hpp"
#include "integer_widths.hpp"
#include "lowering.hpp"

namespace bk::cpu::native {
namespace {

using plugin::axis_bit;
using plugin::has_axis;
using plugin::no_value;
using plugin::Op;
using plugin::Sink;
using plugin::SinkKind;
using plugin::Value;
using Body = std::function<void()>;
using Roots = std::vector<ValueId>;

constexpr int64_t uncached_points = int64_t{1} << 20;
/// LLVM takes half a minute to reorder and merge a run of 500 stores, as a long concat has.
constexpr std::size_t sinks_between_barriers = 16;

/// The generator's state at one point of the loop nest: the loops entered, their coordinates and
/// active lanes, and the values computed so far.
struct Scope {
  AxisMask entered = 0;
  std::array<Val, plugin::max_axes> position = {};
  std::array<int, plugin::max_axes> active = {};
  std::array<int64_t, plugin::max_axes> trip = {};  ///< Of an unrolled axis.
  std::vector<Val> values = {};
  std::set<ValueId> rows = {};  ///< The values whose row an earlier pass cached on the stack.
};

/// An entry of one of the lists that an Entry is passed.
Val parameter(IrBuilder& ir, const char* list, int64_t number, Type type) {
  return load(advance(ir.named(pointer, list), i64, ir.integer(number)), type);
}

class CodeGenerator {
 public:
  /// `shared_axis` is the one whose trips go from `%begin` to `%end`, or -1.
  CodeGenerator(const Plan& plan, IrBuilder& ir, Operations& operations, std::vector<Val> buffers,
                const std::vector<Val>& partial_sums, int shared_axis)
      : plan_(plan),
        kernel_(plan.kernel),
        lowerings_(plan),
        widths_(kernel_),
        ir_(ir),
        operations_(operations),
        shared_axis_(shared_axis),
        buffers_(std::move(buffers)) {
    scope_.values.resize(kernel_.values.size());
    for (const Sink& sink : kernel_.sinks) {
      if (sink.kind != SinkKind::store)
        partial_sums_.emplace(&sink, partial_sums[partial_sums_.size()]);
    }
  }

  void write() && {
    Roots roots;
    for (const Sink& sink : kernel_.sinks) add_roots(sink, roots);
    const AxisMask written_out = kernel_.outer & plan_.unrolled;
    nest(plan_.kept, roots, [&] {
      AccumulatorSet accumulators(ir_);
      const int64_t terms = open_accumulators(accumulators);
      nest(kernel_.outer & ~plan_.kept & ~written_out, roots, [&] {
        nest(written_out, roots, [&] { write_sinks(accumulators); });
        accumulators.count(terms);
      });
      close_accumulators(accumulators);
    });
  }

 private:
  Lanes lanes_of(AxisMask axes) const {
    const int axis = plan_.vector_axis(axes);
    return axis < 0 ? Lanes{} : Lanes{plan_.lanes[axis], scope_.active[axis]};
  }

  int64_t stride_of(int access, AxisMask axes) const {
    const int axis = plan_.vector_axis(axes);
    return axis < 0 ? 0 : plan_.geometry.stride(access, axis);
  }

  /// The element offset of the first lane, without the index of a gather or scatter.
  Val address_of(int access) {
    Val at = ir_.integer(plan_.geometry.offset(access));
    for (const int axis : plan_.loops(kernel_.access(access).axes))
      at = at + scope_.position[axis] * ir_.integer(plan_.geometry.stride(access, axis));
    return at;
  }

  Elements elements_of(int access, AxisMask axes, const Val& further = {}) {
    const DType dtype = kernel_.dtype(access);
    const Val at = further.present() ? address_of(access) + further : address_of(access);
    return {advance(buffers_[kernel_.access(access).buffer],
                    stored_type(dtype).with_lanes(is_complex(dtype) ? 2 : 1), at),
            dtype, stride_of(access, axes), lanes_of(axes), plan_.streams(access)};
  }

  /// Emits the loops over `axes` around `body`, and hoists each value that `roots` need as far out
  /// as it can go.
  void nest(AxisMask axes, const Roots& roots, const Body& body) {
    compute_ready(roots);
    if (axes == 0) return body();
    const int axis = plan_.loops(axes).front();
    loop(axis, [&] { nest(axes & ~axis_bit(axis), roots, body); });
  }

  /// The last, partial vector gets a copy of the body, so that the others need no mask.
  void loop(int axis, const Body& body) {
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
          compare("sgt", end, ir_.integer(whole)),
          [&] { step(ir_.integer(whole), extent % lanes); }, [] {});
  }

  bool has(ValueId id) const { return scope_.values[id].present() || scope_.rows.contains(id); }
  std::vector<ValueId> needed(const Roots& roots) const {
    return lowerings_.needed(roots, [&](ValueId id) { return has(id); });
  }
  bool is_due(ValueId id) const {
    return !scope_.values[id].present() && (kernel_.value(id).axes & ~scope_.entered) == 0;
  }
  Val value_of(ValueId id) const { return id == no_value ? Val() : scope_.values[id]; }

  void compute_ready(const Roots& roots) {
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

  Val through_row(ValueId id) {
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

  Val compute(ValueId id) {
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
            cast("trunc", parameter(ir_, "%scalars", value.argument, i64), type.as_integer()),
            type);
      case Op::index: return positions(value);
      case Op::load: return read(value);
      case Op::select: return select(a, b, c);
      case Op::check_index: return operations_.check_index(a, b, lanes_of(value.axes).active);
      default: return operations_.apply(value, kernel_.value(value.operands[0]).type, a, b);
    }
  }

  /// The result is widened again, and LLVM drops each widening that is only truncated.
  Val in_fewer_bits(ValueId id, const Val& a, const Val& b, const Val& c) {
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

  Val positions(const Value& value) {
    std::vector<Val> offsets;
    for (int i = 0; i < lanes_of(value.axes).count; ++i)
      offsets.push_back(ir_.integer(i * stride_of(value.access, value.axes)));
    // The opaque 0 hides the lanes' values from LLVM's constant folding: see `fill_inactive`.
    return address_of(value.access) + ir_.opaque(0) +
           pack(offsets, static_cast<int>(offsets.size()));
  }

  Val read(const Value& value) {
    const ValueId index = value.operands[0];
    if (index == no_value) return elements_of(value.access, value.axes).load(value.part);
    const Val step = ir_.integer(plan_.geometry.step(value.access));
    if (value_of(index).type.lanes == 1)
      return elements_of(value.access, value.axes, value_of(index) * step).load(value.part);
    std::vector<Val> offsets;
    for (int i = 0; i < lanes_of(value.axes).active; ++i)
      offsets.push_back(index_in_lane(index, i) * step);
    return elements_of(value.access, value.axes).gather(value.part, offsets);
  }

  /// One lane of an index. Reloading it from memory is quicker than extracting it from a vector.
  Val index_in_lane(ValueId id, int number) {
    const Value& value = kernel_.value(id);
    if (value.op != Op::load || value.operands[0] != no_value) return lane(value_of(id), number);
    return elements_of(value.access, 0, ir_.integer(number * stride_of(value.access, value.axes)))
        .load(0);
  }

  void add_term(Accumulator& accumulator, const std::array<ValueId, 3>& term, AxisMask axes) {
    term[1] == no_value
        ? accumulator.add(value_of(term[0]), lanes_of(axes))
        : accumulator.add_product(value_of(term[0]), value_of(term[1]), lanes_of(axes));
  }

  Accumulator new_accumulator(plugin::Reducer reducer, DType type, AxisMask domain,
                              AxisMask reduced) {
    const int axis = plan_.vector_axis(domain);
    return {ir_,
            reducer,
            type,
            axis < 0 ? 1 : plan_.lanes[axis],
            (reduced & plan_.vector) != 0,
            plan_.steps(reduced)};
  }

  /// Memory would be idle during the second pass over a row, so that pass prefetches the next row.
  void fetch_next_rows(AxisMask row) {
    const std::vector<int> outer = plan_.loops(kernel_.outer & ~plan_.unrolled);
    for (const Value& value : kernel_.values) {
      if (value.op != Op::load || value.operands[0] != no_value || value.part != 0 ||
          outer.empty() || value.axes != (kernel_.outer | row) || (row & plan_.vector) == 0 ||
          stride_of(value.access, value.axes) != 1 ||
          plan_.geometry.points(value.axes) < uncached_points)
        continue;
      const Elements next = elements_of(
          value.access, value.axes, ir_.integer(plan_.geometry.stride(value.access, outer.back())));
      for (int64_t byte = 0; byte < next.lanes.active * static_cast<int64_t>(itemsize(next.dtype));
           byte += 64)
        prefetch(advance(next.first, i64, ir_.integer(byte / 8)));
    }
  }

  /// Reductions over the same axes, in one pass.
  void reduce(const std::vector<ValueId>& ids) {
    const AxisMask axes = kernel_.value(ids[0]).reduced;
    AccumulatorSet accumulators(ir_);
    Roots roots;
    for (const ValueId id : ids) {
      const Value& value = kernel_.value(id);
      accumulators.all.push_back(new_accumulator(
          value.reducer, kernel_.value(value.operands[0]).type, value.axes | axes, axes));
      roots.insert(roots.end(), lowerings_[id].operands.begin(), lowerings_[id].operands.end());
    }
    nest(axes & ~plan_.unrolled, roots, [&] {
      nest(axes & plan_.unrolled, roots, [&] {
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

  /// Whether a sink reduces into accumulators, and not straight into its partial sums.
  bool has_accumulators(const Sink& sink) const {
    return sink.kind == SinkKind::reduce && !plan_.sums_in_memory;
  }

  /// What a sink consumes: its value and any index, or for a sum perhaps two factors.
  std::array<ValueId, 3> term_of(const Sink& sink) const {
    return has_accumulators(sink) && sink.reducer == plugin::Reducer::sum
               ? lowerings_.term_of_sum(sink.value)
               : std::array{sink.value, sink.index, no_value};
  }

  void add_roots(const Sink& sink, Roots& roots) const {
    const auto term = term_of(sink);
    roots.insert(roots.end(), term.begin(), term.end());
  }

  /// The unrolled axes that a sink's result keeps. It has an accumulator for each of their trips.
  AxisMask accumulator_axes(const Sink& sink) const {
    return kernel_.access(sink.access).axes & plan_.unrolled;
  }

  Accumulator& accumulator_of(AccumulatorSet& accumulators, const Sink& sink) {
    int64_t number = 0;
    for (const int axis : plan_.loops(accumulator_axes(sink)))
      number = number * plan_.trips(axis) + scope_.trip[axis];
    return accumulators.all[first_accumulator_[&sink] + number];
  }

  /// Makes the accumulators of the sinks that reduce. Gives the most terms that one of them gains
  /// in a trip of the innermost loop.
  int64_t open_accumulators(AccumulatorSet& accumulators) {
    int64_t terms = 1;
    for (const Sink& sink : kernel_.sinks) {
      if (!has_accumulators(sink)) continue;
      const AxisMask reduced = sink.domain & ~kernel_.access(sink.access).axes;
      first_accumulator_[&sink] = std::ssize(accumulators.all);
      for (int64_t i = 0; i < plan_.steps(accumulator_axes(sink)); ++i)
        accumulators.all.push_back(
            new_accumulator(sink.reducer, kernel_.value(sink.value).type, sink.domain, reduced));
      terms = std::max(terms, plan_.steps(reduced & plan_.unrolled));
    }
    return terms;
  }

  void close_accumulators(AccumulatorSet& accumulators) {
    for (const Sink& sink : kernel_.sinks) {
      if (!has_accumulators(sink)) continue;
      const AxisMask axes = kernel_.access(sink.access).axes;
      nest(accumulator_axes(sink), {}, [&] {
        const Val first = advance(partial_sums_[&sink], f64, address_of(sink.access));
        const Val result = accumulator_of(accumulators, sink).result();
        if (sink.reducer == plugin::Reducer::sum)
          return add_to_partial_sums(first, stride_of(sink.access, axes), lanes_of(axes), result);
        const Elements known{first, float64, stride_of(sink.access, axes), lanes_of(axes)};
        known.store(0, extreme(sink.reducer == plugin::Reducer::max, float64, known.load(0),
                               cast("fpext", result, f64)));
      });
    }
  }

  void write_sinks(AccumulatorSet& accumulators) {
    std::map<AxisMask, std::vector<const Sink*>> passes;
    for (const Sink& sink : kernel_.sinks) passes[sink.domain & ~kernel_.outer].push_back(&sink);
    for (const auto& pass : passes) {
      const std::vector<const Sink*>& sinks = pass.second;
      Roots roots;
      for (const Sink* sink : sinks) add_roots(*sink, roots);
      nest(pass.first, roots, [&] {
        for (std::size_t i = 0; i < sinks.size(); ++i) {
          const Sink& sink = *sinks[i];
          if (i % sinks_between_barriers == 0 && i > 0) ir_.barrier();
          if (has_accumulators(sink)) {
            add_term(accumulator_of(accumulators, sink), term_of(sink), sink.domain);
          } else if (sink.kind != SinkKind::store) {
            scatter(sink);
          } else if (sink.index != no_value) {
            store_indexed(sink);
          } else if (i + 1 < sinks.size() && sinks[i + 1]->access == sink.access &&
                     sinks[i + 1]->part > sink.part) {
            elements_of(sink.access, sink.domain)
                .store(value_of(sink.value), value_of(sinks[++i]->value));
          } else {
            elements_of(sink.access, sink.domain).store(sink.part, value_of(sink.value));
          }
        }
      });
    }
  }

  /// The lanes are stored in order, so that the last of equal indices wins.
  void store_indexed(const Sink& sink) {
    const Val step = ir_.integer(plan_.geometry.step(sink.access));
    if (value_of(sink.index).type.lanes == 1) {
      Elements elements = elements_of(sink.access, sink.domain, value_of(sink.index) * step);
      elements.streams = false;
      return elements.store(sink.part, value_of(sink.value));
    }
    for (int i = 0; i < lanes_of(sink.domain).active; ++i) {
      const Val further = index_in_lane(sink.index, i) * step +
                          ir_.integer(i * stride_of(sink.access, sink.domain));
      elements_of(sink.access, 0, further).store(sink.part, lane(value_of(sink.value), i));
    }
  }

  /// A sum in memory is a scatter with no index.
  void scatter(const Sink& sink) {
    const Val first = advance(partial_sums_[&sink], f64, address_of(sink.access));
    if (sink.index == no_value)
      return add_to_partial_sums(first, stride_of(sink.access, sink.domain), lanes_of(sink.domain),
                                 value_of(sink.value));
    const Val step = ir_.integer(plan_.geometry.step(sink.access));
    add_to_partial_sums(first, stride_of(sink.access, sink.domain), lanes_of(sink.domain),
                        value_of(sink.value), value_of(sink.index) * step,
                        [&](int number) { return index_in_lane(sink.index, number) * step; });
  }

  const Plan& plan_;
  const plugin::Kernel& kernel_;
  Lowerings lowerings_;
  IntegerWidths widths_;
  IrBuilder& ir_;
  Operations& operations_;
  int shared_axis_;
  Scope scope_;
  std::vector<Val> buffers_;
  std::map<const Sink*, Val> partial_sums_;
  std::map<const Sink*, int64_t> first_accumulator_;
  std::map<ValueId, Val> row_memory_;
};

}  // namespace

Source generate_llvm_ir(const Plan& plan) {
  IrBuilder ir;
  Operations operations(ir, plan.target);
  std::vector<Val> buffers, partial_sums;
  for (int i = 0; i < std::ssize(plan.kernel.buffers); ++i)
    buffers.push_back(parameter(ir, "%buffers", i, pointer));
  for (const Sink& sink : plan.kernel.sinks) {
    if (sink.kind != SinkKind::store)
      partial_sums.push_back(parameter(ir, "%partial_sums", std::ssize(partial_sums), pointer));
  }
  CodeGenerator(plan, ir, operations, std::move(buffers), partial_sums, plan.parallel_axis).write();
  return {std::move(ir).finish(entry_parameters), std::move(operations.loops)};
}

void inline_kernel(const Plan& plan, IrBuilder& ir, Operations& operations,
                   std::vector<Val> buffers, const std::vector<Val>& partial_sums) {
  CodeGenerator(plan, ir, operations, std::move(buffers), partial_sums, -1).write();
}

}  // namespace bk::cpu::native

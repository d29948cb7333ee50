// Writes a Kernel's sinks, within the loops that LoopNest writes.

#include "codegen.hpp"

#include <algorithm>
#include <map>

#include "loop_nest.hpp"

namespace bk::cpu::native {
namespace {

using plugin::no_value;
using plugin::Sink;
using plugin::SinkKind;
using Roots = LoopNest::Roots;

/// LLVM takes half a minute to reorder and merge a run of 500 stores, as a long concat has.
constexpr std::size_t sinks_between_barriers = 16;

class CodeGenerator {
 public:
  CodeGenerator(const Plan& plan, IrBuilder& ir, Operations& operations, std::vector<Val> buffers,
                const std::vector<Val>& partial_sums, int shared_axis)
      : plan_(plan),
        kernel_(plan.kernel),
        ir_(ir),
        loops_(plan, ir, operations, std::move(buffers), shared_axis) {
    for (const Sink& sink : kernel_.sinks) {
      if (sink.kind != SinkKind::store)
        partial_sums_.emplace(&sink, partial_sums[partial_sums_.size()]);
    }
  }

  void write() && {
    Roots roots;
    for (const Sink& sink : kernel_.sinks) add_roots(sink, roots);
    const AxisMask written_out = kernel_.outer & plan_.unrolled;
    loops_.nest(plan_.kept, roots, [&] {
      AccumulatorSet accumulators(ir_);
      const int64_t terms = open_accumulators(accumulators);
      loops_.nest(kernel_.outer & ~plan_.kept & ~written_out, roots, [&] {
        loops_.nest(written_out, roots, [&] { write_sinks(accumulators); });
        accumulators.count(terms);
      });
      close_accumulators(accumulators);
    });
  }

 private:
  /// What a sink consumes: its value and any index, or for a sum perhaps two factors.
  std::array<ValueId, 3> term_of(const Sink& sink) const {
    return plan_.holds(sink) && sink.reducer == plugin::Reducer::sum
               ? loops_.lowerings().term_of_sum(sink.value)
               : std::array{sink.value, sink.index, no_value};
  }

  void add_roots(const Sink& sink, Roots& roots) const {
    const auto term = term_of(sink);
    roots.insert(roots.end(), term.begin(), term.end());
    roots.push_back(sink.position);
  }

  /// The unrolled axes that a sink's result keeps. It has an accumulator for each of their trips.
  AxisMask accumulator_axes(const Sink& sink) const {
    return kernel_.access(sink.access).axes & plan_.unrolled;
  }

  Accumulator& accumulator_of(AccumulatorSet& accumulators, const Sink& sink) {
    int64_t number = 0;
    for (const int axis : plan_.loops(accumulator_axes(sink)))
      number = number * plan_.trips(axis) + loops_.trip(axis);
    return accumulators.all[first_accumulator_[&sink] + number];
  }

  /// Makes the accumulators of the sinks that reduce. Gives the most terms that one of them gains
  /// in a trip of the innermost loop.
  int64_t open_accumulators(AccumulatorSet& accumulators) {
    int64_t terms = 1;
    for (const Sink& sink : kernel_.sinks) {
      if (!plan_.holds(sink)) continue;
      const AxisMask reduced = sink.domain & ~kernel_.access(sink.access).axes;
      first_accumulator_[&sink] = std::ssize(accumulators.all);
      for (int64_t i = 0; i < plan_.steps(accumulator_axes(sink)); ++i)
        accumulators.all.push_back(loops_.new_accumulator(
            sink.reducer, kernel_.value(sink.value).type, sink.domain, reduced));
      terms = std::max(terms, plan_.steps(reduced & plan_.unrolled));
    }
    return terms;
  }

  void close_accumulators(AccumulatorSet& accumulators) {
    for (const Sink& sink : kernel_.sinks) {
      if (!plan_.holds(sink)) continue;
      loops_.nest(accumulator_axes(sink), {}, [&] {
        Accumulator& accumulator = accumulator_of(accumulators, sink);
        const AxisMask axes = kernel_.access(sink.access).axes;
        if (sink.position == no_value) return reduce_in_memory(sink, axes, accumulator.result());
        const auto [value, position] = accumulator.winner();
        partial_results(sink, axes).store(0, as_partial_sum(value));
        Elements positions = partial_results(sink, axes);
        positions.first =
            advance(positions.first, i64, ir_.integer(plan_.geometry.count(sink.access)));
        positions.dtype = int64;
        positions.store(0, position);
      });
    }
  }

  /// The block's, at the current point of `axes`.
  Elements partial_results(const Sink& sink, AxisMask axes) {
    return {advance(partial_sums_[&sink], f64, loops_.address_of(sink.access)),
            partial_sum_type(kernel_.value(sink.value).type), loops_.stride_of(sink.access, axes),
            loops_.lanes_of(axes)};
  }

  /// Combines `terms`, which vary along `axes`, with a sink's partial results.
  void reduce_in_memory(const Sink& sink, AxisMask axes, const Val& terms) {
    const Elements known = partial_results(sink, axes);
    if (sink.reducer == plugin::Reducer::sum)
      return add_to_partial_sums(known.first, known.stride, known.lanes, terms);
    const Val old = known.load(0), wide = as_partial_sum(terms);
    known.store(0, sink.reducer == plugin::Reducer::product
                       ? old * wide
                       : extreme(sink.reducer == plugin::Reducer::max, known.dtype, old, wide));
  }

  void write_sinks(AccumulatorSet& accumulators) {
    std::map<AxisMask, std::vector<const Sink*>> passes;
    for (const Sink& sink : kernel_.sinks) passes[sink.domain & ~kernel_.outer].push_back(&sink);
    for (const auto& pass : passes) {
      const std::vector<const Sink*>& sinks = pass.second;
      Roots roots;
      for (const Sink* sink : sinks) add_roots(*sink, roots);
      loops_.nest(pass.first, roots, [&] {
        if (plan_.sums_in_memory) loops_.fetch_next_rows(plan_.vector);
        for (std::size_t i = 0; i < sinks.size(); ++i) {
          const Sink& sink = *sinks[i];
          if (i % sinks_between_barriers == 0 && i > 0) ir_.barrier();
          if (sink.position != no_value) {
            accumulator_of(accumulators, sink)
                .add_at(loops_.value_of(sink.value), loops_.value_of(sink.position),
                        loops_.lanes_of(sink.domain));
          } else if (plan_.holds(sink)) {
            loops_.add_term(accumulator_of(accumulators, sink), term_of(sink), sink.domain);
          } else if (plan_.interleaved_axes(sink) != 0) {
            interleave(sink);
          } else if (sink.kind != SinkKind::store) {
            scatter(sink);
          } else if (sink.index != no_value) {
            store_indexed(sink);
          } else if (i + 1 < sinks.size() && sinks[i + 1]->access == sink.access &&
                     sinks[i + 1]->part > sink.part) {
            loops_.elements_of(sink.access, sink.domain)
                .store(loops_.value_of(sink.value), loops_.value_of(sinks[++i]->value));
          } else {
            loops_.elements_of(sink.access, sink.domain)
                .store(sink.part, loops_.value_of(sink.value));
          }
        }
      });
    }
  }

  /// Keeps a sink's vector until the last of its interleaved axes' trips, and then writes them all.
  void interleave(const Sink& sink) {
    const int64_t count = loops_.stride_of(sink.access, sink.domain);
    int64_t place = 0;
    for (const int axis : plan_.loops(plan_.interleaved_axes(sink)))
      place += loops_.trip(axis) * plan_.geometry.stride(sink.access, axis);
    std::vector<Val>& vectors = interleaving_[&sink];
    vectors.resize(count);
    vectors[place] = loops_.value_of(sink.value);
    if (place < count - 1) return;
    const Lanes each = loops_.lanes_of(sink.domain),
                all{each.count * static_cast<int>(count), each.active * static_cast<int>(count)};
    const Val run = interleaved(vectors, each.count), back = ir_.integer(-place);
    if (sink.kind == SinkKind::reduce)
      return add_to_partial_sums(
          advance(partial_sums_[&sink], f64, loops_.address_of(sink.access) + back), 1, all, run);
    const Elements spaced = loops_.elements_of(sink.access, sink.domain, back);
    Elements{spaced.first, spaced.dtype, 1, all}.store(0, run);
  }

  /// The lanes are stored in order, so that the last of equal indices wins.
  void store_indexed(const Sink& sink) {
    const Val step = ir_.integer(plan_.geometry.step(sink.access));
    if (loops_.value_of(sink.index).type.lanes == 1) {
      Elements elements =
          loops_.elements_of(sink.access, sink.domain, loops_.value_of(sink.index) * step);
      elements.streams = false;
      return elements.store(sink.part, loops_.value_of(sink.value));
    }
    for (int i = 0; i < loops_.lanes_of(sink.domain).active; ++i) {
      const Val further = loops_.index_in_lane(sink.index, i) * step +
                          ir_.integer(i * loops_.stride_of(sink.access, sink.domain));
      loops_.elements_of(sink.access, 0, further)
          .store(sink.part, lane(loops_.value_of(sink.value), i));
    }
  }

  void scatter(const Sink& sink) {
    if (sink.index == no_value)
      return reduce_in_memory(sink, sink.domain, loops_.value_of(sink.value));
    const Val first = advance(partial_sums_[&sink], f64, loops_.address_of(sink.access));
    const Val step = ir_.integer(plan_.geometry.step(sink.access));
    add_to_partial_sums(
        first, loops_.stride_of(sink.access, sink.domain), loops_.lanes_of(sink.domain),
        loops_.value_of(sink.value), loops_.value_of(sink.index) * step,
        [&](int number) { return loops_.index_in_lane(sink.index, number) * step; });
  }

  const Plan& plan_;
  const plugin::Kernel& kernel_;
  IrBuilder& ir_;
  LoopNest loops_;
  std::map<const Sink*, Val> partial_sums_;
  std::map<const Sink*, int64_t> first_accumulator_;
  std::map<const Sink*, std::vector<Val>> interleaving_;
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

// Turns a Kernel into instructions. Each value goes in the outermost loop that fixes all its axes.

#include "program.hpp"

#include <algorithm>
#include <map>

#include "bk/plugin/analysis.hpp"

namespace bk::cpu {
namespace {

using plugin::has_axis;
using plugin::no_value;
using plugin::Op;
using plugin::Sink;
using plugin::SinkKind;
using plugin::Value;
using plugin::ValueId;

/// Inner reductions and sinks that share one nest of inner loops.
struct Pass {
  std::vector<ValueId> reductions;
  std::vector<const Sink*> sinks;
};

struct ValueState {
  /// The value's operands, or for a `multiply_add` the two factors and the addend.
  std::array<ValueId, 3> operands;
  bool multiply_add = false;
  /// Whether it is a product that a multiply-add computes, and so needs no instruction.
  bool absorbed = false;
  Summation summation = Summation::accurate;
  int slot = -1;
};

class Writer {
 public:
  Writer(const plugin::Kernel& kernel, const Schedule& schedule)
      : kernel_(kernel),
        analysis_(kernel),
        schedule_(schedule),
        inner_loops_(~kernel.outer & ~schedule.whole) {
    program_.outer_loops = in_order(kernel.outer & ~schedule.whole);
    study_values();
  }

  TileProgram write() && {
    for (int level = 0; level <= std::ssize(program_.outer_loops); ++level) {
      program_.level_starts.push_back(static_cast<int>(program_.instructions.size()));
      write_level(level);
    }
    allocate_registers(program_);
    return std::move(program_);
  }

 private:
  ValueId value_count() const { return static_cast<ValueId>(kernel_.values.size()); }

  std::vector<int> in_order(AxisMask axes) const {
    std::vector<int> ordered;
    std::copy_if(schedule_.order.begin(), schedule_.order.begin() + kernel_.rank,
                 std::back_inserter(ordered), [&](int axis) { return has_axis(axes, axis); });
    return ordered;
  }

  /// How many of `loops` must be entered before a value with these axes is fixed.
  static int depth(AxisMask axes, const std::vector<int>& loops) {
    auto count = static_cast<int>(loops.size());
    while (count > 0 && !has_axis(axes, loops[count - 1])) --count;
    return count;
  }

  int lane_axis(AxisMask axes) const {
    return (axes & schedule_.vector) == 0 ? scalar_axis : std::countr_zero(axes & schedule_.vector);
  }

  void study_values() {
    int reductions = 0;
    for (const Value& value : kernel_.values) {
      ValueState state{.operands = value.operands};
      if (value.op == Op::reduce) {
        if (reductions < 64 && (schedule_.short_reductions >> reductions & 1U) != 0)
          state.summation = Summation::plain;
        ++reductions;
      }
      for (int side = 0; side < 2 && value.op == Op::add && !state.multiply_add; ++side) {
        const ValueId id = value.operands[side];
        const Value& term = kernel_.value(id);
        if (!analysis_.contractible[id] || term.axes != value.axes ||
            multiply_add_loop(value.type, 0) == nullptr)
          continue;
        state.operands = {term.operands[0], term.operands[1], value.operands[1 - side]};
        state.multiply_add = states_[id].absorbed = true;
      }
      states_.push_back(state);
    }
  }

  int stage_after(const std::array<ValueId, 3>& operands) const {
    int stage = 0;
    for (const ValueId id : operands)
      stage = std::max(stage, id == no_value ? 0 : analysis_.reduction_depths[id]);
    return stage;
  }

  void write_level(int level) {
    struct Stage {
      std::map<AxisMask, Pass> passes;
      std::vector<ValueId> values;
    };
    std::map<int, Stage> stages;
    for (ValueId id = 0; id < value_count(); ++id) {
      const Value& value = kernel_.value(id);
      if ((value.axes & inner_loops_) != 0 || depth(value.axes, program_.outer_loops) != level)
        continue;
      Stage& stage = stages[analysis_.reduction_depths[id]];
      (value.op == Op::reduce ? stage.passes[value.reduced & inner_loops_].reductions
                              : stage.values)
          .push_back(id);
    }
    if (level == std::ssize(program_.outer_loops)) {
      for (const Sink& sink : kernel_.sinks) {
        const int stage = stage_after({sink.value, sink.index, sink.position}) + 1;
        stages[stage].passes[sink.domain & inner_loops_].sinks.push_back(&sink);
      }
    }
    for (const auto& [number, stage] : stages) {
      for (const auto& [axes, pass] : stage.passes) write_pass(axes, pass);
      for (const ValueId id : stage.values) write_value(id);
    }
  }

  /// The values in inner loops that a pass needs, in order.
  std::vector<ValueId> looped_values(const Pass& pass) const {
    const auto is_looped = [&](ValueId id) { return (kernel_.value(id).axes & inner_loops_) != 0; };
    std::vector<ValueId> roots;
    for (const ValueId id : pass.reductions)
      roots.insert(roots.end(), states_[id].operands.begin(), states_[id].operands.end());
    for (const Sink* sink : pass.sinks)
      roots.insert(roots.end(), {sink->value, sink->index, sink->position});
    const std::vector<bool> needed = backward_slice(kernel_, roots, [&](ValueId id) {
      return is_looped(id) ? states_[id].operands : plugin::no_operands;
    });
    std::vector<ValueId> values;
    for (ValueId id = 0; id < value_count(); ++id) {
      if (needed[id] && is_looped(id)) values.push_back(id);
    }
    return values;
  }

  ReductionLoops loops_of(ValueId reduction) const {
    const Value& value = kernel_.value(reduction);
    return reduction_loops(value.reducer, kernel_.value(value.operands[0]).type,
                           states_[reduction].summation);
  }

  void write_pass(AxisMask axes, const Pass& pass) {
    std::vector<Instruction> starts;
    for (const ValueId id : pass.reductions) {
      const int axis = lane_axis(kernel_.value(id).axes);
      starts.push_back({.loop = loops_of(id).start,
                        .name = "start_reduction",
                        .axis = axis,
                        .out = new_slot(axis),
                        .extra = new_slot(axis)});
      add(starts.back());
    }

    const std::vector<int> loops = in_order(axes);
    const std::vector<ValueId> values = looped_values(pass);
    for (int entered = 1; entered <= std::ssize(loops); ++entered) {
      add({.kind = Instruction::Kind::begin_loop, .axis = loops[entered - 1]});
      for (const ValueId id : values) {
        if (depth(kernel_.value(id).axes, loops) == entered) write_value(id);
      }
    }
    for (std::size_t i = 0; i < starts.size(); ++i) {
      const Value& value = kernel_.value(pass.reductions[i]);
      const ReductionLoops reduction = loops_of(pass.reductions[i]);
      const int axis = lane_axis(value.axes | value.reduced);
      add({.loop = axis == starts[i].axis ? reduction.combine : reduction.fold,
           .name = "accumulate",
           .axis = axis,
           .out = starts[i].out,
           .extra = starts[i].extra,
           .in = {tile_of(value.operands[0], axis), tile_of(value.operands[1], axis), -1}});
    }
    for (const Sink* sink : pass.sinks) {
      sink->kind == SinkKind::store ? write_store(*sink) : write_accumulation(*sink);
    }
    for (auto axis = loops.rbegin(); axis != loops.rend(); ++axis)
      add({.kind = Instruction::Kind::end_loop, .axis = *axis});

    for (std::size_t i = 0; i < starts.size(); ++i) {
      const ValueId id = pass.reductions[i];
      states_[id].slot = new_slot(starts[i].axis);
      add({.loop = loops_of(id).finish,
           .name = "finish_reduction",
           .axis = starts[i].axis,
           .out = states_[id].slot,
           .in = {starts[i].out, starts[i].extra, -1}});
    }
  }

  void write_value(ValueId id) {
    const Value& value = kernel_.value(id);
    ValueState& state = states_[id];
    if (state.absorbed) return;
    if (value.op == Op::narrow && value.storage == value.type) {
      state.slot = slot_of(value.operands[0]);
      return;
    }
    const int axis = lane_axis(value.axes);
    state.slot = new_slot(axis);
    if (value.op == Op::constant || value.op == Op::argument) {
      program_.presets.push_back({state.slot, value.argument, value.bits});
      return;
    }

    Instruction instruction =
        value.access < 0 ? Instruction{} : addressing(value.access, value.part);
    instruction.name = state.multiply_add ? "multiply_add" : op_info(value.op).name;
    instruction.axis = axis;
    instruction.out = state.slot;
    if (value.op == Op::load) {
      instruction.loop = load_loop(kernel_.dtype(value.access), indexing_of(value.operands[0]));
      instruction.in[1] = slot_of(value.operands[0]);
    } else {
      unsigned scalars = 0;
      for (std::size_t i = 0; i < 3 && state.operands[i] != no_value; ++i) {
        const ValueId operand = state.operands[i];
        instruction.in[i] = value.op == Op::check_index ? tile_of(operand, axis) : slot_of(operand);
        if (lane_axis(kernel_.value(operand).axes) != axis) scalars |= 1U << i;
      }
      instruction.loop =
          state.multiply_add ? multiply_add_loop(value.type, scalars) : loop_of(value, scalars);
    }
    add(instruction);
  }

  Loop loop_of(const Value& value, unsigned scalars) const {
    if (value.op == Op::index) return index_loop();
    const DType from = kernel_.value(value.operands[0]).type;
    switch (value.op) {
      case Op::convert: return convert_loop(from, value.type);
      case Op::narrow: return narrow_loop(from, value.storage);
      case Op::select: return select_loop(value.type, scalars);
      case Op::check_index: return check_index_loop();
      default: break;
    }
    const Loop vectorised = elementary_loop(value.op, from, scalars);
    return vectorised != nullptr ? vectorised : arithmetic_loop(value.op, from, scalars);
  }

  void write_store(const Sink& sink) {
    const DType dtype = kernel_.dtype(sink.access);
    Instruction store = addressing(sink.access, sink.part);
    store.name = "store";
    store.axis = lane_axis(sink.domain);
    store.loop = store_loop(dtype, indexing_of(sink.index));
    store.in = {tile_of(sink.value, store.axis), slot_of(sink.index), -1};
    program_.serial = program_.serial || sink.index != no_value;

    const Value& value = kernel_.value(sink.value);
    if (sink.index == no_value && value.type == dtype && value.axes == sink.domain &&
        value.op != Op::load && store.axis != scalar_axis) {
      redirect(store, dtype);
    }
    add(store);
  }

  /// Makes the instruction that computes the stored value write straight into the output buffer.
  void redirect(const Instruction& store, DType dtype) {
    std::vector<Instruction>& written = program_.instructions;
    const auto producer = std::ranges::find(written, store.in[0], &Instruction::out);
    if (producer->access >= 0 && producer->buffer >= 0) return;  // It is redirected already.
    Instruction redirection = store;
    redirection.loop = redirect_loop(dtype);
    redirection.name = "place_in";
    redirection.out = store.in[0];
    redirection.in = {-1, -1, -1};
    written.insert(producer, redirection);
  }

  void write_accumulation(const Sink& sink) {
    const bool scatters = sink.kind == SinkKind::scatter_add;
    AccumulatedSink accumulated{reduction_loops(sink.reducer, kernel_.value(sink.value).type,
                                                scatters ? Summation::wide : Summation::accurate),
                                new_slot(scalar_axis), new_slot(scalar_axis),
                                addressing(sink.access, sink.part)};
    accumulated.store.loop = store_loop(kernel_.dtype(sink.access), Indexing::none);
    program_.accumulated_sinks.push_back(accumulated);

    Instruction instruction = addressing(sink.access, sink.part);
    instruction.name = scatters ? "scatter_add" : "accumulate";
    instruction.axis = lane_axis(sink.domain);
    const bool keeps_lanes = lane_axis(instruction.access_axes) == instruction.axis;
    instruction.loop = scatters      ? accumulated.loops.scatter
                       : keeps_lanes ? accumulated.loops.combine
                                     : accumulated.loops.fold;
    instruction.out = accumulated.first_slot;
    instruction.extra = accumulated.second_slot;
    instruction.in = {tile_of(sink.value, instruction.axis),
                      tile_of(scatters ? sink.index : sink.position, instruction.axis), -1};
    add(instruction);
  }

  Instruction addressing(int access, int part) const {
    const auto [buffer, axes] = kernel_.access(access);
    const int parts = buffer >= 0 && is_complex(kernel_.dtype(access)) ? 2 : 1;
    return {.access = access, .access_axes = axes, .buffer = buffer, .parts = parts, .part = part};
  }

  Indexing indexing_of(ValueId index) const {
    if (index == no_value) return Indexing::none;
    return lane_axis(kernel_.value(index).axes) == scalar_axis ? Indexing::scalar : Indexing::tile;
  }

  int slot_of(ValueId id) const { return id == no_value ? -1 : states_[id].slot; }

  /// A slot that has the value in every lane along `axis`.
  int tile_of(ValueId id, int axis) {
    if (id == no_value || lane_axis(kernel_.value(id).axes) == axis) return slot_of(id);
    const int slot = new_slot(axis);
    add({.loop = splat_loop(kernel_.value(id).type),
         .name = "splat",
         .axis = axis,
         .out = slot,
         .in = {slot_of(id), -1, -1}});
    return slot;
  }

  int new_slot(int axis) {
    program_.registers.push_back({.is_tile = axis != scalar_axis});
    return static_cast<int>(program_.registers.size()) - 1;
  }

  void add(const Instruction& instruction) { program_.instructions.push_back(instruction); }

  const plugin::Kernel& kernel_;
  plugin::KernelAnalysis analysis_;
  const Schedule& schedule_;
  AxisMask inner_loops_;
  std::vector<ValueState> states_;
  TileProgram program_;
};

}  // namespace

TileProgram make_program(const plugin::Kernel& kernel, const Schedule& schedule) {
  return Writer(kernel, schedule).write();
}

}  // namespace bk::cpu

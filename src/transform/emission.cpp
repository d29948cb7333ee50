#include "src/transform/emission.hpp"

#include <algorithm>
#include <map>

#include "src/core/lowering.hpp"
#include "src/transform/axis_coalescing.hpp"

namespace bk::detail {
namespace {

AxisMask mask_of(const AxisMap& axes) {
  AxisMask mask = 0;
  for (const std::int64_t axis : axes) mask |= axis < 0 ? 0 : axis_bit(static_cast<int>(axis));
  return mask;
}

/// Keeps a product out of a fused multiply-add. A value that is computed in several places must be
/// the same in all, or `y - max(y)` could be positive.
Number rounded(const Number& value) {
  const auto part = [](Expr x) {
    if (!x.present() || !is_floating(x.type()) ||
        x.builder().kernel().value(x.id()).op != Op::multiply)
      return x;
    return Expr(x.builder(), {.op = Op::narrow,
                              .type = x.type(),
                              .operands = {x.id(), no_value, no_value},
                              .storage = x.type()});
  };
  return {part(value.re), part(value.im)};
}

class Emitter {
 public:
  Emitter(const Graph& graph, const Group& group)
      : graph_(graph),
        group_(group),
        axes_(group.outer),
        builder_(plugin::max_axes, first_axes(group.outer.size())) {}

  FusedKernel run(const std::vector<bool>& stored) && {
    for (const Member& member : group_.members) {
      const StepNode& node = member.root->node();
      if (!stored[node.target]) continue;
      const AxisMap axes = axes_.place(member);
      const Outcome outcome = evaluate(*member.root, axes);
      const std::int64_t count =
          node.step.sink == SinkKind::store ? 0 : graph_.slots()[node.target].size;
      const int target = access(node.target, node.step.target, axes, node.step.target_step, count);
      const AxisMask rows = reduced_first(node.step, axes, target);
      emit_sink(node.step, rows == 0 ? outcome.value : reduce_rows(node.step, outcome.value, rows),
                outcome.index, target, mask_of(axes) & ~rows);
    }
    fused_.kernel = std::move(builder_).finish();
    fix_sizes(fused_.kernel, axes_.extents(), records_);
    return std::move(fused_);
  }

 private:
  struct Outcome {
    Number value;
    Expr index;
  };

  /// The inner axes of a reduction over both inner and outer ones. It takes them first, so that
  /// each outer point brings just one term to the result.
  AxisMask reduced_first(const Step& step, const AxisMap& axes, int target) const {
    const AxisMask outer = builder_.kernel().outer, kept = builder_.kernel().access(target).axes;
    const bool suits = step.sink == SinkKind::reduce && !plugin::takes_position(step.reducer) &&
                       kept != outer && (kept & ~outer) == 0;
    return suits ? mask_of(axes) & ~outer : 0;
  }

  /// Only the whole result is rounded to a narrow dtype.
  static Number reduce_rows(Step step, const Number& value, AxisMask rows) {
    if (!is_complex(step.dtype)) step.dtype = value.re.type();
    return emit_inner_reduction(step, value, {}, rows);
  }

  /// A root's formula, with its domain laid along these axes of the kernel.
  Outcome evaluate(const Root& root, const AxisMap& axes) {
    const std::pair key(&root, std::vector<std::int64_t>(axes.begin(), axes.end()));
    if (const auto found = outcomes_.find(key); found != outcomes_.end()) return found->second;

    std::vector<Number> values(root.terms.size());
    Expr index;
    for (std::size_t position = values.size(); position-- > 0;) {
      const Term& term = root.terms[position];
      const Step& step = term.node->step;
      std::vector<Number> operands;
      index = {};
      for (int i = 0; i < step.operand_count; ++i) {
        const Term::Input& input = term.inputs[i];
        operands.push_back(input.term >= 0 ? values[input.term]
                                           : read(root, axes, *term.node, i, input.layout, index));
        if (i == step.index) index = operands.back().re;
      }
      values[position] = emit_formula(step, operands);
      if (term.repeated) values[position] = rounded(values[position]);
    }
    return outcomes_[key] = {values[0], index};
  }

  Number read(const Root& root, const AxisMap& axes, const StepNode& node, int number,
              const Layout& layout, Expr index) {
    const Operand& operand = node.step.operand_list[number];
    const int slot = node.sources[number];
    if (operand.is_position()) return emit_position(builder_, access(-1, layout, axes));
    if (slot < 0) return emit_literal(builder_, data_of(operand.tensor));
    if (graph_.slots()[slot].kind == Slot::Kind::scalar_argument)
      return argument(graph_.slots()[slot]);
    const auto writer = std::ranges::find(
        group_.members, slot, [](const Member& member) { return member.root->node().target; });
    if (writer != group_.members.end()) return forward(*writer, root.step().domain, layout, axes);
    if (!is_indexed(operand)) return emit_load(builder_, access(slot, layout, axes), {});
    return emit_load(builder_, access(slot, layout, axes, operand.step), index);
  }

  /// Forwards another member's result to its reader as a value, with no load.
  Number forward(const Member& writer, const Shape& domain, const Layout& layout,
                 const AxisMap& axes) {
    const Step& step = writer.root->step();
    if (step.sink == SinkKind::reduce) {
      const AxisMap own = axes_.place(writer);
      const Outcome outcome = evaluate(*writer.root, own);
      return emit_inner_reduction(step, outcome.value, outcome.index,
                                  mask_of(own) & ~builder_.kernel().outer);
    }
    AxisMap laid = match_axes(step, domain, layout).value();
    for (std::int64_t& axis : laid) axis = axis < 0 ? -1 : axes[static_cast<int>(axis)];
    return rounded(evaluate(*writer.root, laid).value);
  }

  Number argument(const Slot& slot) {
    const auto first = std::ranges::find(fused_.scalars, slot.argument, &ScalarSource::argument) -
                       fused_.scalars.begin();
    if (first == std::ssize(fused_.scalars)) {
      for (int part = 0; part < (is_complex(slot.dtype) ? 2 : 1); ++part) {
        fused_.scalars.push_back({slot.argument, part});
        builder_.add_scalar();
      }
    }
    return emit_argument(builder_, slot.dtype, static_cast<int>(first));
  }

  int buffer(int slot) {
    const auto known = std::ranges::find(fused_.slots, slot);
    if (known != fused_.slots.end()) return static_cast<int>(known - fused_.slots.begin());
    fused_.slots.push_back(slot);
    return builder_.add_buffer(graph_.slots()[slot].dtype);
  }

  /// Reuses an equal access if there is one, so that equal loads are shared.
  int access(int slot, const Layout& layout, const AxisMap& axes, std::int64_t step = 0,
             std::int64_t count = 0) {
    AccessSizes record{layout.offset, step, count, {}};
    AxisMask varying = 0;
    for (int axis = 0; axis < axes.size(); ++axis) {
      if (axes[axis] < 0 || layout.strides[axis] == 0) continue;
      record.strides[axes[axis]] = layout.strides[axis];
      varying |= axis_bit(static_cast<int>(axes[axis]));
    }
    const int number = slot < 0 ? -1 : buffer(slot);
    for (int known = 0; known < std::ssize(records_); ++known) {
      if (builder_.kernel().access(known).buffer == number && records_[known] == record)
        return known;
    }
    records_.push_back(record);
    return builder_.add_access(number, varying);
  }

  const Graph& graph_;
  const Group& group_;
  InnerAxes axes_;
  KernelBuilder builder_;
  FusedKernel fused_;
  std::vector<AccessSizes> records_;
  std::map<std::pair<const Root*, std::vector<std::int64_t>>, Outcome> outcomes_;
};

}  // namespace

FusedKernel emit_kernel(const Graph& graph, const Group& group, const std::vector<bool>& stored) {
  return Emitter(graph, group).run(stored);
}

}  // namespace bk::detail

#include "src/core/kernel_builder.hpp"

#include <algorithm>
#include <utility>

#include "bk/plugin/analysis.hpp"
#include "bk/plugin/scalar.hpp"
#include "bk/plugin/storage.hpp"

namespace bk::detail {

KernelBuilder::KernelBuilder(int rank, AxisMask outer) {
  kernel_.rank = rank;
  kernel_.outer = outer;
}

int KernelBuilder::add_buffer(DType dtype) {
  kernel_.buffers.push_back(dtype);
  return static_cast<int>(kernel_.buffers.size()) - 1;
}

int KernelBuilder::add_access(int buffer, AxisMask axes) {
  kernel_.accesses.push_back({buffer, axes});
  return static_cast<int>(kernel_.accesses.size()) - 1;
}

void KernelBuilder::add_sink(const plugin::Sink& sink) {
  kernel_.sinks.push_back(sink);
  // The sink narrows to its buffer's dtype anyway.
  const plugin::Value& value = kernel_.value(sink.value);
  if (sink.kind == SinkKind::store && value.op == Op::narrow &&
      value.storage == kernel_.dtype(sink.access)) {
    kernel_.sinks.back().value = value.operands[0];
  }
}

// NOLINTNEXTLINE(misc-no-recursion): what it adds is simpler.
ValueId KernelBuilder::simplified(const plugin::Value& value) {
  const auto [a, b, c] = value.operands;
  const auto is_constant = [&](ValueId id) { return kernel_.value(id).op == Op::constant; };
  const auto never = [&] { return add({.op = Op::constant, .type = bool_}); };
  switch (value.op) {
    case Op::select: return !is_constant(a) ? no_value : kernel_.value(a).bits != 0 ? b : c;
    case Op::check_index: return bounds_[a].within(0, bounds_[b].low - 1) ? a : no_value;
    // So that a function of -x and its derivative share their work on |x|.
    case Op::abs:
      if (!is_floating(value.type) || kernel_.value(a).op != Op::negate) return no_value;
      return add({.op = Op::abs, .type = value.type, .operands = kernel_.value(a).operands});
    // These two are false of NaN too. Bounds are exact only for floats.
    case Op::less:
      return is_floating(kernel_.value(a).type) && bounds_[a].low >= bounds_[b].high ? never()
                                                                                     : no_value;
    case Op::equal:
      return is_floating(kernel_.value(a).type) &&
                     (bounds_[a].high < bounds_[b].low || bounds_[a].low > bounds_[b].high)
                 ? never()
                 : no_value;
    case Op::bit_and:
    case Op::bit_or:
      if (value.type != bool_ || (!is_constant(a) && !is_constant(b))) return no_value;
      return is_constant(a) ==
                     ((kernel_.value(is_constant(a) ? a : b).bits != 0) == (value.op == Op::bit_or))
                 ? a
                 : b;
    // The real part of `1j * x` is 0 or NaN, whose exponential is itself plus 1.
    case Op::exp:
      if (!bounds_[a].within(0, 0)) return no_value;
      return add({.op = Op::add,
                  .type = value.type,
                  .operands = {a,
                               add({.op = Op::constant,
                                    .type = value.type,
                                    .bits = value.type == float32 ? plugin::to_word(1.0F)
                                                                  : plugin::to_word(1.0)}),
                               no_value}});
    default: return no_value;
  }
}

// NOLINTNEXTLINE(misc-no-recursion)
ValueId KernelBuilder::add(plugin::Value value) {
  bool constant =
      value.op == Op::convert || value.op == Op::narrow || plugin::is_scalar_op(value.op);
  if (value.access >= 0) value.axes = kernel_.access(value.access).axes;
  for (const ValueId operand : value.operands) {
    if (operand == no_value) continue;
    value.axes |= kernel_.value(operand).axes;
    constant = constant && kernel_.value(operand).op == Op::constant;
  }
  value.axes &= ~value.reduced;

  if (const ValueId simpler = constant ? no_value : simplified(value); simpler != no_value)
    return simpler;
  if (constant) {
    const plugin::Value& a = kernel_.value(value.operands[0]);
    const Word b = value.operands[1] == no_value ? 0 : kernel_.value(value.operands[1]).bits;
    value = {
        .op = Op::constant, .type = value.type, .bits = plugin::evaluate(value, a.type, a.bits, b)};
  }
  const auto [entry, added] =
      known_.try_emplace(value, static_cast<ValueId>(kernel_.values.size()));
  if (added) {
    bounds_.push_back(bounds_of(kernel_, value, bounds_));
    kernel_.values.push_back(value);
  }
  return entry->second;
}

Kernel KernelBuilder::finish() && {
  const std::vector<bool> needed = backward_slice(kernel_, plugin::sink_operands(kernel_.sinks));
  std::vector<ValueId> renamed(needed.size(), no_value);
  const auto rename = [&](ValueId& id) {
    if (id != no_value) id = renamed[id];
  };
  std::vector<plugin::Value> kept;
  for (std::size_t id = 0; id < needed.size(); ++id) {
    if (!needed[id]) continue;
    renamed[id] = static_cast<ValueId>(kept.size());
    kept.push_back(kernel_.values[id]);
    std::ranges::for_each(kept.back().operands, rename);
  }
  for (plugin::Sink& sink : kernel_.sinks) {
    for (ValueId* id : {&sink.value, &sink.index, &sink.position}) rename(*id);
  }
  kernel_.values = std::move(kept);
  return std::move(kernel_);
}

std::size_t KernelBuilder::Hash::operator()(const plugin::Value& value) const {
  std::size_t hash = value.bits;
  for (const int field : {static_cast<int>(value.op), value.operands[0], value.operands[1],
                          value.operands[2], value.access, value.argument}) {
    hash = hash * 1000003U + static_cast<std::size_t>(field);
  }
  return hash;
}

}  // namespace bk::detail

#include "src/core/kernel_builder.hpp"

#include <algorithm>
#include <utility>

#include "bk/plugin/analysis.hpp"
#include "bk/plugin/scalar.hpp"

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

  if (value.op == Op::select && kernel_.value(value.operands[0]).op == Op::constant) {
    return value.operands[kernel_.value(value.operands[0]).bits != 0 ? 1 : 2];
  }
  if (value.op == Op::check_index &&
      bounds_[value.operands[0]].within(0, bounds_[value.operands[1]].low - 1))
    return value.operands[0];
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

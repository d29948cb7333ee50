#include "src/core/lowering.hpp"

#include <cstdlib>

#include "bk/plugin/dump.hpp"
#include "bk/plugin/verify.hpp"

namespace bk::detail {

using plugin::compute_type;

Number emit_load(KernelBuilder& builder, int access, Expr index) {
  const DType dtype = builder.kernel().dtype(access);
  const auto load = [&](int part) {
    return Expr(builder, {.op = Op::load,
                          .type = compute_type(dtype),
                          .operands = {index.id(), no_value, no_value},
                          .access = access,
                          .part = part});
  };
  const Expr real = load(0);
  return {real, is_complex(dtype) ? load(1) : Expr()};
}

Number emit_position(KernelBuilder& builder, int access) {
  return Expr(builder, {.op = Op::index, .type = int64, .access = access});
}

Number emit_literal(KernelBuilder& builder, const TensorData& scalar) {
  const auto part = [&](int number) {
    return Expr(
        builder,
        {.op = Op::constant, .type = compute_type(scalar.dtype), .bits = scalar.scalar[number]});
  };
  const Expr real = part(0);
  return {real, is_complex(scalar.dtype) ? part(1) : Expr()};
}

Number emit_argument(KernelBuilder& builder, DType dtype, int first) {
  const auto argument = [&](int number) {
    return Expr(builder, {.op = Op::argument, .type = compute_type(dtype), .argument = number});
  };
  const Expr real = argument(first);
  return {real, is_complex(dtype) ? argument(first + 1) : Expr()};
}

Number emit_formula(const Step& step, Numbers operands) {
  std::array<Number, Step::max_operands> converted;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const Operand& operand = step.operands()[i];
    converted[i] =
        cast(operands[i], operand.is_position() ? int64 : operand.tensor.dtype(), operand.dtype);
  }
  const Number value = step.formula->emit({converted.data(), operands.size()});
  if (step.sink != SinkKind::store) return value;
  const bool unchanged = value.re.id() == converted[0].re.id() &&
                         value.im.id() == converted[0].im.id() &&
                         step.operands()[0].dtype == step.dtype;
  return unchanged ? value : narrow(value, step.dtype);
}

Number emit_inner_reduction(const Step& step, const Number& value, Expr position, AxisMask axes) {
  const bool positional = plugin::takes_position(step.reducer);
  const auto reduce = [&](Expr part) {
    if (axes == 0) return positional ? position : part;
    return Expr(part.builder(),
                {.op = Op::reduce,
                 .type = positional ? int64 : part.type(),
                 .operands = {part.id(), positional ? position.id() : no_value, no_value},
                 .reducer = step.reducer,
                 .reduced = axes});
  };
  const Expr real = reduce(value.re);
  return narrow({real, value.is_complex() ? reduce(value.im) : Expr()}, step.dtype);
}

void emit_sink(const Step& step, const Number& value, Expr index, int access, AxisMask domain) {
  KernelBuilder& builder = value.re.builder();
  plugin::Sink sink{.kind = step.sink, .reducer = step.reducer, .access = access, .domain = domain};
  Number sent = value;
  if (step.target_indexed) sink.index = index.id();
  if (step.sink == SinkKind::reduce) {
    const AxisMask kept = builder.kernel().access(access).axes;
    if (kept == builder.kernel().outer) {
      sent = emit_inner_reduction(step, value, index, domain & ~kept);
      sink.kind = SinkKind::store;
      sink.domain = kept;
    } else if (plugin::takes_position(step.reducer)) {
      sink.position = index.id();
    }
  }
  for (const Expr& part : {sent.re, sent.im}) {
    if (!part.present()) continue;
    sink.value = part.id();
    builder.add_sink(sink);
    ++sink.part;
  }
}

void verify_if_asked(const Kernel& kernel) {
  static const bool verifies = [] {
    const char* setting = std::getenv("BK_VERIFY_KERNELS");
    return setting != nullptr && std::string_view(setting) == "1";
  }();
  if (verifies) verify(kernel);
}

std::unique_ptr<plugin::Work> prepare_kernel(Device& device, const Kernel& kernel) {
  verify_if_asked(kernel);
  if (plugin::is_dumped("kernel")) plugin::dump("kernel", to_string(kernel));
  return device.prepare_kernel(kernel);
}

}  // namespace bk::detail

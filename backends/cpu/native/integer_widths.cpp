#include "integer_widths.hpp"

#include <algorithm>

namespace bk::cpu::native {
namespace {

using plugin::Op;

int bits_in(DType dtype) { return 8 * static_cast<int>(itemsize(dtype)); }

/// The dtype that a value is known to fit.
DType range_of(const plugin::Kernel& kernel, const plugin::Value& value) {
  return value.op == Op::load     ? kernel.dtype(value.access)
         : value.op == Op::narrow ? value.storage
                                  : value.type;
}

bool fits_in(const plugin::Kernel& kernel, const plugin::Value& value, DType dtype) {
  if (value.op != Op::constant || bits_in(dtype) == 64) return range_of(kernel, value) == dtype;
  const std::int64_t count = std::int64_t{1} << bits_in(dtype);
  const std::int64_t lowest = is_signed_integer(dtype) ? -count / 2 : 0;
  const auto number = static_cast<std::int64_t>(value.bits);
  return number >= lowest && number < lowest + count;
}

}  // namespace

bool wraps(Op op) {
  return op == Op::add || op == Op::subtract || op == Op::multiply || op == Op::negate ||
         op == Op::invert || op == Op::bit_and || op == Op::bit_or || op == Op::bit_xor ||
         op == Op::select;
}

IntegerWidths::IntegerWidths(const plugin::Kernel& kernel)
    : bounds(bounds_of(kernel)), bits(kernel.values.size(), 8), is_unsigned(kernel.values.size()) {
  // From the sinks back, `bits` first holds the most that any reader of a value needs.
  const auto need = [&](plugin::ValueId id, int count) {
    if (id != plugin::no_value) bits[id] = std::max(bits[id], count);
  };
  for (const plugin::Sink& sink : kernel.sinks) {
    need(sink.value,
         sink.kind == plugin::SinkKind::store ? bits_in(kernel.dtype(sink.access)) : 64);
    need(sink.index, 64);
    need(sink.position, 64);
  }
  for (auto id = static_cast<plugin::ValueId>(bits.size()); id-- > 0;) {
    const plugin::Value& value = kernel.value(id);
    const auto [a, b, c] = value.operands;
    int& own = bits[id];
    if (is_comparison(value.op) && is_integer(kernel.value(a).type) &&
        kernel.value(a).type != uint64) {
      const DType dtype =
          range_of(kernel, kernel.value(kernel.value(a).op == Op::constant ? b : a));
      const bool narrow =
          fits_in(kernel, kernel.value(a), dtype) && fits_in(kernel, kernel.value(b), dtype);
      own = narrow && bits_in(dtype) < 64 ? bits_in(dtype) : is_small(a) && is_small(b) ? 32 : 64;
      is_unsigned[id] = narrow && is_unsigned_integer(dtype);
    } else if (is_floating(value.type)) {
      own = 64;
    } else if (value.op == Op::load || value.op == Op::narrow) {
      own = bits_in(range_of(kernel, value));
    } else if (!wraps(value.op) && !(value.op == Op::convert && kernel.value(a).type == bool_)) {
      own = 64;
    } else if (is_small(id)) {
      own = std::min(own, 32);
    }
    for (const plugin::ValueId operand : value.operands) {
      if (operand != plugin::no_value && kernel.value(operand).type != bool_)
        need(operand, value.op == Op::load ? 64 : own);
    }
  }
}

}  // namespace bk::cpu::native

#include "bk/plugin/bounds.hpp"

#include <algorithm>

#include "bk/plugin/storage.hpp"

namespace bk::plugin {
namespace {

/// Doubles hold the integers up to here exactly, and no arithmetic on them has wrapped.
constexpr double max_exact = 0x1p52;

Bounds hull(std::initializer_list<double> points) { return {std::min(points), std::max(points)}; }

Bounds of_dtype(DType dtype) {
  if (dtype == bool_) return {0, 1};
  if (!is_integer(dtype) || itemsize(dtype) == 8) return {};
  const double count = std::ldexp(1.0, 8 * static_cast<int>(itemsize(dtype)));
  return is_signed_integer(dtype) ? Bounds{-count / 2, count / 2 - 1} : Bounds{0, count - 1};
}

Bounds of_constant(const Value& value) {
  const double number = value.type == float32 ? from_word<float>(value.bits)
                        : value.type == float64
                            ? from_word<double>(value.bits)
                            : static_cast<double>(from_word<std::int64_t>(value.bits));
  return std::isnan(number) ? Bounds{} : Bounds{number, number};
}

/// For the operations that give one of their operands, or its neighbour, in any type.
Bounds of_choice(const Value& value, Bounds a, Bounds b, Bounds c) {
  switch (value.op) {
    case Op::constant: return of_constant(value);
    case Op::minimum: return {std::min(a.low, b.low), std::min(a.high, b.high)};
    case Op::maximum: return {std::max(a.low, b.low), std::max(a.high, b.high)};
    case Op::select: return hull({b.low, b.high, c.low, c.high});
    case Op::floor:
    case Op::ceil:
    case Op::trunc:
    case Op::round: return {std::floor(a.low), std::ceil(a.high)};
    default: return {};
  }
}

/// Wide enough for the rounding of a float32.
Bounds rounded_out(Bounds x) {
  constexpr double slack = 0x1p-20, tiniest = 0x1p-126, largest = 0x1p127;
  if (!x.within(-largest, largest)) return {};
  return {x.low - slack * std::abs(x.low) - tiniest, x.high + slack * std::abs(x.high) + tiniest};
}

Bounds of_floating(const Kernel& kernel, const Value& value, Bounds a, Bounds b, Bounds c) {
  const auto is_finite = [](Bounds x) { return std::isfinite(x.high - x.low); };
  // Each of these gives NaN where an infinity would take it out of its bounds.
  switch (value.op) {
    case Op::multiply:
      if (a.within(0, 0) || b.within(0, 0)) return {0, 0};
      if (!is_finite(a) || !is_finite(b)) return {};
      return rounded_out(hull({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high}));
    case Op::subtract: {
      // The fraction of a number.
      const Value& whole = kernel.value(value.operands[1]);
      const bool of_itself = (whole.op == Op::floor || whole.op == Op::round) &&
                             whole.operands[0] == value.operands[0];
      return of_itself ? Bounds{-1, 1} : Bounds{};
    }
    case Op::convert: return rounded_out(a);
    case Op::narrow: return value.storage == value.type ? a : Bounds{};
    case Op::abs: return {0, std::max(-a.low, a.high)};
    default: return of_choice(value, a, b, c);
  }
}

Bounds of_integer(const Kernel& kernel, const Value& value, Bounds a, Bounds b, Bounds c) {
  const auto is_known = [](Bounds x) { return x.within(-max_exact, max_exact); };
  switch (value.op) {
    case Op::load: return of_dtype(kernel.dtype(value.access));
    case Op::narrow: {
      const Bounds room = of_dtype(value.storage);
      return a.within(room.low, room.high) ? a : room;
    }
    // NaN gives 0.
    case Op::convert: return hull({std::trunc(a.low), std::trunc(a.high), 0});
    case Op::check_index: return {0, std::max(b.high - 1, 0.0)};
    case Op::add: return {a.low + b.low, a.high + b.high};
    case Op::subtract: return {a.low - b.high, a.high - b.low};
    case Op::multiply:
      return is_known(a) && is_known(b)
                 ? hull({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high})
                 : Bounds{};
    case Op::bit_and: return b.low >= 0 ? Bounds{0, b.high} : Bounds{};
    case Op::fmod: return b.low > 0 ? Bounds{a.low >= 0 ? 0 : 1 - b.high, b.high - 1} : Bounds{};
    default: return of_choice(value, a, b, c);
  }
}

}  // namespace

Bounds bounds_of(const Kernel& kernel, const Value& value, std::span<const Bounds> earlier) {
  const auto operand = [&](std::size_t i) {
    return value.operands[i] == no_value ? Bounds{} : earlier[value.operands[i]];
  };
  if (value.type == bool_) return {0, 1};
  if (value.type == uint64) return {};
  if (is_floating(value.type))
    return of_floating(kernel, value, operand(0), operand(1), operand(2));
  // An integer with one end open could wrap around to the other.
  const Bounds found = of_integer(kernel, value, operand(0), operand(1), operand(2));
  const bool chooses = value.op == Op::minimum || value.op == Op::maximum;
  return chooses || found.within(-max_exact, max_exact) ? found : Bounds{};
}

std::vector<Bounds> bounds_of(const Kernel& kernel) {
  std::vector<Bounds> all;
  for (const Value& value : kernel.values) all.push_back(bounds_of(kernel, value, all));
  return all;
}

}  // namespace bk::plugin

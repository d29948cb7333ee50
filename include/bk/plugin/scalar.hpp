#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "bk/export.hpp"
#include "bk/plugin/kernel.hpp"

/// The meaning of each scalar operation, as host code.
namespace bk::plugin {

/// The first 64 bits of Philox4x32-10, whose counter is (counter, 0).
inline std::uint64_t philox(std::uint64_t key, std::uint64_t counter) {
  // Each variable holds 32 bits. Keeping them in 64 lets loops over this use one vector width.
  constexpr std::uint64_t low = 0xffffffffU;
  std::uint64_t c0 = counter & low, c1 = counter >> 32, c2 = 0, c3 = 0;
  std::uint64_t k0 = key & low, k1 = key >> 32;
#pragma GCC unroll 10
  for (int round = 0; round < 10; ++round) {
    const std::uint64_t p0 = 0xD2511F53U * c0;
    const std::uint64_t p1 = 0xCD9E8D57U * c2;
    c0 = (p1 >> 32) ^ c1 ^ k0;
    c1 = p1 & low;
    c2 = (p0 >> 32) ^ c3 ^ k1;
    c3 = p0 & low;
    k0 = (k0 + 0x9E3779B9U) & low;
    k1 = (k1 + 0xBB67AE85U) & low;
  }
  return c0 | (c1 << 32);
}

/// Whether `op` takes operands of the C++ type T.
template <Op op, class T>
inline constexpr bool is_defined = (op_info(op).types & (std::is_same_v<T, bool> ? on_bool
                                                         : std::is_integral_v<T> ? on_integers
                                                                                 : on_floats)) != 0;

namespace detail {

template <Op op, class T>
T apply_floating(T a, T b) {
  if constexpr (op == Op::negate) return -a;
  if constexpr (op == Op::abs) return std::abs(a);
  if constexpr (op == Op::floor) return std::floor(a);
  if constexpr (op == Op::ceil) return std::ceil(a);
  if constexpr (op == Op::trunc) return std::trunc(a);
  if constexpr (op == Op::round) return std::nearbyint(a);
  if constexpr (op == Op::sqrt) return std::sqrt(a);
  if constexpr (op == Op::exp) return std::exp(a);
  if constexpr (op == Op::expm1) return std::expm1(a);
  if constexpr (op == Op::log) return std::log(a);
  if constexpr (op == Op::log1p) return std::log1p(a);
  if constexpr (op == Op::log2) return std::log2(a);
  if constexpr (op == Op::log10) return std::log10(a);
  if constexpr (op == Op::sin) return std::sin(a);
  if constexpr (op == Op::cos) return std::cos(a);
  if constexpr (op == Op::tan) return std::tan(a);
  if constexpr (op == Op::asin) return std::asin(a);
  if constexpr (op == Op::acos) return std::acos(a);
  if constexpr (op == Op::atan) return std::atan(a);
  if constexpr (op == Op::sinh) return std::sinh(a);
  if constexpr (op == Op::cosh) return std::cosh(a);
  if constexpr (op == Op::tanh) return std::tanh(a);
  if constexpr (op == Op::asinh) return std::asinh(a);
  if constexpr (op == Op::acosh) return std::acosh(a);
  if constexpr (op == Op::atanh) return std::atanh(a);
  if constexpr (op == Op::erf) return std::erf(a);
  if constexpr (op == Op::erfc) return std::erfc(a);
  if constexpr (op == Op::lgamma) {
    int sign = 0;  // std::lgamma writes the sign to a global, which threads would race for.
    return static_cast<T>(::lgamma_r(a, &sign));
  }
  if constexpr (op == Op::add) return a + b;
  if constexpr (op == Op::subtract) return a - b;
  if constexpr (op == Op::multiply) return a * b;
  if constexpr (op == Op::divide) return a / b;
  if constexpr (op == Op::fmod) return std::fmod(a, b);
  if constexpr (op == Op::pow) return std::pow(a, b);
  if constexpr (op == Op::atan2) return std::atan2(a, b);
  if constexpr (op == Op::hypot) return std::hypot(a, b);
  if constexpr (op == Op::copysign) return std::copysign(a, b);
}

/// A negative exponent gives the true power truncated towards zero.
template <class T>
T integer_power(T base, T exponent) {
  if constexpr (std::is_signed_v<T>) {
    if (exponent < 0 && base != 1 && base != -1) return 0;
  }
  std::uint64_t result = 1;
  auto square = static_cast<std::uint64_t>(base);
  for (auto bits = static_cast<std::uint64_t>(exponent); bits != 0; bits >>= 1, square *= square) {
    if ((bits & 1U) != 0) result *= square;
  }
  return static_cast<T>(result);
}

/// Overflow wraps. Division truncates, and by zero it gives zero. A shift by a negative count, or
/// by 64 or more, shifts everything out.
template <Op op, class T>
T apply_integer(T a, T b) {
  const auto x = static_cast<std::uint64_t>(a);
  const auto y = static_cast<std::uint64_t>(b);
  constexpr bool is_signed = std::is_signed_v<T>;
  [[maybe_unused]] const bool negative = is_signed && (x >> 63) != 0;
  [[maybe_unused]] const bool by_minus_one = is_signed && y == ~std::uint64_t{0};
  if constexpr (op == Op::negate) return static_cast<T>(0 - x);
  if constexpr (op == Op::abs) return static_cast<T>(negative ? 0 - x : x);
  if constexpr (op == Op::add) return static_cast<T>(x + y);
  if constexpr (op == Op::subtract) return static_cast<T>(x - y);
  if constexpr (op == Op::multiply) return static_cast<T>(x * y);
  if constexpr (op == Op::divide) return b == 0 || by_minus_one ? static_cast<T>(x * y) : a / b;
  if constexpr (op == Op::fmod) return b == 0 || by_minus_one ? 0 : a % b;
  if constexpr (op == Op::pow) return integer_power(a, b);
  if constexpr (op == Op::shift_left) return static_cast<T>(y < 64 ? x << y : 0);
  if constexpr (op == Op::shift_right) return y < 64 ? a >> y : static_cast<T>(negative ? -1 : 0);
  if constexpr (op == Op::random_bits) return static_cast<T>(philox(x, y));
}

}  // namespace detail

/// One of BK_SCALAR_OPS. An operation of one operand ignores `b`.
template <Op op, class T>
auto apply(T a, T b = {}) {
  // clang-format off
  if constexpr (op == Op::equal) return a == b;
  else if constexpr (op == Op::not_equal) return a != b;
  else if constexpr (op == Op::less) return a < b;
  else if constexpr (op == Op::less_equal) return a <= b;
  else if constexpr (op == Op::minimum) return a < b || a != a ? a : b;
  else if constexpr (op == Op::maximum) return a > b || a != a ? a : b;
  else if constexpr (op == Op::bit_and) return static_cast<T>(a & b);
  else if constexpr (op == Op::bit_or) return static_cast<T>(a | b);
  else if constexpr (op == Op::bit_xor) return static_cast<T>(a ^ b);
  else if constexpr (op == Op::invert && std::is_same_v<T, bool>) return !a;
  else if constexpr (op == Op::invert) return static_cast<T>(~a);
  else if constexpr (std::is_floating_point_v<T>) return detail::apply_floating<op>(a, b);
  else return detail::apply_integer<op>(a, b);
  // clang-format on
}

/// Calls `visit` with `op`, one of BK_SCALAR_OPS, as a std::integral_constant.
template <class Visitor>
auto visit_op(Op op, Visitor&& visit) {
  switch (op) {
#define BK_VISIT(name, operands, types, cost) \
  case Op::name: return visit(std::integral_constant<Op, Op::name>{});
    BK_SCALAR_OPS(BK_VISIT)
#undef BK_VISIT
    default: return decltype(visit(std::integral_constant<Op, Op::add>{})){};
  }
}

/// The result of a `convert`, a `narrow` or one of BK_SCALAR_OPS whose operands have the type
/// `from`.
BK_API Word evaluate(const Value& value, DType from, Word a, Word b = 0);

/// Throws the IndexError that a failed `check_index` calls for.
[[noreturn]] BK_API void throw_index_error(std::int64_t index, std::int64_t size);

}  // namespace bk::plugin

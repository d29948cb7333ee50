// Comparisons, tests, logic and bit operations.

#include <limits>

#include "ops/elementwise.hpp"

namespace bk {

using namespace detail;

namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

Expr compare(Op op, Expr a, Expr b) {
  if (a.type() == b.type()) return apply(op, a, b);
  // One is int64 and the other uint64. A negative value decides the matter alone.
  const bool first_is_signed = a.type() == int64;
  const Expr negative = (first_is_signed ? a : b) < 0;
  const Expr as_unsigned = apply(op, a.to(uint64), b.to(uint64));
  return first_is_signed && op != Op::equal ? as_unsigned | negative : as_unsigned & ~negative;
}

Expr same(Numbers x) {
  const Expr real = compare(Op::equal, x[0].re, x[1].re);
  return x[0].is_complex() ? real & equals(x[0].im, x[1].im) : real;
}

template <Op op, int left>
Number ordered(Numbers x) {
  return compare(op, x[left].re, x[1 - left].re);
}

Expr is_nan(Expr x) { return differs(x, x); }
Expr is_infinite(Expr x) { return equals(apply(Op::abs, x), infinity); }
Expr is_not_finite(Expr x) { return ~(apply(Op::abs, x) < infinity); }

/// Whether either part passes `test`, which no integer does.
template <Expr (*test)(Expr)>
Number either_part(Numbers x) {
  if (!is_floating(x[0].re.type())) return x[0].re.constant(0).to(bool_);
  return x[0].is_complex() ? test(x[0].re) | test(x[0].im) : test(x[0].re);
}

}  // namespace

Tensor equal(const Tensor& a, const Tensor& b) {
  static constexpr Elementwise op{
      {"equal", [](Numbers x) -> Number { return same(x); }}, Accepts::compared, Returns::truth};
  return map(op, a, b);
}

Tensor not_equal(const Tensor& a, const Tensor& b) {
  static constexpr Elementwise op{{"not_equal", [](Numbers x) -> Number { return ~same(x); }},
                                  Accepts::compared,
                                  Returns::truth};
  return map(op, a, b);
}

Tensor less(const Tensor& a, const Tensor& b) {
  static constexpr Elementwise op{
      {"less", ordered<Op::less, 0>}, Accepts::real_compared, Returns::truth};
  return map(op, a, b);
}

Tensor less_equal(const Tensor& a, const Tensor& b) {
  static constexpr Elementwise op{
      {"less_equal", ordered<Op::less_equal, 0>}, Accepts::real_compared, Returns::truth};
  return map(op, a, b);
}

Tensor greater(const Tensor& a, const Tensor& b) {
  static constexpr Elementwise op{
      {"greater", ordered<Op::less, 1>}, Accepts::real_compared, Returns::truth};
  return map(op, a, b);
}

Tensor greater_equal(const Tensor& a, const Tensor& b) {
  static constexpr Elementwise op{
      {"greater_equal", ordered<Op::less_equal, 1>}, Accepts::real_compared, Returns::truth};
  return map(op, a, b);
}

Tensor isnan(const Tensor& x) {
  static constexpr Elementwise op{
      {"isnan", either_part<is_nan>}, Accepts::anything, Returns::truth};
  return map(op, x);
}

Tensor isinf(const Tensor& x) {
  static constexpr Elementwise op{
      {"isinf", either_part<is_infinite>}, Accepts::anything, Returns::truth};
  return map(op, x);
}

Tensor isfinite(const Tensor& x) {
  static constexpr Elementwise op{
      {"isfinite", [](Numbers v) -> Number { return ~either_part<is_not_finite>(v).re; }},
      Accepts::anything,
      Returns::truth};
  return map(op, x);
}

Tensor signbit(const Tensor& x) {
  static constexpr Elementwise op{
      {"signbit", [](Numbers v) -> Number { return apply(Op::copysign, 1, v[0].re) < 0; }},
      Accepts::real_inexact,
      Returns::truth};
  return map(op, x);
}

Tensor logical_not(const Tensor& x) {
  static constexpr Elementwise op{{"logical_not", primitive<Op::invert>}, Accepts::truths};
  return map(op, x);
}

Tensor logical_and(const Tensor& a, const Tensor& b) {
  static constexpr Elementwise op{{"logical_and", primitive<Op::bit_and>}, Accepts::truths};
  return map(op, a, b);
}

Tensor logical_or(const Tensor& a, const Tensor& b) {
  static constexpr Elementwise op{{"logical_or", primitive<Op::bit_or>}, Accepts::truths};
  return map(op, a, b);
}

Tensor logical_xor(const Tensor& a, const Tensor& b) {
  static constexpr Elementwise op{{"logical_xor", primitive<Op::bit_xor>}, Accepts::truths};
  return map(op, a, b);
}

Tensor bitwise_invert(const Tensor& x) {
  static constexpr Elementwise op{{"bitwise_invert", primitive<Op::invert>}, Accepts::bits};
  return map(op, x);
}

Tensor bitwise_and(const Tensor& a, const Tensor& b) {
  static constexpr Elementwise op{{"bitwise_and", primitive<Op::bit_and>}, Accepts::bits};
  return map(op, a, b);
}

Tensor bitwise_or(const Tensor& a, const Tensor& b) {
  static constexpr Elementwise op{{"bitwise_or", primitive<Op::bit_or>}, Accepts::bits};
  return map(op, a, b);
}

Tensor bitwise_xor(const Tensor& a, const Tensor& b) {
  static constexpr Elementwise op{{"bitwise_xor", primitive<Op::bit_xor>}, Accepts::bits};
  return map(op, a, b);
}

Tensor bitwise_left_shift(const Tensor& a, const Tensor& b) {
  static constexpr Elementwise op{{"bitwise_left_shift", primitive<Op::shift_left>},
                                  Accepts::integers};
  return map(op, a, b);
}

Tensor bitwise_right_shift(const Tensor& a, const Tensor& b) {
  static constexpr Elementwise op{{"bitwise_right_shift", primitive<Op::shift_right>},
                                  Accepts::integers};
  return map(op, a, b);
}

}  // namespace bk

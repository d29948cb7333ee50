#include "ops/elementwise_derivatives.hpp"

#include <cmath>
#include <numbers>

#include "ops/complex_math.hpp"
#include "ops/elementwise.hpp"

namespace bk::detail {
namespace {

template <Number (*formula)(const Number&), class Derivative>
Tensor derivative_op(const Tensor& x, Derivative /*derivative*/) {
  static constexpr Elementwise entry{{"derivative", [](Numbers v) { return formula(v[0]); }},
                                     Accepts::inexact,
                                     Returns::same,
                                     {Derivative()}};
  return map(entry, x);
}

/// `x` with 0 in place of an infinity, to multiply by a factor that vanishes faster than `x` grows.
Tensor zero_if_infinite(const Tensor& x) { return where(isinf(x), 0, x); }

Number one_over(const Number& z) {
  return math::divide({z.re.constant(1), z.is_complex() ? z.re.constant(0) : Expr()}, z);
}

// Complex arithmetic would lose the sign of a zero imaginary part, and so the side of a cut.
Number offset_by(const Number& z, double amount) { return {z.re + amount, z.im}; }
Number one_minus(const Number& z) { return offset_by(math::negate(z), 1); }

Number square_root(const Number& z) {
  return z.is_complex() ? math::sqrt(z) : Number(apply(Op::sqrt, z.re));
}

/// 1 / cosh^2 z. For real x that is 4 e / (1 + e)^2 with e = exp(-2 |x|), since native code has
/// exp inline, and cosh only as a call.
Number sech_squared(const Number& z) {
  if (!z.is_complex()) {
    const Expr e = apply(Op::exp, -2 * apply(Op::abs, z.re));
    return 4 * e / ((1 + e) * (1 + e));
  }
  // Here the result has underflowed, and cosh has not yet overflowed.
  const double limit = z.re.type() == float32 ? 60 : 400;
  const Expr x = apply(Op::minimum, apply(Op::maximum, z.re, -limit), limit);
  const Number sech = one_over(math::cosh({x, z.im}));
  return math::multiply(sech, sech);
}

/// 1 / cos^2 z.
Number secant_squared(const Number& z) {
  if (z.is_complex()) return sech_squared(math::times_i(z));
  const Expr cosine = apply(Op::cos, z.re);
  return 1 / (cosine * cosine);
}

/// 1 / sqrt(1 - z^2).
Number asin_rate(const Number& z) {
  if (!z.is_complex()) return 1 / apply(Op::sqrt, (1 - z.re) * (1 + z.re));
  return one_over(math::multiply(math::sqrt(one_minus(z)), math::sqrt(offset_by(z, 1))));
}

/// 1 / sqrt(1 + z^2).
Number asinh_rate(const Number& z) {
  return z.is_complex() ? asin_rate(math::times_i(z)) : Number(1 / apply(Op::hypot, z.re, 1));
}

/// 1 / (sqrt(z - 1) sqrt(z + 1)).
Number acosh_rate(const Number& z) {
  return one_over(math::multiply(square_root(offset_by(z, -1)), square_root(offset_by(z, 1))));
}

/// 1 / (1 - z^2).
Number atanh_rate(const Number& z) {
  if (!z.is_complex()) return 1 / ((1 - z.re) * (1 + z.re));
  return math::divide(one_over(one_minus(z)), offset_by(z, 1));
}

/// 1 / (1 + z^2).
Number atan_rate(const Number& z) {
  if (z.is_complex()) return atanh_rate(math::times_i(z));
  // Scaled, the square overflows only where the result has underflowed.
  const Expr x = z.re * 0x1p-32;
  return 0x1p-64 / (0x1p-64 + x * x);
}

/// 2 exp(-x^2) / sqrt(pi).
Number erf_rate(const Number& x) {
  return 2 * std::numbers::inv_sqrtpi * apply(Op::exp, -x.re * x.re);
}

/// s (1 - s), where s is logaddexp_derivative(a, b). No finite step breaks a tie of infinities.
Tensor logaddexp_curvature(const Tensor& a, const Tensor& b, const Tensor& s) {
  return where(logical_and(isinf(a), a == b), 0, s * logaddexp_derivative(b, a));
}

}  // namespace

// Each derivative below is written in x and its value s. Its products run from the left, so that a
// large x meets a small s before any power of s underflows.

// s' = 2 s tan x.
Tensor tan_derivative(const Tensor& x) {
  return derivative_op<secant_squared>(
      x, [](Gradient g, First a, Result s) { return g * conj(2 * tan(a) * s); });
}

// s' = -2 s tanh x.
Tensor tanh_derivative(const Tensor& x) {
  return derivative_op<sech_squared>(
      x, [](Gradient g, First a, Result s) { return g * conj(-2 * tanh(a) * s); });
}

// s' = x s^3.
Tensor asin_derivative(const Tensor& x) {
  return derivative_op<asin_rate>(
      x, [](Gradient g, First a, Result s) { return g * conj(a * s * s * s); });
}

// s' = -2 x s^2.
Tensor atan_derivative(const Tensor& x) {
  return derivative_op<atan_rate>(
      x, [](Gradient g, First a, Result s) { return g * conj(zero_if_infinite(a) * s * -2 * s); });
}

// s' = -x s^3.
Tensor asinh_derivative(const Tensor& x) {
  return derivative_op<asinh_rate>(
      x, [](Gradient g, First a, Result s) { return -g * conj(zero_if_infinite(a) * s * s * s); });
}

// s' = -x s^3.
Tensor acosh_derivative(const Tensor& x) {
  return derivative_op<acosh_rate>(
      x, [](Gradient g, First a, Result s) { return -g * conj(zero_if_infinite(a) * s * s * s); });
}

// s' = 2 x s^2.
Tensor atanh_derivative(const Tensor& x) {
  return derivative_op<atanh_rate>(
      x, [](Gradient g, First a, Result s) { return g * conj(a * s * 2 * s); });
}

// s' = -2 x s.
Tensor erf_derivative(const Tensor& x) {
  return derivative_op<erf_rate>(
      x, [](Gradient g, First a, Result s) { return g * (zero_if_infinite(a) * s * -2); });
}

// s = x / (x^2 + y^2), and with t = y / (x^2 + y^2), ds/dy = -2 s t and ds/dx = t^2 - s^2.
Tensor atan2_derivative(const Tensor& y, const Tensor& x) {
  static constexpr Elementwise op{{"derivative",
                                   [](Numbers v) -> Number {
                                     const Expr length = apply(Op::hypot, v[0].re, v[1].re);
                                     return select(equals(length, 0) | equals(length, HUGE_VAL), 0,
                                                   v[1].re / length / length);
                                   }},
                                  Accepts::real_inexact,
                                  Returns::same,
                                  {[](Gradient g, First a, Second b, Result s) {
                                     return g * (atan2_derivative(b, a) * s * -2);
                                   },
                                   [](Gradient g, First a, Second b, Result s) {
                                     const Tensor t = atan2_derivative(b, a);
                                     return g * ((t - s) * (t + s));
                                   }}};
  return map(op, y, x);
}

// s = a / h with h = hypot(a, b), and with t = b / h, ds/da = t^2 / h and ds/db = -s t / h.
Tensor hypot_derivative(const Tensor& a, const Tensor& b) {
  static constexpr Elementwise op{
      {"derivative",
       [](Numbers v) -> Number {
         return math::sign({v[0].re, v[1].re}).re;
       }},
      Accepts::real_inexact,
      Returns::same,
      {[](Gradient g, First p, Second q) {
         return g * (hypot_derivative(q, p) * atan2_derivative(p, q));
       },
       [](Gradient g, First p, Second q, Result s) { return -g * (s * atan2_derivative(p, q)); }}};
  return map(op, a, b);
}

// s = 1 / (1 + exp(b - a)), and ds/da = -ds/db = s (1 - s).
Tensor logaddexp_derivative(const Tensor& a, const Tensor& b) {
  static constexpr Elementwise op{
      {"derivative",
       [](Numbers x) -> Number {
         // This is the exponential in logaddexp itself, so a fused kernel takes it once.
         const Expr e = apply(Op::exp, -apply(Op::abs, difference_or_zero(x[0].re, x[1].re)));
         return select(x[0].re < x[1].re, e, 1) / (1 + e);
       }},
      Accepts::real_inexact,
      Returns::same,
      {[](Gradient g, First p, Second q, Result s) { return g * logaddexp_curvature(p, q, s); },
       [](Gradient g, First p, Second q, Result s) { return -g * logaddexp_curvature(p, q, s); }}};
  return map(op, a, b);
}

}  // namespace bk::detail

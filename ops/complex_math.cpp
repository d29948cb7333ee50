// The inverse functions and tanh use the formulas of W. Kahan, "Branch Cuts for Complex Elementary
// Functions" (1987), which respect the sign of zero on the cuts.

#include "ops/complex_math.hpp"

#include <limits>
#include <numbers>

namespace bk::detail::math {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

Number times_i(const Number& z) { return {-z.im, z.re}; }
Number over_i(const Number& z) { return {z.im, -z.re}; }
Number scale(const Number& z, double factor) { return {z.re * factor, z.im * factor}; }

/// A real operand that was promoted. Leaving out its zero saves work, and keeps infinities from
/// turning into NaN.
bool is_promoted(const Number& z) { return z.im.is_constant(0); }

/// `a` times `b`, or `b` itself where that is zero, even if `a` has overflowed.
Expr times_keeping_zero(Expr a, Expr b) {
  return select(equals(b, 0), b * apply(Op::copysign, 1, a), a * b);
}

}  // namespace

Number negate(const Number& z) { return {-z.re, z.is_complex() ? -z.im : Expr()}; }

Number add(const Number& a, const Number& b) {
  if (a.re.type() == bool_) return a.re | b.re;
  return {a.re + b.re, a.is_complex() ? a.im + b.im : Expr()};
}

Number subtract(const Number& a, const Number& b) {
  return {a.re - b.re, a.is_complex() ? a.im - b.im : Expr()};
}

Number multiply(const Number& a, const Number& b) {
  if (!a.is_complex()) return a.re.type() == bool_ ? a.re & b.re : a.re * b.re;
  if (is_promoted(a)) return {a.re * b.re, is_promoted(b) ? b.im : a.re * b.im};
  if (is_promoted(b)) return {a.re * b.re, a.im * b.re};
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

// Smith's method: dividing through by the larger part avoids the squares, which overflow.
Number divide(const Number& a, const Number& b) {
  if (!a.is_complex()) return a.re / b.re;
  if (is_promoted(b)) return {a.re / b.re, a.im / b.re};
  const Expr wide = apply(Op::abs, b.re) >= apply(Op::abs, b.im);
  const Expr larger = select(wide, b.re, b.im);
  const Expr smaller = select(wide, b.im, b.re);
  const Expr ratio = select(equals(larger, 0), 0, smaller / larger);
  const Expr denominator = larger + smaller * ratio;
  const Expr u = select(wide, a.re, a.im);
  const Expr v = select(wide, a.im, a.re);
  return {(u + v * ratio) / denominator, select(wide, v - u * ratio, u * ratio - v) / denominator};
}

Expr abs(const Number& z) {
  if (z.is_complex()) return apply(Op::hypot, z.re, z.im);
  return z.re.type() == bool_ ? z.re : apply(Op::abs, z.re);
}

Number sqrt(const Number& z) {
  const Expr height = apply(Op::abs, z.im);
  // Large values are scaled down so that the sum cannot overflow, and small ones up, out of the
  // subnormals.
  const Expr large = (apply(Op::abs, z.re) > 1) | (height > 1);
  const Expr factor = select(large, height.constant(0.25), 0x1p60);
  const Expr x = apply(Op::abs, z.re) * factor;
  const Expr larger = apply(Op::sqrt, (x + apply(Op::hypot, x, height * factor)) * 0.5) *
                      select(large, height.constant(2), 0x1p-30);
  const Expr smaller =
      select(equals(height, 0) | equals(height, infinity), height, height / (larger * 2));
  const Expr left = z.re < 0;
  return {select(left, smaller, larger), apply(Op::copysign, select(left, larger, smaller), z.im)};
}

Number exp(const Number& z) {
  const Expr radius = apply(Op::exp, z.re);
  return {radius * apply(Op::cos, z.im), times_keeping_zero(radius, apply(Op::sin, z.im))};
}

Number expm1(const Number& z) {
  const Expr half_sine = apply(Op::sin, z.im * 0.5);
  return {apply(Op::expm1, z.re) * apply(Op::cos, z.im) - 2 * half_sine * half_sine, exp(z).im};
}

Number log(const Number& z) {
  // Near 1, the rounding of the radius would be most of its logarithm.
  const Expr radius = abs(z);
  const Expr near_one = apply(Op::log1p, (z.re - 1) * (z.re + 1) + z.im * z.im) * 0.5;
  return {select((radius > 0.7) & (radius < 2), near_one, apply(Op::log, radius)),
          apply(Op::atan2, z.im, z.re)};
}

Number log1p(const Number& z) {
  const Number shifted(z.re + 1, z.im);
  const Expr near_zero = apply(Op::log1p, z.re * (z.re + 2) + z.im * z.im) * 0.5;
  return {select(abs(z) < 0.3, near_zero, apply(Op::log, abs(shifted))),
          apply(Op::atan2, z.im, shifted.re)};
}

Number log2(const Number& z) { return scale(log(z), std::numbers::log2e); }
Number log10(const Number& z) { return scale(log(z), std::numbers::log10e); }

Number pow(const Number& base, const Number& exponent) {
  const Number power = exp(multiply(exponent, log(base)));
  const Expr one = equals(exponent.re, 0) & equals(exponent.im, 0);
  const Expr zero = equals(base.re, 0) & equals(base.im, 0) & (exponent.re > 0);
  return {select(one, 1, select(zero, 0, power.re)), select(one | zero, 0, power.im)};
}

Number sinh(const Number& z) {
  return {apply(Op::sinh, z.re) * apply(Op::cos, z.im),
          times_keeping_zero(apply(Op::cosh, z.re), apply(Op::sin, z.im))};
}

Number cosh(const Number& z) {
  return {apply(Op::cosh, z.re) * apply(Op::cos, z.im),
          times_keeping_zero(apply(Op::sinh, z.re), apply(Op::sin, z.im))};
}

Number tanh(const Number& z) {
  // Beyond 20 the result is 1 to rounding, and the squares would overflow.
  const Expr s = apply(Op::sinh, apply(Op::minimum, apply(Op::maximum, z.re, -20), 20));
  const Expr t = apply(Op::tan, z.im);
  const Expr secant_squared = t * t + 1;
  const Expr denominator = secant_squared * s * s + 1;
  return {secant_squared * apply(Op::sqrt, s * s + 1) * s / denominator, t / denominator};
}

Number sin(const Number& z) { return over_i(sinh(times_i(z))); }
Number cos(const Number& z) { return cosh(times_i(z)); }
Number tan(const Number& z) { return over_i(tanh(times_i(z))); }

Number asin(const Number& z) {
  const Number a = sqrt({1 - z.re, -z.im});
  const Number b = sqrt({1 + z.re, z.im});
  return {apply(Op::atan2, z.re, a.re * b.re - a.im * b.im),
          apply(Op::asinh, a.re * b.im - a.im * b.re)};
}

Number acos(const Number& z) {
  const Number a = sqrt({1 - z.re, -z.im});
  const Number b = sqrt({1 + z.re, z.im});
  return {2 * apply(Op::atan2, a.re, b.re), apply(Op::asinh, b.re * a.im - b.im * a.re)};
}

Number acosh(const Number& z) {
  const Number a = sqrt({z.re - 1, z.im});
  const Number b = sqrt({z.re + 1, z.im});
  return {apply(Op::asinh, a.re * b.re + a.im * b.im), 2 * apply(Op::atan2, a.im, b.re)};
}

Number atanh(const Number& z) {
  // The function is odd, and for x >= 0 the argument of log1p is not negative.
  const Expr x = apply(Op::abs, z.re);
  const Expr distance = apply(Op::hypot, 1 - x, z.im);
  // Beside the pole, the square of the distance would underflow.
  const Expr real =
      select(distance < 0.25,
             (apply(Op::log, apply(Op::hypot, 1 + x, z.im)) - apply(Op::log, distance)) * 0.5,
             apply(Op::log1p, x / distance / distance * 4) * 0.25);
  return {apply(Op::copysign, real, z.re),
          apply(Op::atan2, 2 * z.im, (1 - x) * (1 + x) - z.im * z.im) * 0.5};
}

Number asinh(const Number& z) { return over_i(asin(times_i(z))); }
Number atan(const Number& z) { return over_i(atanh(times_i(z))); }

}  // namespace bk::detail::math

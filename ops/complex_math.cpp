// The inverse functions and tanh use the formulas of W. Kahan, "Branch Cuts for Complex Elementary
// Functions" (1987), which respect the sign of zero on the cuts. Where a part is infinite or NaN,
// the results are those that the array API standard lists, after Annex G of the C standard.

#include "ops/complex_math.hpp"

#include <limits>
#include <numbers>

namespace bk::detail::math {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double half_pi = std::numbers::pi / 2;

Number over_i(const Number& z) { return {z.im, -z.re}; }
Number scale(const Number& z, double factor) { return {z.re * factor, z.im * factor}; }

/// A real operand that was promoted. Leaving out its zero saves work, and keeps infinities from
/// turning into NaN.
bool is_promoted(const Number& z) { return z.im.is_constant(0); }

Expr is_infinite(Expr x) { return equals(apply(Op::abs, x), infinity); }
Expr is_finite(Expr x) { return apply(Op::abs, x) < infinity; }
Expr is_nan(Expr x) { return differs(x, x); }
Expr is_infinite(const Number& z) { return is_infinite(z.re) | is_infinite(z.im); }

/// `size` with the sign of `x`. A NaN counts as positive, since its sign varies with the backend.
Expr with_sign_of(ExprOrLiteral size, Expr x) {
  return apply(Op::copysign, size, select(is_nan(x), 1, x));
}

/// `a` times `b`, or `b` itself where that is zero, even if `a` has overflowed.
Expr times_keeping_zero(Expr a, Expr b) {
  return select(equals(b, 0), b * apply(Op::copysign, 1, a), a * b);
}

}  // namespace

Number negate(const Number& z) { return {-z.re, z.is_complex() ? -z.im : Expr()}; }

Number times_i(const Number& z) { return {-z.im, z.re}; }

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

Number sign(const Number& z) {
  // The parts are scaled so that the radius neither overflows nor is rounded as a subnormal.
  const Expr x = apply(Op::abs, z.re), y = apply(Op::abs, z.im);
  const Expr factor = select((x > 1) | (y > 1), x.constant(0.5), 0x1p60);
  const Number scaled(z.re * factor, z.im * factor);
  const Expr radius = abs(scaled);
  const auto share = [&](Expr part, Expr other) {
    const Expr quotient =
        select(is_infinite(part) & is_finite(other), apply(Op::copysign, 1, part), part / radius);
    return select(equals(radius, 0), 0, quotient);
  };
  return {share(scaled.re, scaled.im), share(scaled.im, scaled.re)};
}

Number sqrt(const Number& z) {
  const Expr height = apply(Op::abs, z.im);
  // Large values are scaled down so that the sum cannot overflow, and small ones up, out of the
  // subnormals.
  const Expr large = (apply(Op::abs, z.re) > 1) | (height > 1);
  const Expr factor = select(large, height.constant(0.25), 0x1p60);
  const Expr x = apply(Op::abs, z.re) * factor;
  const Expr root = apply(Op::sqrt, (x + apply(Op::hypot, x, height * factor)) * 0.5) *
                    select(large, height.constant(2), 0x1p-30);
  const Expr unbounded = equals(height, infinity);
  const Expr larger = select(unbounded, height, root);
  const Expr smaller = select(unbounded | equals(root, 0), height, height / (root * 2));
  const Expr left = z.re < 0;
  return {select(left, smaller, larger), apply(Op::copysign, select(left, larger, smaller), z.im)};
}

Number exp(const Number& z) {
  const Expr radius = apply(Op::exp, z.re);
  // A radius of exactly 0 or infinity stays so, even where the angle has no meaning.
  const Expr no_angle = is_infinite(z.re) & ~is_finite(z.im);
  const Expr on_axis = equals(z.im, 0) | (no_angle & (z.re < 0));
  return {select(no_angle, radius, radius * apply(Op::cos, z.im)),
          select(on_axis, apply(Op::copysign, 0, z.im), radius * apply(Op::sin, z.im))};
}

Number expm1(const Number& z) {
  const Number power = exp(z);
  const Expr half_sine = apply(Op::sin, z.im * 0.5);
  // Adding 0 turns -0 into the +0 that the standard asks for.
  const Expr near_zero =
      apply(Op::expm1, z.re) * apply(Op::cos, z.im) - 2 * half_sine * half_sine + 0;
  return {select(apply(Op::abs, z.re) > 1, power.re - 1, near_zero), power.im};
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
  const Expr no_angle = (equals(z.re, 0) | is_infinite(z.re)) & ~is_finite(z.im);
  return {select(no_angle, z.re, apply(Op::sinh, z.re) * apply(Op::cos, z.im)),
          select(equals(z.im, 0), z.im, apply(Op::cosh, z.re) * apply(Op::sin, z.im))};
}

Number cosh(const Number& z) {
  const Expr no_angle = ~is_finite(z.im);
  return {
      select(no_angle & is_infinite(z.re), infinity, apply(Op::cosh, z.re) * apply(Op::cos, z.im)),
      select(no_angle & equals(z.re, 0), 0,
             times_keeping_zero(apply(Op::sinh, z.re), apply(Op::sin, z.im)))};
}

Number tanh(const Number& z) {
  // Beyond 20 the squares would overflow. There the real part is 1 to rounding, and the imaginary
  // part falls as exp(-2 |x|).
  const Expr x = apply(Op::minimum, apply(Op::maximum, z.re, -20), 20);
  const Expr decay = apply(Op::exp, -2 * apply(Op::abs, z.re - x));
  const Expr s = apply(Op::sinh, x);
  const Expr t = apply(Op::tan, z.im);
  const Expr secant_squared = t * t + 1;
  const Expr denominator = secant_squared * s * s + 1;
  const Expr real = secant_squared * apply(Op::sqrt, s * s + 1) * s / denominator;
  const Expr unbounded = is_infinite(z.re);
  return {
      select(unbounded, apply(Op::copysign, 1, z.re), select(equals(z.re, 0), z.re, real)),
      select(unbounded | equals(z.im, 0), apply(Op::copysign, 0, z.im), t / denominator * decay)};
}

Number sin(const Number& z) { return over_i(sinh(times_i(z))); }
Number cos(const Number& z) { return cosh(times_i(z)); }
Number tan(const Number& z) { return over_i(tanh(times_i(z))); }

// At infinity, the real part of asin is the angle from the imaginary axis.
Number asin(const Number& z) {
  const Number a = sqrt({1 - z.re, -z.im});
  const Number b = sqrt({1 + z.re, z.im});
  const Expr unbounded = is_infinite(z);
  const Expr real =
      apply(Op::atan2, z.re, select(unbounded, apply(Op::abs, z.im), a.re * b.re - a.im * b.im));
  return {select(equals(z.re, 0), z.re, real), select(unbounded, with_sign_of(infinity, z.im),
                                                      apply(Op::asinh, a.re * b.im - a.im * b.re))};
}

// At infinity, the real part of acos is the angle from the positive real axis.
Number acos(const Number& z) {
  const Number a = sqrt({1 - z.re, -z.im});
  const Number b = sqrt({1 + z.re, z.im});
  const Expr unbounded = is_infinite(z);
  const Expr angle = apply(Op::atan2, select(unbounded, apply(Op::abs, z.im), a.re),
                           select(unbounded, z.re, b.re));
  return {select(equals(z.re, 0), half_pi, select(unbounded, angle, 2 * angle)),
          select(unbounded, -with_sign_of(infinity, z.im),
                 apply(Op::asinh, b.re * a.im - b.im * a.re))};
}

// acosh z is i acos z or its negative, whichever has a real part that is not negative.
Number acosh(const Number& z) {
  const Number w = acos(z);
  return {apply(Op::abs, w.im), with_sign_of(w.re, z.im)};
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
  const Expr angle = apply(Op::atan2, 2 * z.im, (1 - x) * (1 + x) - z.im * z.im) * 0.5;
  const Expr unbounded = is_infinite(z);
  return {apply(Op::copysign, select(unbounded | equals(x, 0), 0, real), z.re),
          select(unbounded & ~is_nan(z.im), apply(Op::copysign, half_pi, z.im), angle)};
}

Number asinh(const Number& z) { return over_i(asin(times_i(z))); }
Number atan(const Number& z) { return over_i(atanh(times_i(z))); }

}  // namespace bk::detail::math

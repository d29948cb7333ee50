// The definitions and derivatives of the arithmetic ops.

#include <bit>
#include <cmath>

#include "ops/complex_math.hpp"
#include "ops/constant_powers.hpp"
#include "ops/elementwise.hpp"

namespace bk {

using namespace detail;

namespace {

template <Number (*function)(const Number&, const Number&)>
Number of_two(Numbers x) {
  return function(x[0], x[1]);
}

constexpr Partial passed = [](Gradient g) { return g; };
constexpr Partial negated = [](Gradient g) { return -g; };

constexpr Elementwise add_op{
    {"add", of_two<math::add>}, Accepts::anything, Returns::same, {passed, passed}};
constexpr Elementwise subtract_op{
    {"subtract", of_two<math::subtract>}, Accepts::numbers, Returns::same, {passed, negated}};
constexpr Elementwise multiply_op{{"multiply", of_two<math::multiply>},
                                  Accepts::anything,
                                  Returns::same,
                                  {[](Gradient g, Second b) { return g * conj(b); },
                                   [](Gradient g, First a) { return g * conj(a); }}};
constexpr Elementwise divide_op{
    {"divide", of_two<math::divide>},
    Accepts::quotients,
    Returns::same,
    {[](Gradient g, Second b) { return g / conj(b); },
     [](Gradient g, Second b, Result y) { return -g / conj(b) * conj(y); }}};

bool is_whole_power_of_two(Expr x) {
  const plugin::Value& value = x.builder().kernel().value(x.id());
  return value.op == Op::constant && is_integer(value.type) && std::has_single_bit(value.bits) &&
         value.bits <= INT64_MAX;
}

/// What the operand that is not `beaten` gets. A tie shares the gradient equally.
Tensor share(const Tensor& g, const Tensor& tied, const Tensor& beaten) {
  return where(tied, 0.5 * g, where(beaten, 0, g));
}

/// The gradient of the angle of `z`, which is i z / |z|^2, or 0 at 0.
Tensor turning(const Tensor& z) { return sign(z) / or_one(abs(z)) * std::complex<double>(0, 1); }

/// d(a^b)/da = b a^(b - 1). Where b is 0, so is that, even if 1 / a is infinite.
Tensor power_slope(const Tensor& a, const Tensor& b) {
  const bool nonzero = data_of(b).weak && !data_of(b).is_symbolic() && b.item<bool>();
  return b * pow(nonzero ? a : where(logical_and(isinf(reciprocal(a)), b == 0), 1, a), b - 1);
}

/// d(a^b)/db = y log a, where y = a^b. It is 0 where a is, and where an infinite a makes y 0.
Tensor exponent_slope(const Tensor& a, const Tensor& y) {
  return y * log(where(logical_or(a == 0, logical_and(isinf(a), y == 0)), 1, a));
}

/// Whether the truncated remainder `rest` has the wrong sign for flooring division by `divisor`.
Expr overshoots(Expr rest, Expr divisor) {
  return differs(rest, 0) & differs(rest < 0, divisor < 0);
}

template <Op op>
Number rounded(Numbers x) {
  if (!is_floating(x[0].re.type())) return x[0];
  return {apply(op, x[0].re), x[0].is_complex() ? apply(op, x[0].im) : Expr()};
}

Tensor whole_power(const Tensor& x, int n) {
  if (n == 1) return x;
  const Tensor even = square(whole_power(x, n / 2));
  return n % 2 == 0 ? even : even * x;
}

}  // namespace

Tensor add(const Tensor& a, const Tensor& b) { return map(add_op, a, b); }
Tensor subtract(const Tensor& a, const Tensor& b) { return map(subtract_op, a, b); }
Tensor multiply(const Tensor& a, const Tensor& b) { return map(multiply_op, a, b); }
Tensor divide(const Tensor& a, const Tensor& b) { return map(divide_op, a, b); }

Tensor& operator+=(Tensor& a, const Tensor& b) { return map_in_place(add_op, a, b); }
Tensor& operator-=(Tensor& a, const Tensor& b) { return map_in_place(subtract_op, a, b); }
Tensor& operator*=(Tensor& a, const Tensor& b) { return map_in_place(multiply_op, a, b); }
Tensor& operator/=(Tensor& a, const Tensor& b) { return map_in_place(divide_op, a, b); }

Tensor floor_divide(const Tensor& a, const Tensor& b) {
  static constexpr Elementwise op{
      {"floor_divide",
       [](Numbers x) -> Number {
         const Expr quotient = x[0].re / x[1].re;
         const Expr rest = apply(Op::fmod, x[0].re, x[1].re);
         const Expr excess = overshoots(rest, x[1].re).to(rest.type());
         if (!is_floating(rest.type())) return quotient - excess;
         // Flooring the rounded quotient would be wrong where it rounds up to a whole number.
         const Expr whole = apply(Op::round, (x[0].re - rest) / x[1].re) - excess;
         return select(equals(x[1].re, 0), quotient, apply(Op::copysign, whole, quotient));
       }},
      Accepts::real_counts};
  return map(op, a, b);
}

Tensor remainder(const Tensor& a, const Tensor& b) {
  static constexpr Elementwise op{
      {"remainder",
       [](Numbers x) -> Number {
         if (is_whole_power_of_two(x[1].re)) return apply(Op::bit_and, x[0].re, x[1].re - 1);
         const Expr rest = apply(Op::fmod, x[0].re, x[1].re);
         const Expr floored = select(overshoots(rest, x[1].re), rest + x[1].re, rest);
         return is_floating(rest.type()) ? apply(Op::copysign, floored, x[1].re) : floored;
       }},
      Accepts::real_counts,
      Returns::same,
      {passed, [](Gradient g, First p, Second q) { return -g * floor_divide(p, q); }}};
  return map(op, a, b);
}

Tensor pow(const Tensor& a, const Tensor& b) {
  static constexpr Elementwise op{
      {"pow",
       [](Numbers x) {
         return x[0].is_complex() ? math::pow(x[0], x[1]) : real_power(x[0].re, x[1].re);
       }},
      Accepts::counts,
      Returns::same,
      {[](Gradient g, First p, Second q) { return g * conj(power_slope(p, q)); },
       [](Gradient g, First p, Result y) {
         return g * conj(exponent_slope(astype(p, y.dtype()), y));
       }}};
  // Multiplying is faster than the general formula, and exact where a complex power should be.
  const TensorData& exponent = data_of(b);
  if (exponent.weak && !exponent.is_symbolic() && !is_complex(exponent.dtype) &&
      result_type(a, b) == a.dtype()) {
    const auto n = b.item<double>();
    if (n == 2) return square(a);
    if (is_complex(a.dtype()) && n == std::trunc(n) && std::abs(n) >= 1 && std::abs(n) < 100) {
      const Tensor power = whole_power(a, static_cast<int>(std::abs(n)));
      return n < 0 ? reciprocal(power) : power;
    }
  }
  return map(op, a, as_literal_beside(a, b));
}

Tensor negative(const Tensor& x) {
  static constexpr Elementwise op{{"negative", [](Numbers v) { return math::negate(v[0]); }},
                                  Accepts::numbers,
                                  Returns::same,
                                  {negated}};
  return map(op, x);
}

Tensor abs(const Tensor& x) {
  static constexpr Elementwise op{{"abs", [](Numbers v) -> Number { return math::abs(v[0]); }},
                                  Accepts::anything,
                                  Returns::real,
                                  {[](Gradient g, First p) { return g * sign(p); }}};
  return map(op, x);
}

Tensor sign(const Tensor& x) {
  static constexpr Elementwise op{
      {"sign",
       [](Numbers v) -> Number {
         if (v[0].is_complex()) return math::sign(v[0]);
         return select(v[0].re > 0, 1, select(v[0].re < 0, -1, apply(Op::abs, v[0].re)));
       }},
      Accepts::numbers,
      Returns::same,
      {[](Gradient g, First z) {
        return is_complex(z.dtype()) ? imag(g * conj(sign(z))) * turning(z) : Tensor();
      }}};
  return map(op, x);
}

Tensor square(const Tensor& x) {
  static constexpr Elementwise op{{"square", [](Numbers v) { return math::multiply(v[0], v[0]); }},
                                  Accepts::counts,
                                  Returns::same,
                                  {[](Gradient g, First p) { return 2 * g * conj(p); }}};
  return map(op, x);
}

Tensor reciprocal(const Tensor& x) { return divide(1, x); }

Tensor round(const Tensor& x) {
  static constexpr Elementwise op{{"round", rounded<Op::round>}};
  return map(op, x);
}

Tensor floor(const Tensor& x) {
  static constexpr Elementwise op{{"floor", rounded<Op::floor>}, Accepts::reals};
  return map(op, x);
}

Tensor ceil(const Tensor& x) {
  static constexpr Elementwise op{{"ceil", rounded<Op::ceil>}, Accepts::reals};
  return map(op, x);
}

Tensor trunc(const Tensor& x) {
  static constexpr Elementwise op{{"trunc", rounded<Op::trunc>}, Accepts::reals};
  return map(op, x);
}

Tensor copysign(const Tensor& a, const Tensor& b) {
  static constexpr Elementwise op{
      {"copysign", primitive<Op::copysign>},
      Accepts::real_inexact,
      Returns::same,
      {[](Gradient g, First p, Result y) { return g * sign(p) * sign(y); }}};
  return map(op, a, b);
}

Tensor maximum(const Tensor& a, const Tensor& b) {
  static constexpr Elementwise op{
      {"maximum", primitive<Op::maximum>},
      Accepts::reals,
      Returns::same,
      {[](Gradient g, First p, Second q) { return share(g, p == q, p < q); },
       [](Gradient g, First p, Second q) { return share(g, p == q, q < p); }}};
  return map(op, a, b);
}

Tensor minimum(const Tensor& a, const Tensor& b) {
  static constexpr Elementwise op{
      {"minimum", primitive<Op::minimum>},
      Accepts::reals,
      Returns::same,
      {[](Gradient g, First p, Second q) { return share(g, p == q, q < p); },
       [](Gradient g, First p, Second q) { return share(g, p == q, p < q); }}};
  return map(op, a, b);
}

Tensor clip(const Tensor& x, const Tensor& low, const Tensor& high) {
  require_real("clip", x);
  // An integer bound beyond the dtype's range, on its own side, limits nothing.
  const auto limits = [&](const Tensor& bound, int side) {
    if (!bound.has_value()) return false;
    const bool literal =
        data_of(bound).weak && !data_of(bound).is_symbolic() && is_integer(bound.dtype());
    return !literal || !is_integer(x.dtype()) || fits(data_of(bound), x.dtype()) ||
           bound.item<double>() * side < 0;
  };
  const Tensor raised = limits(low, -1) ? maximum(x, as_literal_beside(x, low)) : x;
  return limits(high, 1) ? minimum(raised, as_literal_beside(x, high)) : raised;
}

Tensor complex(const Tensor& real_part, const Tensor& imaginary_part) {
  static constexpr Elementwise op{
      {"complex", [](Numbers x) { return Number(x[0].re, x[1].re); }},
      Accepts::real_inexact,
      Returns::complex,
      {[](Gradient g) { return real(g); }, [](Gradient g) { return imag(g); }}};
  return map(op, real_part, imaginary_part);
}

Tensor real(const Tensor& x) {
  static constexpr Elementwise op{{"real", [](Numbers z) -> Number { return z[0].re; }},
                                  Accepts::anything,
                                  Returns::real,
                                  {passed}};
  return is_complex(x.dtype()) ? map(op, x) : x;
}

Tensor imag(const Tensor& x) {
  static constexpr Elementwise op{
      {"imag",
       [](Numbers z) -> Number { return z[0].is_complex() ? z[0].im : z[0].re.constant(0); }},
      Accepts::anything,
      Returns::real,
      {[](Gradient g) { return complex(0, g); }}};
  return map(op, x);
}

Tensor conj(const Tensor& x) {
  static constexpr Elementwise op{{"conj", [](Numbers z) { return Number(z[0].re, -z[0].im); }},
                                  Accepts::anything,
                                  Returns::same,
                                  {[](Gradient g) { return conj(g); }}};
  return is_complex(x.dtype()) ? map(op, x) : x;
}

Tensor angle(const Tensor& x) {
  static constexpr Elementwise op{
      {"angle",
       [](Numbers z) -> Number {
         return apply(Op::atan2, z[0].is_complex() ? z[0].im : z[0].re.constant(0), z[0].re);
       }},
      Accepts::inexact,
      Returns::real,
      {[](Gradient g, First z) { return is_complex(z.dtype()) ? g * turning(z) : Tensor(); }}};
  return map(op, x);
}

Tensor abs_squared(const Tensor& x) {
  static constexpr Elementwise op{
      {"abs_squared", [](Numbers z) -> Number { return z[0].re * z[0].re + z[0].im * z[0].im; }},
      Accepts::anything,
      Returns::real,
      {[](Gradient g, First z) { return 2 * g * z; }}};
  return is_complex(x.dtype()) ? map(op, x) : square(x);
}

}  // namespace bk

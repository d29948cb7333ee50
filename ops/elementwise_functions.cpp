// The definitions and derivatives of the elementary and special functions.

#include <numbers>

#include "ops/complex_math.hpp"
#include "ops/elementwise.hpp"
#include "ops/elementwise_derivatives.hpp"

namespace bk {

using namespace detail;

namespace {

/// A function that is the scalar operation `op` on real numbers, and has that operation's name.
template <Op op, Number (*on_complex)(const Number&), class Derivative>
Tensor function(const Tensor& x, Derivative /*derivative*/) {
  static constexpr Elementwise entry{
      {plugin::op_info(op).name,
       [](Numbers v) { return v[0].is_complex() ? on_complex(v[0]) : primitive<op>(v); }},
      Accepts::inexact,
      Returns::same,
      {Derivative()}};
  return map(entry, x);
}

template <Op op>
constexpr Elementwise real_function(Partial first, Partial second = {}) {
  return {{plugin::op_info(op).name, primitive<op>},
          Accepts::real_inexact,
          Returns::same,
          {first, second}};
}

/// The derivative of lgamma. It is made of ops, and so has derivatives of every order itself.
Tensor digamma(const Tensor& narrow) {
  const Tensor x = astype(narrow, widened(narrow.dtype()));
  // psi(x) = psi(1 - x) - pi / tan(pi x), and psi(z) = psi(z + 1) - 1 / z.
  const Tensor reflected = x < 0;
  const Tensor angle = std::numbers::pi * where(reflected, x - round(x), 0.25);
  const Tensor z = where(reflected, 1 - x, x);
  Tensor total = where(reflected, -std::numbers::pi / tan(angle), 0);
  constexpr int shift = 10;
  for (int k = shift - 1; k >= 0; --k) total -= 1 / (z + k);
  // psi(w) = log w - 1 / 2w - the sum of B_2k / (2k w^2k), with the Bernoulli numbers B.
  const Tensor w = z + shift, step = square(1 / w);
  Tensor series = 0;
  for (const double term :
       {1. / 12, -691. / 32760, 1. / 132, -1. / 240, 1. / 252, -1. / 120, 1. / 12})
    series = (series + term) * step;
  return total + (log(w) - 0.5 / w - series);
}

}  // namespace

Tensor sqrt(const Tensor& x) {
  return function<Op::sqrt, math::sqrt>(x, [](Gradient g, Result y) { return 0.5 * g / conj(y); });
}

Tensor exp(const Tensor& x) {
  return function<Op::exp, math::exp>(x, [](Gradient g, Result y) { return g * conj(y); });
}

Tensor expm1(const Tensor& x) {
  return function<Op::expm1, math::expm1>(x, [](Gradient g, First a) { return g * conj(exp(a)); });
}

Tensor log(const Tensor& x) {
  return function<Op::log, math::log>(x, [](Gradient g, First a) { return g / conj(a); });
}

Tensor log1p(const Tensor& x) {
  return function<Op::log1p, math::log1p>(x, [](Gradient g, First a) { return g / conj(1 + a); });
}

Tensor log2(const Tensor& x) {
  return function<Op::log2, math::log2>(
      x, [](Gradient g, First a) { return std::numbers::log2e * g / conj(a); });
}

Tensor log10(const Tensor& x) {
  return function<Op::log10, math::log10>(
      x, [](Gradient g, First a) { return std::numbers::log10e * g / conj(a); });
}

Tensor sin(const Tensor& x) {
  return function<Op::sin, math::sin>(x, [](Gradient g, First a) { return g * conj(cos(a)); });
}

Tensor cos(const Tensor& x) {
  return function<Op::cos, math::cos>(x, [](Gradient g, First a) { return -g * conj(sin(a)); });
}

Tensor tan(const Tensor& x) {
  return function<Op::tan, math::tan>(
      x, [](Gradient g, First a) { return g * conj(tan_derivative(a)); });
}

Tensor asin(const Tensor& x) {
  return function<Op::asin, math::asin>(
      x, [](Gradient g, First a) { return g * conj(asin_derivative(a)); });
}

Tensor acos(const Tensor& x) {
  return function<Op::acos, math::acos>(
      x, [](Gradient g, First a) { return -g * conj(asin_derivative(a)); });
}

Tensor atan(const Tensor& x) {
  return function<Op::atan, math::atan>(
      x, [](Gradient g, First a) { return g * conj(atan_derivative(a)); });
}

Tensor sinh(const Tensor& x) {
  return function<Op::sinh, math::sinh>(x, [](Gradient g, First a) { return g * conj(cosh(a)); });
}

Tensor cosh(const Tensor& x) {
  return function<Op::cosh, math::cosh>(x, [](Gradient g, First a) { return g * conj(sinh(a)); });
}

Tensor tanh(const Tensor& x) {
  return function<Op::tanh, math::tanh>(
      x, [](Gradient g, First a) { return g * conj(tanh_derivative(a)); });
}

Tensor asinh(const Tensor& x) {
  return function<Op::asinh, math::asinh>(
      x, [](Gradient g, First a) { return g * conj(asinh_derivative(a)); });
}

Tensor acosh(const Tensor& x) {
  return function<Op::acosh, math::acosh>(
      x, [](Gradient g, First a) { return g * conj(acosh_derivative(a)); });
}

Tensor atanh(const Tensor& x) {
  return function<Op::atanh, math::atanh>(
      x, [](Gradient g, First a) { return g * conj(atanh_derivative(a)); });
}

Tensor qualified::sigmoid(const Tensor& x) {
  static constexpr Elementwise op{
      {"sigmoid",
       [](Numbers v) -> Number {
         // This exponential is at most 1, so it never overflows.
         const Expr e = apply(Op::exp, -apply(Op::abs, v[0].re));
         return select(v[0].re < 0, e, 1) / (1 + e);
       }},
      Accepts::real_inexact,
      Returns::same,
      // The usual y (1 - y) would cancel where y rounds to 1.
      {[](Gradient g, First a, Result y) { return g * (y * sigmoid(-a)); }}};
  return map(op, x);
}

Tensor erf(const Tensor& x) {
  static constexpr auto op =
      real_function<Op::erf>([](Gradient g, First a) { return g * erf_derivative(a); });
  return map(op, x);
}

Tensor erfc(const Tensor& x) {
  static constexpr auto op =
      real_function<Op::erfc>([](Gradient g, First a) { return -g * erf_derivative(a); });
  return map(op, x);
}

Tensor lgamma(const Tensor& x) {
  static constexpr auto op =
      real_function<Op::lgamma>([](Gradient g, First a) { return g * digamma(a); });
  return map(op, x);
}

Tensor atan2(const Tensor& y, const Tensor& x) {
  static constexpr auto op = real_function<Op::atan2>(
      [](Gradient g, First a, Second b) { return g * atan2_derivative(a, b); },
      [](Gradient g, First a, Second b) { return -g * atan2_derivative(b, a); });
  return map(op, y, x);
}

Tensor hypot(const Tensor& a, const Tensor& b) {
  static constexpr auto op = real_function<Op::hypot>(
      [](Gradient g, First p, Second q) { return g * hypot_derivative(p, q); },
      [](Gradient g, First p, Second q) { return g * hypot_derivative(q, p); });
  return map(op, a, b);
}

Tensor logaddexp(const Tensor& a, const Tensor& b) {
  static constexpr Elementwise op{
      {"logaddexp",
       [](Numbers x) -> Number {
         const Expr gap = apply(Op::abs, difference_or_zero(x[0].re, x[1].re));
         return apply(Op::maximum, x[0].re, x[1].re) + apply(Op::log1p, apply(Op::exp, -gap));
       }},
      Accepts::real_inexact,
      Returns::same,
      {[](Gradient g, First p, Second q) { return g * logaddexp_derivative(p, q); },
       [](Gradient g, First p, Second q) { return g * logaddexp_derivative(q, p); }}};
  return map(op, a, b);
}

}  // namespace bk

#include "ops/complex_math.hpp"
#include "ops/elementwise.hpp"

namespace bk {

using namespace detail;

namespace {

/// A function that is the scalar operation `op` on real numbers, and has that operation's name.
template <Op op, Number (*on_complex)(const Number&)>
Tensor function(const Tensor& x) {
  static constexpr Elementwise entry{
      {plugin::info(op).name,
       [](Numbers v) { return v[0].is_complex() ? on_complex(v[0]) : primitive<op>(v); }},
      Takes::inexact};
  return map(entry, x);
}

template <Op op>
constexpr Elementwise real_function{{plugin::info(op).name, primitive<op>}, Takes::real_inexact};

}  // namespace

Tensor sqrt(const Tensor& x) { return function<Op::sqrt, math::sqrt>(x); }
Tensor exp(const Tensor& x) { return function<Op::exp, math::exp>(x); }
Tensor expm1(const Tensor& x) { return function<Op::expm1, math::expm1>(x); }
Tensor log(const Tensor& x) { return function<Op::log, math::log>(x); }
Tensor log1p(const Tensor& x) { return function<Op::log1p, math::log1p>(x); }
Tensor log2(const Tensor& x) { return function<Op::log2, math::log2>(x); }
Tensor log10(const Tensor& x) { return function<Op::log10, math::log10>(x); }
Tensor sin(const Tensor& x) { return function<Op::sin, math::sin>(x); }
Tensor cos(const Tensor& x) { return function<Op::cos, math::cos>(x); }
Tensor tan(const Tensor& x) { return function<Op::tan, math::tan>(x); }
Tensor asin(const Tensor& x) { return function<Op::asin, math::asin>(x); }
Tensor acos(const Tensor& x) { return function<Op::acos, math::acos>(x); }
Tensor atan(const Tensor& x) { return function<Op::atan, math::atan>(x); }
Tensor sinh(const Tensor& x) { return function<Op::sinh, math::sinh>(x); }
Tensor cosh(const Tensor& x) { return function<Op::cosh, math::cosh>(x); }
Tensor tanh(const Tensor& x) { return function<Op::tanh, math::tanh>(x); }
Tensor asinh(const Tensor& x) { return function<Op::asinh, math::asinh>(x); }
Tensor acosh(const Tensor& x) { return function<Op::acosh, math::acosh>(x); }
Tensor atanh(const Tensor& x) { return function<Op::atanh, math::atanh>(x); }

Tensor erf(const Tensor& x) { return map(real_function<Op::erf>, x); }
Tensor erfc(const Tensor& x) { return map(real_function<Op::erfc>, x); }
Tensor lgamma(const Tensor& x) { return map(real_function<Op::lgamma>, x); }
Tensor atan2(const Tensor& y, const Tensor& x) { return map(real_function<Op::atan2>, y, x); }
Tensor hypot(const Tensor& a, const Tensor& b) { return map(real_function<Op::hypot>, a, b); }

Tensor logaddexp(const Tensor& a, const Tensor& b) {
  static constexpr Elementwise op{
      {"logaddexp",
       [](Numbers x) -> Number {
         // Equal infinities have no difference.
         const Expr gap = select(equals(x[0].re, x[1].re), 0, apply(Op::abs, x[0].re - x[1].re));
         return apply(Op::maximum, x[0].re, x[1].re) + apply(Op::log1p, apply(Op::exp, -gap));
       }},
      Takes::real_inexact};
  return map(op, a, b);
}

}  // namespace bk

#pragma once

#include "src/core/expr.hpp"

/// Complex functions in terms of real operations. The arithmetic also takes real Numbers.
namespace bk::detail::math {

Number negate(const Number& z);
Number add(const Number& a, const Number& b);
Number subtract(const Number& a, const Number& b);
Number multiply(const Number& a, const Number& b);
Number divide(const Number& a, const Number& b);
Expr abs(const Number& z);

Number times_i(const Number& z);
/// z / |z|, or 0 at 0.
Number sign(const Number& z);
Number sqrt(const Number& z);
Number exp(const Number& z);
Number expm1(const Number& z);
Number log(const Number& z);
Number log1p(const Number& z);
Number log2(const Number& z);
Number log10(const Number& z);
Number pow(const Number& base, const Number& exponent);
Number sin(const Number& z);
Number cos(const Number& z);
Number tan(const Number& z);
Number sinh(const Number& z);
Number cosh(const Number& z);
Number tanh(const Number& z);
Number asin(const Number& z);
Number acos(const Number& z);
Number atan(const Number& z);
Number asinh(const Number& z);
Number acosh(const Number& z);
Number atanh(const Number& z);

}  // namespace bk::detail::math

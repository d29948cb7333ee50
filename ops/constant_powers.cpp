// Each formula rounds at most four times, which keeps it within 4 ULP. None has a term that
// overflows or underflows unless the result does.

#include "ops/constant_powers.hpp"

#include <cmath>

namespace bk::detail {
namespace {

Expr repeated_product(Expr x, int count) {
  if (count <= 1) return count == 1 ? x : x.constant(1);
  const Expr half = repeated_product(x, count / 2);
  return count % 2 == 0 ? half * half : half * half * x;
}

/// For a count from 1 to 4.
Expr inverse_power(Expr x, int count) {
  if (count <= 2) return repeated_product(1 / x, count);
  return 1 / (x * x) / repeated_product(x, count - 2);
}

/// x^(count + 1/2), or its reciprocal. As in `pow`, -0 and -infinity count as positive.
Expr half_whole_power(Expr x, int count, bool inverse) {
  const Expr root = apply(Op::abs, apply(Op::sqrt, select(equals(x, -HUGE_VAL), HUGE_VAL, x)));
  const Expr whole = repeated_product(apply(Op::abs, x), count);
  return inverse ? 1 / root / whole : root * whole;
}

}  // namespace

Expr real_power(Expr x, Expr exponent) {
  const bool floating = is_floating(x.type());
  // float64 has bits enough to spare for more roundings.
  const int most = x.type() == float64 ? 5 : 16;
  for (int count = 0; count <= most; ++count) {
    if (exponent.is_constant(count))
      return repeated_product(x.type() == float32 && count > 5 ? x.to(float64) : x, count)
          .to(x.type());
    if (!floating) continue;
    if (exponent.is_constant(-count) && count <= 4) return inverse_power(x, count);
    if (exponent.is_constant(-count) && x.type() == float32)
      return (1 / repeated_product(x.to(float64), count)).to(float32);
    if (exponent.is_constant(count + 0.5) && count <= 3) return half_whole_power(x, count, false);
    if (exponent.is_constant(-count - 0.5) && count <= 2) return half_whole_power(x, count, true);
  }
  return apply(Op::pow, x, exponent);
}

}  // namespace bk::detail

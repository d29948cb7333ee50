// The logarithms of the logistic and the normal distribution functions.

#include <numbers>

#include "ops/elementwise.hpp"

namespace bk {

using namespace detail;

namespace {

/// Below this, the normal distribution function nears the end of float32's range.
constexpr double normal_tail = -12;
constexpr double root_half = std::numbers::sqrt2 / 2;
constexpr double log_root_two_pi = 0.91893853320467274178;

/// In that tail the function is the density over -x, times 1 plus this asymptotic series
/// (Abramowitz and Stegun, 26.2.12).
template <class Value>
Value tail_series(const Value& x) {
  constexpr int terms = 16;
  const Value ratio = -1 / (x * x);
  Value series = (2 * terms - 1) * ratio;
  for (int k = terms - 1; k > 0; --k) series = (2 * k - 1) * ratio * (1 + series);
  return series;
}

/// The density over the distribution function. Each form is kept within its own range, so that the
/// other's derivative is not NaN.
Tensor inverse_mills_ratio(const Tensor& narrow) {
  const Tensor x = astype(narrow, widened(narrow.dtype())), in_tail = x < normal_tail;
  const Tensor far = where(in_tail, x, normal_tail), near = where(in_tail, 0, minimum(x, 64));
  return where(in_tail, -far / (1 + tail_series(far)),
               2 * exp(-0.5 * square(near) - log_root_two_pi) / erfc(-root_half * near));
}

}  // namespace

Tensor qualified::log_sigmoid(const Tensor& x) {
  static constexpr Elementwise op{{"log_sigmoid",
                                   [](Numbers v) -> Number {
                                     return apply(Op::minimum, v[0].re, 0) -
                                            apply(Op::log1p,
                                                  apply(Op::exp, -apply(Op::abs, v[0].re)));
                                   }},
                                  Accepts::real_inexact,
                                  Returns::same,
                                  {[](Gradient g, First a) { return g * sigmoid(-a); }}};
  return map(op, x);
}

Tensor qualified::log_ndtr(const Tensor& x) {
  static constexpr Elementwise op{
      {"log_ndtr",
       [](Numbers v) -> Number {
         const Expr z = v[0].re, lesser_side = 0.5 * apply(Op::erfc, root_half * apply(Op::abs, z));
         const Expr in_tail = z < normal_tail;
         const Expr logarithm =
             apply(Op::log, select(in_tail, (1 + tail_series(z)) / -z, lesser_side));
         return select(z > 0, apply(Op::log1p, -lesser_side),
                       select(in_tail, logarithm - log_root_two_pi - 0.5 * z * z, logarithm));
       }},
      Accepts::real_inexact,
      Returns::same,
      {[](Gradient g, First a) { return g * inverse_mills_ratio(a); }}};
  return map(op, x);
}

}  // namespace bk

// Whether floating values are close, and the next one to each.

#include <cmath>

#include "bk/ops/reduce.hpp"
#include "ops/dtype_limits.hpp"
#include "ops/elementwise.hpp"

namespace bk {

using namespace detail;

namespace {

/// `nextafter` in a dtype with this epsilon and range, by arithmetic alone (Rump, Zimmermann, Boldo
/// and Melquiond, "Computing predecessor and successor in rounding to nearest", 2009). A little
/// more than half the spacing at x rounds to the neighbour.
template <DType dtype, int min_exponent, int max_exponent>
Number next_value(Numbers operands) {
  constexpr double u = epsilon_of(dtype) / 2;
  const double min_normal = std::ldexp(1.0, min_exponent),
               max_value = std::ldexp(2 - 2 * u, max_exponent);
  const Expr x = operands[0].re, towards = operands[1].re, size = apply(Op::abs, x);
  const Expr direction = select(x < towards, x.constant(1), -1);
  const auto moved = [&](Expr from) {
    return narrow(from + direction * (apply(Op::abs, from) * (u * (1 + 2 * u))), dtype).re;
  };
  // Near underflow that amount would itself be rounded, so x is scaled up for it.
  const Expr next = select(size < 2 * min_normal, x + direction * (2 * u * min_normal),
                           select(size < min_normal / u, moved(x * (1 / u)) * u, moved(x)));
  const Expr bounded = apply(Op::copysign, select(size > max_value, max_value, next),
                             select(equals(x, 0), direction, x));
  return select((x < towards) | (x > towards), bounded,
                select(equals(x, towards), towards, x + towards));
}

template <DType dtype, int min_exponent, int max_exponent>
constexpr Elementwise next_after{{"nextafter", next_value<dtype, min_exponent, max_exponent>},
                                 Accepts::real_inexact,
                                 Returns::same,
                                 {[](Gradient g) { return g; }}};

}  // namespace

Tensor qualified::nextafter(const Tensor& x1, const Tensor& x2) {
  switch (inexact_dtype(result_type(x1, x2))) {
    case float16: return map(next_after<float16, -14, 15>, x1, x2);
    case bfloat16: return map(next_after<bfloat16, -126, 127>, x1, x2);
    case float32: return map(next_after<float32, -126, 127>, x1, x2);
    default: return map(next_after<float64, -1022, 1023>, x1, x2);
  }
}

Tensor qualified::isclose(const Tensor& a, const Tensor& b, const CloseOptions& options) {
  const DType common = result_type(a, b), dtype = is_inexact(common) ? widened(common) : float64;
  const Tensor x = astype(stop_gradient(a), dtype), y = astype(stop_gradient(b), dtype);
  const Tensor close =
      ((abs(x - y) <= options.atol + options.rtol * abs(y)) & isfinite(y)) | (x == y);
  return options.equal_nan ? close | (isnan(x) & isnan(y)) : close;
}

Tensor qualified::allclose(const Tensor& a, const Tensor& b, const CloseOptions& options) {
  return all(isclose(a, b, options));
}

}  // namespace bk

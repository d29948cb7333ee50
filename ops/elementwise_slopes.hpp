#pragma once

#include "bk/tensor.hpp"

/// The derivatives that would cancel, overflow or take the wrong side of a cut if they were made
/// of other ops. Each is one op, with its own derivative in closed form.
namespace bk::detail {

Tensor tan_slope(const Tensor& x);
Tensor tanh_slope(const Tensor& x);
Tensor asin_slope(const Tensor& x);
Tensor atan_slope(const Tensor& x);
Tensor asinh_slope(const Tensor& x);
Tensor acosh_slope(const Tensor& x);
Tensor atanh_slope(const Tensor& x);
Tensor erf_slope(const Tensor& x);

/// The derivatives of atan2(y, x) by `y`, and of hypot(a, b) by `a`. They are 0 at the origin.
Tensor atan2_slope(const Tensor& y, const Tensor& x);
Tensor hypot_slope(const Tensor& a, const Tensor& b);

/// The derivative of logaddexp(a, b) by `a`. Equal infinities share it, as other ties do.
Tensor logaddexp_slope(const Tensor& a, const Tensor& b);

}  // namespace bk::detail

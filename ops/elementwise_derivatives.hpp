#pragma once

#include "bk/tensor.hpp"

/// The derivatives that would cancel, overflow or take the wrong side of a cut if they were made
/// of other ops. Each is one op, with its own derivative in closed form.
namespace bk::detail {

Tensor tan_derivative(const Tensor& x);
Tensor tanh_derivative(const Tensor& x);
Tensor asin_derivative(const Tensor& x);
Tensor atan_derivative(const Tensor& x);
Tensor asinh_derivative(const Tensor& x);
Tensor acosh_derivative(const Tensor& x);
Tensor atanh_derivative(const Tensor& x);
Tensor erf_derivative(const Tensor& x);

/// The derivatives of atan2(y, x) by `y`, and of hypot(a, b) by `a`. They are 0 at the origin.
Tensor atan2_derivative(const Tensor& y, const Tensor& x);
Tensor hypot_derivative(const Tensor& a, const Tensor& b);

/// The derivative of logaddexp(a, b) by `a`. Equal infinities share it, as other ties do.
Tensor logaddexp_derivative(const Tensor& a, const Tensor& b);

}  // namespace bk::detail

#pragma once

#include "bk/tensor.hpp"

/// Ops on each element, with NumPy's broadcasting and promotion. Integer overflow wraps, and
/// integer division by zero gives 0. docs/ops.md has the dtypes and the accuracy.
namespace bk {

/// The dtype in which `a` and `b` are combined. A C++ scalar takes the other's dtype within its
/// kind.
BK_API DType result_type(const Tensor& a, const Tensor& b);

/// Floats saturate to integers, and NaN gives 0. Complex to real is an error: use `real` or `abs`.
BK_API Tensor astype(const Tensor& x, DType dtype);

/// The value of `x`, through which no gradient flows.
BK_API Tensor stop_gradient(const Tensor& x);

// Arithmetic.
BK_API Tensor add(const Tensor& a, const Tensor& b);
BK_API Tensor subtract(const Tensor& a, const Tensor& b);
BK_API Tensor multiply(const Tensor& a, const Tensor& b);
/// True division: integers give float64.
BK_API Tensor divide(const Tensor& a, const Tensor& b);
BK_API Tensor floor_divide(const Tensor& a, const Tensor& b);
/// Has the sign of `b`.
BK_API Tensor remainder(const Tensor& a, const Tensor& b);
/// Among integers, a negative exponent gives the true power truncated towards zero.
BK_API Tensor pow(const Tensor& a, const Tensor& b);
BK_API Tensor negative(const Tensor& x);
BK_API Tensor abs(const Tensor& x);
BK_API Tensor sign(const Tensor& x);
BK_API Tensor square(const Tensor& x);
BK_API Tensor reciprocal(const Tensor& x);
/// Halves go to the even neighbour.
BK_API Tensor round(const Tensor& x);
BK_API Tensor floor(const Tensor& x);
BK_API Tensor ceil(const Tensor& x);
BK_API Tensor trunc(const Tensor& x);
BK_API Tensor copysign(const Tensor& a, const Tensor& b);

// Selection. NaN propagates through `maximum`, `minimum` and `clip`.
BK_API Tensor maximum(const Tensor& a, const Tensor& b);
BK_API Tensor minimum(const Tensor& a, const Tensor& b);
/// An absent bound, `{}`, does not limit.
BK_API Tensor clip(const Tensor& x, const Tensor& low, const Tensor& high);
BK_API Tensor where(const Tensor& condition, const Tensor& a, const Tensor& b);

// Comparisons and logic.
BK_API Tensor equal(const Tensor& a, const Tensor& b);
BK_API Tensor not_equal(const Tensor& a, const Tensor& b);
BK_API Tensor less(const Tensor& a, const Tensor& b);
BK_API Tensor less_equal(const Tensor& a, const Tensor& b);
BK_API Tensor greater(const Tensor& a, const Tensor& b);
BK_API Tensor greater_equal(const Tensor& a, const Tensor& b);
BK_API Tensor isnan(const Tensor& x);
BK_API Tensor isinf(const Tensor& x);
BK_API Tensor isfinite(const Tensor& x);
BK_API Tensor signbit(const Tensor& x);
BK_API Tensor logical_not(const Tensor& x);
BK_API Tensor logical_and(const Tensor& a, const Tensor& b);
BK_API Tensor logical_or(const Tensor& a, const Tensor& b);
BK_API Tensor logical_xor(const Tensor& a, const Tensor& b);

// Bits.
BK_API Tensor bitwise_invert(const Tensor& x);
BK_API Tensor bitwise_and(const Tensor& a, const Tensor& b);
BK_API Tensor bitwise_or(const Tensor& a, const Tensor& b);
BK_API Tensor bitwise_xor(const Tensor& a, const Tensor& b);
BK_API Tensor bitwise_left_shift(const Tensor& a, const Tensor& b);
BK_API Tensor bitwise_right_shift(const Tensor& a, const Tensor& b);

// Complex numbers.
BK_API Tensor complex(const Tensor& real_part, const Tensor& imaginary_part);
BK_API Tensor real(const Tensor& x);
BK_API Tensor imag(const Tensor& x);
BK_API Tensor conj(const Tensor& x);
BK_API Tensor angle(const Tensor& x);
/// abs(x) squared, with no root taken.
BK_API Tensor abs_squared(const Tensor& x);

// Elementary functions, real and complex.
BK_API Tensor sqrt(const Tensor& x);
BK_API Tensor exp(const Tensor& x);
BK_API Tensor expm1(const Tensor& x);
BK_API Tensor log(const Tensor& x);
BK_API Tensor log1p(const Tensor& x);
BK_API Tensor log2(const Tensor& x);
BK_API Tensor log10(const Tensor& x);
BK_API Tensor sin(const Tensor& x);
BK_API Tensor cos(const Tensor& x);
BK_API Tensor tan(const Tensor& x);
BK_API Tensor asin(const Tensor& x);
BK_API Tensor acos(const Tensor& x);
BK_API Tensor atan(const Tensor& x);
BK_API Tensor sinh(const Tensor& x);
BK_API Tensor cosh(const Tensor& x);
BK_API Tensor tanh(const Tensor& x);
BK_API Tensor asinh(const Tensor& x);
BK_API Tensor acosh(const Tensor& x);
BK_API Tensor atanh(const Tensor& x);

// Functions of real numbers.
BK_API Tensor atan2(const Tensor& y, const Tensor& x);
BK_API Tensor hypot(const Tensor& a, const Tensor& b);
BK_API Tensor logaddexp(const Tensor& a, const Tensor& b);
BK_API Tensor erf(const Tensor& x);
BK_API Tensor erfc(const Tensor& x);
BK_API Tensor lgamma(const Tensor& x);

inline Tensor operator-(const Tensor& x) { return negative(x); }
inline Tensor operator!(const Tensor& x) { return logical_not(x); }
inline Tensor operator~(const Tensor& x) { return bitwise_invert(x); }
inline Tensor operator+(const Tensor& a, const Tensor& b) { return add(a, b); }
inline Tensor operator-(const Tensor& a, const Tensor& b) { return subtract(a, b); }
inline Tensor operator*(const Tensor& a, const Tensor& b) { return multiply(a, b); }
inline Tensor operator/(const Tensor& a, const Tensor& b) { return divide(a, b); }
inline Tensor operator%(const Tensor& a, const Tensor& b) { return remainder(a, b); }
inline Tensor operator&(const Tensor& a, const Tensor& b) { return bitwise_and(a, b); }
inline Tensor operator|(const Tensor& a, const Tensor& b) { return bitwise_or(a, b); }
inline Tensor operator^(const Tensor& a, const Tensor& b) { return bitwise_xor(a, b); }
inline Tensor operator==(const Tensor& a, const Tensor& b) { return equal(a, b); }
inline Tensor operator!=(const Tensor& a, const Tensor& b) { return not_equal(a, b); }
inline Tensor operator<(const Tensor& a, const Tensor& b) { return less(a, b); }
inline Tensor operator<=(const Tensor& a, const Tensor& b) { return less_equal(a, b); }
inline Tensor operator>(const Tensor& a, const Tensor& b) { return greater(a, b); }
inline Tensor operator>=(const Tensor& a, const Tensor& b) { return greater_equal(a, b); }

/// `a += b` means `a = a + b`. It reuses the memory of `a` if nothing else refers to it.
BK_API Tensor& operator+=(Tensor& a, const Tensor& b);
BK_API Tensor& operator-=(Tensor& a, const Tensor& b);
BK_API Tensor& operator*=(Tensor& a, const Tensor& b);
BK_API Tensor& operator/=(Tensor& a, const Tensor& b);

}  // namespace bk

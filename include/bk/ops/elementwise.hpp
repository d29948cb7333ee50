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

/// The ops of one tensor. Each row declares `Tensor name(const Tensor& x)`, and says what it gives
/// for each element. The Python package has a function for each row, with that text. A NEWER_OP is
/// declared in `bk::qualified`.
#define BK_UNARY_OPS(OP, NEWER_OP)                                                  \
  /* Arithmetic. */                                                                 \
  OP(negative, "-x.")                                                               \
  OP(abs, "The absolute value.")                                                    \
  OP(sign, "x / abs(x), or 0 at 0.")                                                \
  OP(square, "x * x.")                                                              \
  OP(reciprocal, "1 / x. Integers give floats.")                                    \
  OP(round, "The nearest integer. Halves go to the even neighbour.")                \
  OP(floor, "The greatest integer that is not above x.")                            \
  OP(ceil, "The least integer that is not below x.")                                \
  OP(trunc, "The integer part.")                                                    \
  OP(stop_gradient, "The value of x, through which no gradient flows.")             \
  /* Tests, logic and bits. */                                                      \
  OP(isnan, "Whether x is NaN.")                                                    \
  OP(isinf, "Whether x is infinite.")                                               \
  OP(isfinite, "Whether x is neither infinite nor NaN.")                            \
  OP(signbit, "Whether the sign bit is set.")                                       \
  OP(logical_not, "Whether x is false or zero.")                                    \
  OP(bitwise_invert, "~x.")                                                         \
  /* Complex numbers. */                                                            \
  OP(real, "The real part.")                                                        \
  OP(imag, "The imaginary part.")                                                   \
  OP(conj, "The complex conjugate.")                                                \
  OP(angle, "The phase in radians.")                                                \
  OP(abs_squared, "abs(x) squared, with no root taken.")                            \
  /* Elementary functions, real and complex. */                                     \
  OP(sqrt, "The square root.")                                                      \
  OP(exp, "The exponential.")                                                       \
  OP(expm1, "exp(x) - 1, accurate near 0.")                                         \
  OP(log, "The natural logarithm.")                                                 \
  OP(log1p, "log(1 + x), accurate near 0.")                                         \
  OP(log2, "The logarithm to base 2.")                                              \
  OP(log10, "The logarithm to base 10.")                                            \
  OP(sin, "The sine.")                                                              \
  OP(cos, "The cosine.")                                                            \
  OP(tan, "The tangent.")                                                           \
  OP(asin, "The inverse sine.")                                                     \
  OP(acos, "The inverse cosine.")                                                   \
  OP(atan, "The inverse tangent.")                                                  \
  OP(sinh, "The hyperbolic sine.")                                                  \
  OP(cosh, "The hyperbolic cosine.")                                                \
  OP(tanh, "The hyperbolic tangent.")                                               \
  OP(asinh, "The inverse hyperbolic sine.")                                         \
  OP(acosh, "The inverse hyperbolic cosine.")                                       \
  OP(atanh, "The inverse hyperbolic tangent.")                                      \
  /* Functions of real numbers. */                                                  \
  NEWER_OP(sigmoid, "The logistic function, 1 / (1 + exp(-x)), without overflow.")  \
  NEWER_OP(log_sigmoid, "log(sigmoid(x)), accurate in both tails.")                 \
  NEWER_OP(log_ndtr, "The logarithm of the standard normal distribution function.") \
  OP(erf, "The error function.")                                                    \
  OP(erfc, "The complementary error function, 1 - erf(x).")                         \
  OP(lgamma, "log(abs(gamma(x))).")

/// The same for the ops of two tensors: `Tensor name(const Tensor& x1, const Tensor& x2)`.
#define BK_BINARY_OPS(OP, NEWER_OP)                                                          \
  /* Arithmetic. */                                                                          \
  OP(add, "x1 + x2.")                                                                        \
  OP(subtract, "x1 - x2.")                                                                   \
  OP(multiply, "x1 * x2.")                                                                   \
  OP(divide, "x1 / x2. It is true division: integers give float64.")                         \
  OP(floor_divide, "x1 / x2, rounded down.")                                                 \
  OP(remainder, "x1 % x2, which has the sign of x2.")                                        \
  OP(pow, "x1 to the power x2. Among integers, a negative power is truncated towards zero.") \
  OP(copysign, "x1 with the sign of x2.")                                                    \
  NEWER_OP(nextafter, "The next value of the dtype after x1, in the direction of x2.")       \
  /* Selection. */                                                                           \
  OP(maximum, "The greater, or NaN if either is.")                                           \
  OP(minimum, "The lesser, or NaN if either is.")                                            \
  /* Comparisons and logic. */                                                               \
  OP(equal, "x1 == x2.")                                                                     \
  OP(not_equal, "x1 != x2.")                                                                 \
  OP(less, "x1 < x2.")                                                                       \
  OP(less_equal, "x1 <= x2.")                                                                \
  OP(greater, "x1 > x2.")                                                                    \
  OP(greater_equal, "x1 >= x2.")                                                             \
  OP(logical_and, "Whether both are true.")                                                  \
  OP(logical_or, "Whether either is true.")                                                  \
  OP(logical_xor, "Whether exactly one is true.")                                            \
  /* Bits. */                                                                                \
  OP(bitwise_and, "x1 & x2.")                                                                \
  OP(bitwise_or, "x1 | x2.")                                                                 \
  OP(bitwise_xor, "x1 ^ x2.")                                                                \
  OP(bitwise_left_shift, "x1 << x2.")                                                        \
  OP(bitwise_right_shift, "x1 >> x2.")                                                       \
  /* Functions of real numbers. */                                                           \
  OP(atan2, "The angle of the point whose y is x1 and whose x is x2.")                       \
  OP(hypot, "sqrt(x1 * x1 + x2 * x2), without overflow.")                                    \
  OP(logaddexp, "log(exp(x1) + exp(x2)), without overflow.")

#define BK_DECLARE_UNARY(name, doc) BK_API Tensor name(const Tensor& x);
#define BK_DECLARE_BINARY(name, doc) BK_API Tensor name(const Tensor& x1, const Tensor& x2);
#define BK_SKIP(name, doc)
BK_UNARY_OPS(BK_DECLARE_UNARY, BK_SKIP)
BK_BINARY_OPS(BK_DECLARE_BINARY, BK_SKIP)
namespace qualified {
BK_UNARY_OPS(BK_SKIP, BK_DECLARE_UNARY)
BK_BINARY_OPS(BK_SKIP, BK_DECLARE_BINARY)
}  // namespace qualified
#undef BK_SKIP
#undef BK_DECLARE_UNARY
#undef BK_DECLARE_BINARY

/// An absent bound, `{}`, does not limit. NaN propagates.
BK_API Tensor clip(const Tensor& x, const Tensor& low, const Tensor& high);
/// `a` where `condition` is true, and `b` elsewhere. All three broadcast.
BK_API Tensor where(const Tensor& condition, const Tensor& a, const Tensor& b);
/// The complex numbers with these parts, which are real and broadcast.
BK_API Tensor complex(const Tensor& real_part, const Tensor& imaginary_part);

/// The relative and absolute tolerances, `rtol` and `atol`, with NumPy's defaults.
struct CloseOptions {
  double rtol = 1e-5;
  double atol = 1e-8;
  bool equal_nan = false;  ///< Whether NaN is close to NaN.
};

namespace qualified {

/// Whether abs(a - b) is at most atol + rtol * abs(b). An infinity is close to itself alone.
BK_API Tensor isclose(const Tensor& a, const Tensor& b, const CloseOptions& options = {});
/// Whether that holds everywhere, as a 0-d tensor.
BK_API Tensor allclose(const Tensor& a, const Tensor& b, const CloseOptions& options = {});

}  // namespace qualified

/// `negative`.
inline Tensor operator-(const Tensor& x) { return negative(x); }
/// `logical_not`.
inline Tensor operator!(const Tensor& x) { return logical_not(x); }
/// `bitwise_invert`.
inline Tensor operator~(const Tensor& x) { return bitwise_invert(x); }
/// `add`.
inline Tensor operator+(const Tensor& a, const Tensor& b) { return add(a, b); }
/// `subtract`.
inline Tensor operator-(const Tensor& a, const Tensor& b) { return subtract(a, b); }
/// `multiply`, of each pair of elements. The matrix product is `matmul`.
inline Tensor operator*(const Tensor& a, const Tensor& b) { return multiply(a, b); }
/// `divide`: integers give float64.
inline Tensor operator/(const Tensor& a, const Tensor& b) { return divide(a, b); }
/// `remainder`, which has the sign of `b`, unlike C++'s.
inline Tensor operator%(const Tensor& a, const Tensor& b) { return remainder(a, b); }
/// `bitwise_and`, which also joins conditions.
inline Tensor operator&(const Tensor& a, const Tensor& b) { return bitwise_and(a, b); }
/// `bitwise_or`, which also joins conditions.
inline Tensor operator|(const Tensor& a, const Tensor& b) { return bitwise_or(a, b); }
/// `bitwise_xor`. A power is `pow`.
inline Tensor operator^(const Tensor& a, const Tensor& b) { return bitwise_xor(a, b); }
/// `equal`: a bool for each element. To compare whole tensors, see `allclose` and `compare`.
inline Tensor operator==(const Tensor& a, const Tensor& b) { return equal(a, b); }
/// `not_equal`.
inline Tensor operator!=(const Tensor& a, const Tensor& b) { return not_equal(a, b); }
/// `less`.
inline Tensor operator<(const Tensor& a, const Tensor& b) { return less(a, b); }
/// `less_equal`.
inline Tensor operator<=(const Tensor& a, const Tensor& b) { return less_equal(a, b); }
/// `greater`.
inline Tensor operator>(const Tensor& a, const Tensor& b) { return greater(a, b); }
/// `greater_equal`.
inline Tensor operator>=(const Tensor& a, const Tensor& b) { return greater_equal(a, b); }

/// `a += b` means `a = a + b`. It reuses the memory of `a` if nothing else refers to it.
BK_API Tensor& operator+=(Tensor& a, const Tensor& b);
/// `a = a - b`, in the same way.
BK_API Tensor& operator-=(Tensor& a, const Tensor& b);
/// `a = a * b`, in the same way.
BK_API Tensor& operator*=(Tensor& a, const Tensor& b);
/// `a = a / b`, in the same way.
BK_API Tensor& operator/=(Tensor& a, const Tensor& b);

}  // namespace bk

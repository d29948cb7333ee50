#pragma once

#include <string_view>

#include "bk/ops/creation.hpp"
#include "bk/ops/elementwise.hpp"
#include "bk/ops/rearrange.hpp"
#include "bk/ops/shape.hpp"
#include "bk/signal.hpp"
#include "ops/operands.hpp"
#include "src/core/fail.hpp"

/// What the functions of signal processing share. They move the samples to the last axis.
namespace bk::detail {

/// The dtype in which samples of `dtype` are worked on. Integers give float64.
constexpr DType sample_dtype(DType dtype) { return is_inexact(dtype) ? widened(dtype) : float64; }

/// `x` in the precision of `dtype`. It stays real or complex.
inline Tensor in_precision(const Tensor& x, DType dtype) {
  const DType real = real_dtype(dtype);
  return astype(x, is_complex(x.dtype()) ? promote_types(real, complex64) : real);
}

/// The quotient rounded up, for a positive divisor.
constexpr std::int64_t divide_up(std::int64_t dividend, std::int64_t divisor) {
  return dividend / divisor + static_cast<int>(dividend % divisor > 0);
}

/// The shape of `x` with `sizes` in place of its last axis.
Shape with_samples(const Tensor& x, const Shape& sizes);

inline Tensor samples_of(const Tensor& x, const Slice& range) { return slice_axis(x, -1, range); }

/// The samples from `start` to before `stop` of `x` continued both ways. The range must meet `x`.
Tensor stretch_of(const Tensor& x, std::int64_t start, std::int64_t stop,
                  Boundary boundary = Boundary::zero);

/// Checks that `x` is a vector with an element or more, or a scalar, and gives it as a vector.
Tensor as_coefficients(std::string_view op, std::string_view called, const Tensor& x);

/// The elements of a real `x`, for a check. There are none if it is traced or batched.
std::vector<double> known_values(const Tensor& x);

/// Checks that `fs` is a positive scalar, and gives it in float64.
Tensor as_sample_rate(std::string_view op, const Tensor& fs);

}  // namespace bk::detail

#pragma once

#include "ops/complex_math.hpp"
#include "src/core/step.hpp"

namespace bk::detail {

inline Number multiply_operands(Numbers x) { return math::multiply(x[0], x[1]); }

/// A product as one Kernel, for devices that decline it and for dtypes that they are not offered.
/// The axes of the result are added first, in order, and then those that are summed over.
class SumOfProducts {
 public:
  SumOfProducts(const Tensor& a, const Tensor& b)
      : a_(a), b_(b), left_{{}, data_of(a).layout.offset}, right_{{}, data_of(b).layout.offset} {}

  void keep_axis(std::int64_t size, std::int64_t left_stride, std::int64_t right_stride) {
    sum_axis(size, left_stride, right_stride);
    kept_ = domain_.size();
  }

  void sum_axis(std::int64_t size, std::int64_t left_stride, std::int64_t right_stride) {
    if (size == 1) return;
    domain_.push_back(size);
    left_.strides.push_back(left_stride);
    right_.strides.push_back(right_stride);
  }

  /// `formula` is `multiply_operands` under the op's name.
  Tensor result(const Formula& formula, const Shape& shape, DType dtype, Device& device) const {
    Step step(formula, domain_, dtype);
    step.device = &device;
    step.read(a_, dtype, left_);
    step.read(b_, dtype, right_);
    step.reduce(dtype == bool_ ? Reducer::max : Reducer::sum,
                first_axes(domain_.size()) & ~first_axes(kept_));
    step.shape = shape;
    return submit(step);
  }

 private:
  const Tensor& a_;
  const Tensor& b_;
  Layout left_;
  Layout right_;
  Shape domain_;
  int kept_ = 0;
};

}  // namespace bk::detail

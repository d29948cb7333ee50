#pragma once

#include "calls.hpp"

/// The reductions with their options as plain arguments, for both functions and methods.
namespace bk::python {

template <Tensor (*op)(In, const Axes&, const ReduceOptions&)>
Tensor reduced(In x, const Axes& axes, bool keepdims) {
  return op(x, axes, {.keepdims = keepdims});
}

template <Tensor (*op)(In, const Axes&, const SumOptions&)>
Tensor totalled(In x, const Axes& axes, std::optional<DType> dtype, bool keepdims) {
  return op(x, axes, {.keepdims = keepdims, .dtype = dtype});
}

template <Tensor (*op)(In, const Axes&, const VarianceOptions&)>
Tensor spread(In x, const Axes& axes, double correction, bool keepdims) {
  return op(x, axes, {.keepdims = keepdims, .ddof = correction});
}

}  // namespace bk::python

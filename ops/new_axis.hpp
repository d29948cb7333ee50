#pragma once

#include <string_view>

#include "bk/tensor.hpp"
#include "src/core/fail.hpp"

namespace bk::detail {

/// The place of an axis that `op` adds to `x`, as a position in [0, rank]. One that is out of range
/// is a `Failure`, which is ValueError or IndexError.
template <class Failure>
int normalize_new_axis(std::string_view op, int axis, const Tensor& x) {
  const int rank = x.ndim();
  if (axis < -rank - 1 || axis > rank) {
    fail<Failure>(
        "{}: axis {} is out of range for a tensor of rank {}. The new axis may be from {} to {}",
        op, axis, rank, -rank - 1, rank);
  }
  return axis < 0 ? axis + rank + 1 : axis;
}

}  // namespace bk::detail

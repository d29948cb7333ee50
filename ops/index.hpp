#pragma once

#include "bk/ops/index.hpp"

namespace bk::detail {

/// 0, 1, ... along one axis of `x`, in a shape that broadcasts against it.
Tensor coordinates(const Tensor& x, int axis);

/// The transpose of `take_along_axis`: zeros of `shape`, with `values` added at `indices`.
Tensor add_along_axis(const Shape& shape, const Tensor& indices, const Tensor& values, int axis);

}  // namespace bk::detail

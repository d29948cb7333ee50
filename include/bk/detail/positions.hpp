#pragma once

#include "bk/tensor.hpp"

namespace bk::detail {

/// The int64 positions, from 0, that `take(x, indices, axis)` would read. It fails as that would.
BK_API Tensor checked_positions(const Tensor& x, const Tensor& indices, int axis);

}  // namespace bk::detail

#pragma once

#include <string_view>

#include "bk/tensor.hpp"

namespace bk::detail {

/// The place of an axis that `op` adds to `x`, as a position in [0, rank]. One that is out of range
/// is an IndexError, as in the array API standard.
int normalize_new_axis(std::string_view op, int axis, const Tensor& x);

}  // namespace bk::detail

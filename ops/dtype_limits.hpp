#pragma once

#include <cstdint>
#include <limits>

#include "bk/tensor.hpp"

namespace bk::detail {

/// A scalar that no element of this dtype is below, or above.
inline Tensor extreme_of(DType dtype, bool highest) {
  const int spare_bits = 64 - 8 * static_cast<int>(itemsize(dtype));
  if (dtype == bool_) return highest;
  if (is_unsigned_integer(dtype)) return highest ? UINT64_MAX >> spare_bits : 0;
  if (is_signed_integer(dtype)) return (highest ? INT64_MAX : INT64_MIN) >> spare_bits;
  return (highest ? 1 : -1) * std::numeric_limits<double>::infinity();
}

}  // namespace bk::detail

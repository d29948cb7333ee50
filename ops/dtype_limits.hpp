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

/// The gap between 1 and the next value of a floating dtype, or of a complex one's parts.
constexpr double epsilon_of(DType dtype) {
  switch (real_dtype(dtype)) {
    case float16: return 0x1p-10;
    case bfloat16: return 0x1p-7;
    case float32: return 0x1p-23;
    default: return 0x1p-52;
  }
}

}  // namespace bk::detail

#pragma once

#include "src/core/transform_levels.hpp"

namespace bk::detail {

/// Unwraps `x` from the `vmap` of `level`, with the batch as a first axis of `size`. An `x` that is
/// not batched there is broadcast, on `device` if it is a host scalar.
Tensor members_of(const Tensor& x, std::uint64_t level, std::int64_t size, Device* device);

}  // namespace bk::detail

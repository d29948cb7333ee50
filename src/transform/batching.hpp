#pragma once

#include "src/core/transform_levels.hpp"

namespace bk::detail {

/// The members of `x` at the `vmap` of `level`, along a first axis of `size`. If they do not vary,
/// they are broadcast on `device`.
Tensor members_of(const Tensor& x, std::uint64_t level, std::int64_t size, Device* device);

}  // namespace bk::detail

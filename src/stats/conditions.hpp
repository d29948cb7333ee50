#pragma once

#include <optional>

#include "bk/tensor.hpp"

/// Guards that cost nothing where they are known not to be needed, as with data that a compiled
/// function captures.
namespace bk::stats {

using In = const Tensor&;

/// Whether any element of `condition` is true. Absent if it has no values to read.
std::optional<bool> holds_anywhere(In condition);
inline bool is_never(In condition) { return holds_anywhere(condition) == false; }

/// `x` with `replacement` where `condition` is true. If that is nowhere, `x` is not broadcast.
Tensor replaced(In x, In condition, In replacement);

/// How far from 1 the sum of a simplex, or of the squares in a row of a correlation factor, may be.
constexpr double unit_tolerance(DType dtype) { return dtype == float64 ? 1e-6 : 1e-4; }

}  // namespace bk::stats

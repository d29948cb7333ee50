#pragma once

#include "src/core/staged_function.hpp"

namespace bk::detail {

/// Chooses the values that each step of a loop saves for the backward pass, which computes the rest
/// again. They are the fewest bytes from which it can, without repeating a costly op.
///
/// `backward` is the backward part of a step. The first `forward_values` of its recording belong to
/// the forward part. `state` are the values that only saving can bring back. `rows` are those of
/// the loop's inputs, which like its invariants are at hand anyway.
std::vector<int> choose_residuals(const StagedFunction& backward, int forward_values,
                                  const std::vector<int>& state, const std::vector<int>& rows);

}  // namespace bk::detail

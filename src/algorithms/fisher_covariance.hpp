#pragma once

#include <cstddef>

#include "src/algorithms/vector_loops.hpp"

namespace bk::detail {

/// Orthonormal directions, one row after another, with the variance along each.
struct PrincipalAxes {
  Vector directions;
  Vector variances;
};

/// The covariance S of the Gaussian of least Fisher divergence from some draws, which solves
/// S cov(gradients) S = cov(draws). Both have a row of `size` for each draw, and are centred. Where
/// they tell nothing, the variance is 1. It is empty if they are not finite.
PrincipalAxes fisher_covariance(Values draws, Values gradients, std::size_t size);

}  // namespace bk::detail

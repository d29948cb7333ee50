#pragma once

#include "src/algorithms/nuts_kernel.hpp"

namespace bk::detail {

/// Moves a chain's start uphill if it is far out in the tails, and otherwise leaves it.
///
/// A random start of a Poisson regression can have a log density of -1e50. There the rounding of
/// the energy alone looks like a divergence, so warm-up would shrink the step until the chain
/// froze.
void leave_far_tails(Point& point, const NutsKernel::Evaluate& evaluate);

}  // namespace bk::detail

#pragma once

#include <vector>

#include "src/transform/launch_plan.hpp"

namespace bk::detail {

/// Finds pairs of like loops that do not depend on each other, such as the two directions of a
/// recurrent layer. It moves the first of each up to the second, and marks it `beside_next`.
void pair_independent_loops(LaunchPlan& plan, const plugin::SideBySide& device);

}  // namespace bk::detail

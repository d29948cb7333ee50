#pragma once

#include "src/transform/inlining.hpp"

/// Reductions do not nest in a Kernel. So a short sum within another reduction, such as a squared
/// distance within the search for the nearest point, is written out as additions.
namespace bk::detail {

bool is_short_sum(const Step& step);

/// A root that stores the sum, with a term for each of its points.
Root written_out(const StepNode& sum);

}  // namespace bk::detail

#pragma once

#include "laplace.hpp"
#include "quasi_newton.hpp"

namespace bk::workloads {

/// A search over the parameters of `laplace`, which was made from `design`, at its starting values.
QuasiNewton start_search(Laplace& laplace, const MixedDesign& design, FixedEffects fixed,
                         const QuasiNewton::Limits& limits);

}  // namespace bk::workloads

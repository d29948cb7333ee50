#pragma once

#include <vector>

#include "bk/plugin/kernel.hpp"

namespace bk::cpu {

/// The axes to vectorise that `estimate` finds cheapest: one outer axis, or at most one in each of
/// `nests`.
template <class Estimate>
plugin::AxisMask cheapest_vector_axes(const plugin::Kernel& kernel,
                                      const std::vector<plugin::AxisMask>& nests,
                                      Estimate estimate) {
  using plugin::AxisMask, plugin::axis_bit, plugin::has_axis;
  AxisMask best = 0;
  double least = estimate(0);
  const auto consider = [&](AxisMask vector) {
    if (const double cost = estimate(vector); cost <= least) {
      least = cost;
      best = vector;
    }
  };
  // Inner axes are added one at a time, each time the one that helps most.
  for (AxisMask chosen = 0;; chosen = best) {
    AxisMask taken = kernel.outer;
    for (const AxisMask nest : nests) taken |= (nest & chosen) != 0 ? nest : 0;
    for (int axis = 0; axis < kernel.rank; ++axis) {
      if (!has_axis(taken | chosen, axis)) consider(chosen | axis_bit(axis));
    }
    if (best == chosen) break;
  }
  for (int axis = 0; axis < kernel.rank; ++axis) {
    if (has_axis(kernel.outer, axis)) consider(axis_bit(axis));
  }
  return best;
}

}  // namespace bk::cpu

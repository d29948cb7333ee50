#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "bk/export.hpp"
#include "bk/plugin/kernel.hpp"

/// Interval analysis: what a Kernel's values are known to lie between, whatever its buffers hold.
namespace bk::plugin {

/// From `low` to `high`, with both ends included. A floating value may also be NaN.
struct Bounds {
  /// Whether all of it lies from `least` to `greatest`.
  bool within(double least, double greatest) const { return low >= least && high <= greatest; }

  double low = -HUGE_VAL;
  double high = HUGE_VAL;
};

/// `earlier` has the bounds of the Kernel's values so far, among which are the operands.
BK_API Bounds bounds_of(const Kernel& kernel, const Value& value, std::span<const Bounds> earlier);

/// Those of each value.
BK_API std::vector<Bounds> bounds_of(const Kernel& kernel);

}  // namespace bk::plugin

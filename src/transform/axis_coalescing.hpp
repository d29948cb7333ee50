#pragma once

#include <array>
#include <vector>

#include "bk/plugin/kernel.hpp"

namespace bk::detail {

/// An access's record in `plugin::Geometry`.
struct AccessSizes {
  std::int64_t offset;
  std::int64_t step;
  std::int64_t count;
  std::array<std::int64_t, plugin::max_axes> strides;

  friend bool operator==(const AccessSizes&, const AccessSizes&) = default;
};

/// Gives `kernel` its rank and fixed sizes. Axes that everything runs through as one are merged
/// first.
void fix_sizes(plugin::Kernel& kernel, std::vector<std::int64_t> extents,
               const std::vector<AccessSizes>& records);

}  // namespace bk::detail

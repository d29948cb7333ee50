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

/// Sets the rank and `fixed_sizes` of `kernel`, after coalescing each pair of axes that every
/// access can walk as one and that no axis mask tells apart.
void fix_sizes(plugin::Kernel& kernel, std::vector<std::int64_t> extents,
               const std::vector<AccessSizes>& records);

}  // namespace bk::detail

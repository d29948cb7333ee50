#pragma once

#include "bk/workloads/detection.hpp"

/// The targets that share a cell, told apart by the directions that their waves come from.
namespace bk::workloads {

/// Each cell has room for the same number of targets. Both members are [cells, targets].
struct Directions {
  Tensor sines;  ///< Of the angles from broadside.
  Tensor found;  ///< Whether the place holds a target. One in each cell always does.
};

/// `cells` is [cells, channels], each with a total power of 1. A target after the first must
/// account for more of that than its cell's `floor`.
Directions find_directions(const Backend& backend, const Tensor& cells, const Tensor& floor,
                           const DetectionOptions& options);

/// The targets' powers in `values`, which are [cells, n, channels], as [cells, n, targets]. They
/// are those of the sum of waves that fits best.
Tensor wave_powers(const Backend& backend, const Directions& directions, const Tensor& values);

}  // namespace bk::workloads

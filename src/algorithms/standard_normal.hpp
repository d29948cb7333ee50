#pragma once

#include <random>
#include <span>

#include "bk/export.hpp"

namespace bk::detail {

/// Fills `values` with standard Gaussian draws, several times as fast as the standard library does.
BK_API void draw_standard_normal(std::span<double> values, std::mt19937_64& random);

/// A uniform draw from [0, 1).
inline double draw_uniform(std::mt19937_64& random) {
  return static_cast<double>(random() >> 11) * 0x1p-53;
}

}  // namespace bk::detail

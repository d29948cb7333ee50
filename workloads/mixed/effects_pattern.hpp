#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "bk/ops/sparse.hpp"

namespace bk::workloads {

/// A way of grouping the rows, with `width` random effects at each of its levels.
struct GroupingFactor {
  std::vector<std::int64_t> level;  ///< Of each row.
  std::int64_t levels = 0;
  std::int64_t width = 0;
};

/// Where the precision matrix of all random effects, H = I + Z' W Z, is not zero.
///
/// The effects are in the order of factor, column and level. The first factor is the "lead", and
/// should be the largest: its part of H has a small block for each level, and is eliminated first.
/// That leaves the Schur complement, S = D - B' A^-1 B, over the "rest".
///
///     H = | A   B |
///         | B'  D |
struct EffectsPattern {
  /// A pattern that is too large for memory is an UnsupportedError.
  EffectsPattern(const std::vector<GroupingFactor>& factors, Device& device);

  std::int64_t lead_levels;
  std::int64_t lead_width;
  std::int64_t rest = 0;  ///< The number of its effects.
  Tensor effects;         ///< [columns of all factors, rows]: the effects that each row has.

  // The entries of B: a lead level and an effect of the rest that share a row.
  Tensor entry_of_row;  ///< [columns of the rest, rows]
  Tensor entry_level;
  Tensor entry_effect;

  // Places in the values of S, which is dense unless `sparse` has its pattern.
  std::optional<SparseMatrix> sparse;
  std::int64_t value_count = 0;
  Tensor diagonal_places;
  Tensor row_places;  ///< [columns of the rest, the same, rows]
  /// Each two entries at one lead level add to S. These are absent if B is full enough that a dense
  /// product is quicker.
  Tensor pair_first;
  Tensor pair_second;
  Tensor pair_places;
};

}  // namespace bk::workloads

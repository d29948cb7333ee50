#pragma once

#include <vector>

#include "bk/plugin/bounds.hpp"

namespace bk::cpu::native {

/// A Kernel computes every integer in 64 bits. This finds where fewer give the same results, so
/// that a vector of int8 has eight times the lanes.
struct IntegerWidths {
  explicit IntegerWidths(const plugin::Kernel& kernel);

  /// Whether an int64 value is known to fit in 32 bits, with room for one addition.
  bool is_small(plugin::ValueId id) const { return bounds[id].within(-0x1p30, 0x1p30); }

  std::vector<plugin::Bounds> bounds;
  /// For each value, the bits in which it can be computed, or for a comparison its operands
  /// compared. Those of a sum that is wrapped to int8 are 8. It is 64 for a float.
  std::vector<int> bits;
  /// For a comparison in fewer than 64 bits, whether its operands are unsigned in those.
  std::vector<bool> is_unsigned;
};

/// Whether the low bits of the operation's result follow from the low bits of its operands.
bool wraps(plugin::Op op);

}  // namespace bk::cpu::native

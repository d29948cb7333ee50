#pragma once

#include "bk/plugin/kernel.hpp"
#include "ir_builder.hpp"
#include "target.hpp"

namespace bk::cpu::native {

struct Approximation {
  Val value;
  /// The lanes in which it does not hold. Absent if there are none.
  Val outside = {};
};

/// Whether `op` is one of the elementary functions that are written out in place.
bool has_approximation(plugin::Op op, const Target& target);
Approximation approximate(plugin::Op op, const Val& x, const Val& y);

}  // namespace bk::cpu::native

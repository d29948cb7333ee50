#pragma once

#include "bk/plugin/kernel.hpp"
#include "ir_builder.hpp"
#include "target.hpp"

/// Inline vector code for exp, log, sin, cos, tanh, hypot and fmod.
namespace bk::cpu::native {

struct Approximation {
  Val value;
  /// The lanes outside the approximation's range, which need the library function. Absent if it
  /// holds everywhere.
  Val outside = {};
};

/// Whether `op` is emitted inline on this target.
bool has_approximation(plugin::Op op, DType type, const Target& target);
Approximation approximate(plugin::Op op, const Val& x, const Val& y);

}  // namespace bk::cpu::native

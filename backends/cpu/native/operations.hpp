#pragma once

#include <vector>

#include "ir_builder.hpp"
#include "kernel_abi.hpp"
#include "target.hpp"

namespace bk::cpu::native {

/// Whether native code always does this operation by calling one of the tile interpreter's
/// precompiled loops.
bool is_called_out(plugin::Op op, DType type, const Target& target);

Val extreme(bool greatest, DType type, const Val& a, const Val& b);

/// a < b, or a <= b.
Val ordered(bool or_equal, DType type, const Val& a, const Val& b);

/// Writes a Kernel's scalar operations, as bk/plugin/scalar.hpp defines them.
class Operations {
 public:
  Operations(IrBuilder& ir, const Target& target) : ir_(ir), target_(target) {}

  /// A conversion, a narrowing or one of BK_SCALAR_OPS, on operands of type `from`.
  Val apply(const plugin::Value& value, DType from, const Val& a, const Val& b);
  /// Only the first `active` lanes are checked.
  Val check_index(const Val& index, const Val& size, int active);

  std::vector<Loop> loops;  ///< For `Host::loops`.

 private:
  Val host_word(std::size_t offset);
  Val call_out(plugin::Op op, DType type, const Val& a, const Val& b);

  IrBuilder& ir_;
  Target target_;
};

}  // namespace bk::cpu::native

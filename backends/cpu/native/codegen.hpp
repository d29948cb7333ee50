#pragma once

#include <string>
#include <vector>

#include "kernel_abi.hpp"
#include "loop_plan.hpp"
#include "operations.hpp"

/// Generates the LLVM IR for a Plan.
namespace bk::cpu::native {

struct Source {
  std::string text;  ///< LLVM IR that defines `run`, an Entry.
  /// The tile interpreter's precompiled loops that it calls, for `Host::loops`.
  std::vector<Loop> loops;
};

Source generate_llvm_ir(const Plan& plan);

/// Writes all of a Plan's loops into a larger function. Its Kernel has no scalars. `partial_sums`
/// are as for an Entry.
void inline_kernel(const Plan& plan, IrBuilder& ir, Operations& operations,
                   std::vector<Val> buffers, const std::vector<Val>& partial_sums);

}  // namespace bk::cpu::native

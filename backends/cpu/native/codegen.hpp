#pragma once

#include <string>
#include <vector>

#include "kernel_abi.hpp"
#include "loop_plan.hpp"

/// Generates the LLVM IR for a Plan.
namespace bk::cpu::native {

struct Source {
  std::string text;  ///< LLVM IR that defines `run`, an Entry.
  /// The tile interpreter's precompiled loops that it calls, for `Host::loops`.
  std::vector<Loop> loops;
};

Source generate_llvm_ir(const Plan& plan);

}  // namespace bk::cpu::native

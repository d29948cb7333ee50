#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "bk/export.hpp"

namespace bk::cpu {

/// What the optional module libbk_llvm.so offers. Any thread may call it, and failure is a
/// BackendError.
struct Jit {
  /// All that machine code depends on beside its source: LLVM's version and the processor.
  std::string target;
  /// From LLVM's textual IR to an object file.
  std::string (*compile)(const std::string& source);
  /// The address of the object's function `run`, which stays in memory while the pointer lives.
  std::shared_ptr<void> (*load)(std::string_view object);
};

}  // namespace bk::cpu

extern "C" BK_API const bk::cpu::Jit* bk_llvm_jit();

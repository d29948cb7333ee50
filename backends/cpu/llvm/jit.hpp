#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "bk/export.hpp"

namespace bk::cpu {

/// What the optional module libbk_llvm.so offers. Any thread may call it, and failure is a
/// BackendError.
struct Jit {
  /// With the processor, this is all that machine code depends on beside its source.
  std::string version;
  /// The processor that runs this process, with its features.
  std::string host;
  /// From LLVM's textual IR to an object file. An empty `processor` is the host's.
  std::string (*compile)(const std::string& source, const std::string& processor);
  /// The address of the object's function `run`, which stays in memory while the pointer lives.
  std::shared_ptr<void> (*load)(std::string_view object);
};

}  // namespace bk::cpu

extern "C" BK_API const bk::cpu::Jit* bk_llvm_jit();

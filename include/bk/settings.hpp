#pragma once

#include <optional>
#include <string>

#include "bk/dtype.hpp"
#include "bk/export.hpp"

namespace bk {

/// How to choose and start a backend. What is left absent comes from the environment, then the
/// configuration file, then the default.
struct Settings {
  /// "cpu" (the default), "reference", "cuda:0", "auto" or a module's name, in any letter case.
  std::optional<std::string> backend = {};
  /// The working precision: float32 (the default) or float64.
  std::optional<DType> precision = {};
  /// The most threads that one operation uses. 0, the default, means one for each core.
  std::optional<int> threads = {};
  /// The most freed memory that the device keeps for reuse. The default is 2048.
  std::optional<int> memory_cache_mb = {};
  /// Forbids choices made by timing, such as measured FFT plans, whose last bits can vary.
  std::optional<bool> deterministic = {};
  /// Lets `cpu` turn compiled functions into machine code, if it has its LLVM module. The default
  /// is true.
  std::optional<bool> native_code = {};
};

/// `settings` with every member present. A program's own `defaults` rank just above the library's.
/// A malformed variable or file is a ConfigError.
BK_API Settings resolve(const Settings& settings = {}, const Settings& defaults = {});

}  // namespace bk

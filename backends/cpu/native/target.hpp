#pragma once

#include <cmath>
#include <string_view>

#include "vector.hpp"

namespace bk::cpu::native {

/// The instruction set that native code is made for. By default, it is that of the tiles.
struct Target {
  int vector_bytes = cpu::vector_bytes;
  bool has_fma = cpu::has_fma;
  /// As LLVM names it, such as "x86-64-v3". Empty for the one that runs this process.
  std::string_view processor = {};
};

}  // namespace bk::cpu::native

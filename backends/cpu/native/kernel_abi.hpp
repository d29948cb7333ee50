#pragma once

#include <cstdint>

#include "bk/plugin/kernel.hpp"
#include "tiles/instruction.hpp"

namespace bk::cpu::native {

/// What generated code may use of the process. It reads the members as 64-bit words, so that it
/// holds no address and can be kept on disk.
struct Host {
  /// Runs one of `loops` over `lanes` values.
  void (*run_loop)(Loop loop, void* out, void* a, void* b, int64_t lanes);
  const Loop* loops;
  int64_t bad_index = 0;
  int64_t bad_size = 0;
};

/// Runs the trips from `begin` to `end` of the loop that threads share, and adds into an array of
/// doubles for each sink that reduces or scatters. It gives 1 if an index is out of range.
using Entry = int (*)(void* const* buffers, const plugin::Word* scalars,
                      double* const* partial_sums, Host* host, int64_t begin, int64_t end);

inline constexpr const char* entry_parameters =
    "ptr %buffers, ptr %scalars, ptr %partial_sums, ptr %host, i64 %begin, i64 %end";

}  // namespace bk::cpu::native

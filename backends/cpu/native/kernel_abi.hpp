#pragma once

#include <cstdint>
#include <exception>

#include "bk/plugin/device.hpp"
#include "tiles/instruction.hpp"

/// The calling convention between the library and generated code.
namespace bk::cpu::native {

/// Callbacks and error fields for generated code, which reads the members as 64-bit words. Passing
/// them keeps addresses out of the code, so that it can be cached on disk.
struct Host {
  /// Runs one of `loops` over `lanes` values.
  void (*run_loop)(Loop loop, void* out, void* a, void* b, int64_t lanes);
  const Loop* loops;
  int64_t bad_index = 0;
  int64_t bad_size = 0;
  /// A loop calls this now and then. It sets `interruption` if it gives 1.
  int (*is_interrupted)(Host* host) = nullptr;
  std::exception_ptr* interruption = nullptr;
  /// Launches one of `calls` for a loop, and stops it in the same way if that throws.
  int (*launch)(Host* host, int64_t call, void* const* buffers, int64_t count) = nullptr;
  const std::shared_ptr<const plugin::Work>* calls = nullptr;
};

/// What an Entry gives, if not 0.
enum Failure : int { index_out_of_range = 1, interrupted = 2 };

/// The type of the partial sums of values of a compute type.
constexpr DType partial_sum_type(DType type) {
  return is_floating(type) ? float64 : type == uint64 ? uint64 : int64;
}

/// Runs the trips from `begin` to `end` of the loop that threads share, and adds into an array of
/// partial sums for each sink that reduces or scatters. That of an argmin or argmax has the extreme
/// values, and then their positions.
using Entry = int (*)(void* const* buffers, const plugin::Word* scalars, void* const* partial_sums,
                      Host* host, int64_t begin, int64_t end);

inline constexpr const char* entry_parameters =
    "ptr %buffers, ptr %scalars, ptr %partial_sums, ptr %host, i64 %begin, i64 %end";

}  // namespace bk::cpu::native

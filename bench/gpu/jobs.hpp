#pragma once

#include <cstdint>

namespace bk::bench {

/// The side of the square arrays in elementwise work and reductions. The other sizes follow from
/// it.
inline constexpr std::int64_t full_side = 8192;

void add_gpu_library_benchmarks(std::int64_t side);
void add_gpu_direct_benchmarks(std::int64_t side);

}  // namespace bk::bench

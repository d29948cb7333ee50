#pragma once

#include <cstddef>
#include <cstdint>

namespace bk::cuda {

/// Sizes along `x`, `y` and `z`, as in CUDA's dim3.
struct Dimensions {
  std::int64_t x = 1;
  std::int64_t y = 1;
  std::int64_t z = 1;
};

/// What CUDA C++ puts between the triple angle brackets of a launch.
struct LaunchOptions {
  Dimensions grid = {};          ///< In blocks. If a side is 0, nothing runs.
  Dimensions block = {};         ///< In threads.
  std::size_t shared_bytes = 0;  ///< For an `extern __shared__` array.
};

}  // namespace bk::cuda

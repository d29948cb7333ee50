#pragma once

#include <cstddef>
#include <cstdint>

namespace bk::cuda {

struct Dimensions {
  std::int64_t x = 1;
  std::int64_t y = 1;
  std::int64_t z = 1;
};

struct LaunchOptions {
  Dimensions grid = {};          ///< In blocks. If a side is 0, nothing runs.
  Dimensions block = {};         ///< In threads.
  std::size_t shared_bytes = 0;  ///< For an `extern __shared__` array.
};

}  // namespace bk::cuda

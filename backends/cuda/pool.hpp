#pragma once

#include <atomic>
#include <cstddef>

#include "runtime.hpp"

namespace bk::cuda {

/// Device memory that is allocated and freed in the order of one stream. The device must be
/// current.
class Pool {
 public:
  Pool(int device, cudaStream_t stream, std::size_t cache_bytes);

  /// Null if there is no room.
  void* allocate(std::size_t bytes);
  /// Freeing fails only on a device that has failed for good, which the next call reports.
  void deallocate(void* memory, std::size_t bytes) noexcept;

  /// Gives the driver what exceeds the cache's size. Only memory that the stream is done with can
  /// go.
  void trim();

 private:
  cudaStream_t stream_;
  std::size_t cache_bytes_;
  Owned<cudaMemPool_t, cudaMemPoolDestroy> pool_;
  std::atomic<std::size_t> live_bytes_ = 0;
  std::atomic<std::size_t> freed_bytes_ = 0;  ///< Since the last trim.
};

}  // namespace bk::cuda

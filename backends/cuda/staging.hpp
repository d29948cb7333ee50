#pragma once

#include <array>
#include <cstddef>
#include <mutex>

#include "runtime.hpp"

namespace bk::cuda {

/// Transfers through two buffers of pinned memory, so that the host works on one while the device
/// works on the other. The device must be current.
class Staging {
 public:
  explicit Staging(cudaStream_t stream);

  /// Waits for the stream only when both buffers are full.
  void upload(void* destination, const void* source, std::size_t bytes);
  void download(void* destination, const void* source, std::size_t bytes);

 private:
  struct Buffer {
    Owned<std::byte*, cudaFreeHost> memory;
    Event idle;
  };

  void mark(const Buffer& buffer) const;
  static void await(const Buffer& buffer);

  cudaStream_t stream_;
  std::mutex mutex_;
  std::array<Buffer, 2> buffers_;
  std::size_t used_ = 0;  ///< Of the first buffer, by uploads that may be pending.
};

}  // namespace bk::cuda

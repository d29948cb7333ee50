#include "staging.hpp"

#include <algorithm>
#include <cstring>

namespace bk::cuda {
namespace {

constexpr std::size_t buffer_bytes = std::size_t{4} << 20;

}  // namespace

Staging::Staging(cudaStream_t stream) : stream_(stream) {
  for (Buffer& buffer : buffers_) {
    void* memory = nullptr;
    check(cudaHostAlloc(&memory, buffer_bytes, cudaHostAllocDefault), "allocate pinned memory");
    buffer.memory.reset(static_cast<std::byte*>(memory));
    buffer.idle = make_event();
  }
}

void Staging::mark(const Buffer& buffer) const {
  check(cudaEventRecord(buffer.idle.get(), stream_), "record an event");
}

void Staging::await(const Buffer& buffer) {
  check(cudaEventSynchronize(buffer.idle.get()), "finish its work");
}

void Staging::upload(void* destination, const void* source, std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  for (std::size_t done = 0; done < bytes;) {
    if (used_ == buffer_bytes) {
      mark(buffers_[0]);
      await(buffers_[1]);
      std::swap(buffers_[0], buffers_[1]);
      used_ = 0;
    }
    const std::size_t piece = std::min(bytes - done, buffer_bytes - used_);
    std::byte* staged = buffers_[0].memory.get() + used_;
    std::memcpy(staged, static_cast<const std::byte*>(source) + done, piece);
    check(cudaMemcpyAsync(static_cast<std::byte*>(destination) + done, staged, piece,
                          cudaMemcpyHostToDevice, stream_),
          "copy to the device");
    done += piece;
    used_ = (used_ + piece + 255) / 256 * 256;
  }
}

void Staging::download(void* destination, const void* source, std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  // The stream runs pending uploads first, so both buffers are free when these copies fill them.
  const auto buffer = [&](std::size_t at) -> const Buffer& {
    return buffers_[at / buffer_bytes % 2];
  };
  const auto fetch = [&](std::size_t at) {
    if (at >= bytes) return;
    check(cudaMemcpyAsync(buffer(at).memory.get(), static_cast<const std::byte*>(source) + at,
                          std::min(buffer_bytes, bytes - at), cudaMemcpyDeviceToHost, stream_),
          "copy from the device");
    mark(buffer(at));
  };
  fetch(0);
  for (std::size_t at = 0; at < bytes; at += buffer_bytes) {
    fetch(at + buffer_bytes);
    await(buffer(at));
    std::memcpy(static_cast<std::byte*>(destination) + at, buffer(at).memory.get(),
                std::min(buffer_bytes, bytes - at));
    used_ = 0;
  }
}

}  // namespace bk::cuda

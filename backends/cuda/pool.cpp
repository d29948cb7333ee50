#include "pool.hpp"

namespace bk::cuda {

Pool::Pool(int device, cudaStream_t stream, std::size_t cache_bytes)
    : stream_(stream), cache_bytes_(cache_bytes) {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = device;
  cudaMemPool_t pool = nullptr;
  check(cudaMemPoolCreate(&pool, &properties), "create a memory pool");
  pool_.reset(pool);
  // The driver's threshold counts memory in use too, so with large tensors it would keep none
  // spare.
  std::uint64_t never = UINT64_MAX;
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &never),
        "set up the memory pool");
}

void* Pool::allocate(std::size_t bytes) {
  for (const bool last_try : {false, true}) {
    void* memory = nullptr;
    const cudaError_t status = cudaMallocFromPoolAsync(&memory, bytes, pool_.get(), stream_);
    if (status != cudaErrorMemoryAllocation) {
      check(status, "allocate memory");
      live_bytes_ += bytes;
      return memory;
    }
    cudaGetLastError();
    if (last_try) break;
    check(cudaStreamSynchronize(stream_), "finish its work");
    check(cudaMemPoolTrimTo(pool_.get(), 0), "release spare memory");
  }
  return nullptr;
}

void Pool::deallocate(void* memory, std::size_t bytes) noexcept {
  live_bytes_ -= bytes;
  freed_bytes_ += bytes;
  if (cudaFreeAsync(memory, stream_) != cudaSuccess) cudaGetLastError();
}

void Pool::trim() {
  if (freed_bytes_ <= cache_bytes_ / 8) return;
  freed_bytes_ = 0;
  check(cudaMemPoolTrimTo(pool_.get(), live_bytes_ + cache_bytes_), "release spare memory");
}

}  // namespace bk::cuda

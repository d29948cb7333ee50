// A device address is one that no process can map, so host code that follows it crashes. Addresses
// are never reused. The bytes lie elsewhere, between guards that are checked when they are freed.

#include <algorithm>
#include <cstring>
#include <map>
#include <new>
#include <span>
#include <utility>

#include "simulator.hpp"

struct CUmemPoolHandle_st {
  int device;
};

namespace bk::simulator {
namespace {

constexpr std::uintptr_t first_address = 0xd3c1'0000'0000'0000;
/// The alignment too, which CUDA promises.
constexpr std::size_t guard_bytes = 256;

struct Allocation {
  int device;
  std::size_t bytes;
  std::byte* guarded;
};

struct Memory {
  std::uintptr_t next = first_address;
  std::map<std::uintptr_t, Allocation, std::greater<>> live;
  std::map<int, std::size_t> used;
  std::map<const std::byte*, std::size_t, std::greater<>> pinned;
};

Memory& memory = *new Memory;

void require_pinned(const void* address, std::size_t bytes) {
  const auto* first = static_cast<const std::byte*>(address);
  const auto found = memory.pinned.lower_bound(first);
  require(found != memory.pinned.end() && first + bytes <= found->first + found->second,
          "an asynchronous copy needs pinned memory");
}

void release(const Allocation& allocation) {
  for (const std::size_t offset : {std::size_t{0}, guard_bytes + allocation.bytes}) {
    if (std::ranges::count(std::span(allocation.guarded + offset, guard_bytes),
                           std::byte{poison}) != guard_bytes)
      spoil(cudaErrorIllegalAddress, "memory was written outside an allocation");
  }
  // So that a stream which has yet to read it gets wrong values.
  explicit_bzero(allocation.guarded + guard_bytes, allocation.bytes);
  ::operator delete (allocation.guarded, std::align_val_t{guard_bytes});
}

}  // namespace

bool is_device_address(const void* address) {
  return reinterpret_cast<std::uintptr_t>(address) - first_address < memory.next - first_address;
}

std::byte* translate(const void* address, std::size_t bytes) {
  const auto number = reinterpret_cast<std::uintptr_t>(address);
  const auto found = memory.live.lower_bound(number);
  require(found != memory.live.end() && number - found->first + bytes <= found->second.bytes,
          "the memory is not within a live allocation");
  require(found->second.device == current_device(), "the memory is another device's");
  return found->second.guarded + guard_bytes + (number - found->first);
}

}  // namespace bk::simulator

using namespace bk::simulator;

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  return runtime_call([&] {
    require(properties->allocType == cudaMemAllocationTypePinned &&
                properties->location.type == cudaMemLocationTypeDevice,
            "a pool must be of pinned memory on a device");
    *pool = new CUmemPoolHandle_st{properties->location.id};
  });
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool) {
  return runtime_call([&] { delete pool; });
}

// A simulated pool keeps no spare memory, so these two have nothing to do.
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t, cudaMemPoolAttr, void*) {
  return runtime_call([] {});
}
cudaError_t cudaMemPoolTrimTo(cudaMemPool_t, std::size_t) {
  return runtime_call([] {});
}

cudaError_t cudaMallocFromPoolAsync(void** address, std::size_t bytes, cudaMemPool_t pool,
                                    cudaStream_t stream) {
  return runtime_call([&] {
    enqueue(stream, [] {});
    if (std::cmp_greater(memory.used[pool->device] + bytes, setting("MEMORY_MB", 4096) << 20))
      throw Refusal{"", cudaErrorMemoryAllocation};
    auto* guarded = static_cast<std::byte*>(
        ::operator new (bytes + 2 * guard_bytes, std::align_val_t{guard_bytes}));
    std::memset(guarded, poison, bytes + 2 * guard_bytes);
    memory.used[pool->device] += bytes;
    memory.live[memory.next] = {pool->device, bytes, guarded};
    *address = reinterpret_cast<void*>(memory.next);  // NOLINT(performance-no-int-to-ptr)
    memory.next += (bytes / guard_bytes + 2) * guard_bytes;
  });
}

cudaError_t cudaFreeAsync(void* address, cudaStream_t stream) {
  return runtime_call([&] {
    const auto freed = memory.live.extract(reinterpret_cast<std::uintptr_t>(address));
    if (!freed) return spoil(cudaErrorIllegalAddress, "what was freed is not a live allocation");
    enqueue(stream, [allocation = freed.mapped()] {
      memory.used[allocation.device] -= allocation.bytes;
      release(allocation);
    });
  });
}

cudaError_t cudaHostAlloc(void** address, std::size_t bytes, unsigned /*flags*/) {
  return runtime_call([&] {
    auto* pinned = new std::byte[bytes];
    memory.pinned[pinned] = bytes;
    *address = pinned;
  });
}

cudaError_t cudaFreeHost(void* address) {
  return runtime_call([&] {
    require(memory.pinned.erase(static_cast<std::byte*>(address)) == 1, "the memory is not pinned");
    delete[] static_cast<std::byte*>(address);
  });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return runtime_call([&] {
    require(kind >= cudaMemcpyHostToDevice && kind <= cudaMemcpyDeviceToDevice,
            "the direction must be given");
    if (kind != cudaMemcpyDeviceToDevice)
      require_pinned(kind == cudaMemcpyHostToDevice ? from : to, bytes);
    if (kind != cudaMemcpyDeviceToHost) to = translate(to, bytes);
    if (kind != cudaMemcpyHostToDevice) from = translate(from, bytes);
    enqueue(stream, [=] { std::memcpy(to, from, bytes); });
  });
}

cudaError_t cudaMemsetAsync(void* address, int byte, std::size_t bytes, cudaStream_t stream) {
  return runtime_call([&] {
    enqueue(stream, [=, to = translate(address, bytes)] { std::memset(to, byte, bytes); });
  });
}

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace bk::cpu {

/// Keeps freed blocks for reuse, since a fresh block costs a page fault for every page that is
/// touched.
class CachingAllocator {
 public:
  /// At most `cache_bytes` are kept, and no block is larger than `max_block_bytes`.
  CachingAllocator(std::size_t cache_bytes, std::size_t max_block_bytes)
      : cache_bytes_(cache_bytes), max_block_bytes_(max_block_bytes) {}
  CachingAllocator(const CachingAllocator&) = delete;
  CachingAllocator& operator=(const CachingAllocator&) = delete;
  ~CachingAllocator() { shrink_to(0); }

  /// Null if there is no room even with the cache emptied.
  void* allocate(std::size_t bytes);
  void deallocate(void* memory, std::size_t bytes) noexcept;

  std::size_t cached_bytes() const;

 private:
  /// Written at the start of a kept block.
  struct FreeBlock {
    FreeBlock* next;
  };
  struct SizeClass {
    FreeBlock* first = nullptr;
    std::uint64_t last_use = 0;
  };

  /// From and to the cache that all threads share.
  [[gnu::noinline]] void* allocate_shared(std::size_t bytes);
  [[gnu::noinline]] void deallocate_shared(void* memory, std::size_t bytes) noexcept;

  /// Frees blocks of the sizes that have been out of use for longest. The caller holds the lock.
  void shrink_to(std::size_t bytes);

  std::size_t cache_bytes_;
  std::size_t max_block_bytes_;
  std::size_t cached_ = 0;
  std::uint64_t clock_ = 0;
  std::array<SizeClass, 256> classes_{};
};

class ScratchStack;

/// Working memory for one launch, aligned to 64 bytes. Failure is a MemoryError. The thread that
/// makes it must destroy it.
class Scratch {
 public:
  Scratch(CachingAllocator& allocator, std::size_t bytes);
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  std::byte* data() const { return static_cast<std::byte*>(memory_); }

 private:
  CachingAllocator& allocator_;
  std::size_t bytes_;
  ScratchStack* stack_;  ///< Null if the memory is from the allocator.
  void* memory_;
};

}  // namespace bk::cpu

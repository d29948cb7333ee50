#include "allocator.hpp"

#include <malloc.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <memory>
#include <string>
#include <utility>

#include "bk/error.hpp"
#include "bk/plugin/fork.hpp"
#include "threads/per_thread.hpp"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size)
#define ASAN_UNPOISON_MEMORY_REGION(address, size)
#endif

namespace bk::cpu {
namespace {

/// Up to here, malloc serves each thread from a cache of its own, with no lock.
constexpr std::size_t max_uncached_bytes = 1024;
constexpr std::size_t huge_page = std::size_t{2} << 20;

/// There are four classes for each power of two, so a block is at most a quarter too large.
constexpr std::size_t class_of(std::size_t bytes) {
  const std::size_t shift = std::bit_width(bytes - 1) - 3;
  return 4 * shift + ((bytes - 1) >> shift) - 4;
}

std::size_t bytes_of(std::size_t size_class) { return (size_class % 4 + 5) << (size_class / 4); }

/// Allocating a block this large first frees as many cached bytes, to keep peak memory down.
constexpr std::size_t vast_block = std::size_t{1} << 29;

void* fresh_block(std::size_t bytes) {
  void* memory = nullptr;
  const bool large = bytes >= 2 * huge_page;
  if (posix_memalign(&memory, large ? huge_page : 64, bytes) != 0) return nullptr;
  if (large) madvise(memory, bytes, MADV_HUGEPAGE);
  return memory;
}

std::mutex& mutex() { return plugin::fork_safe_mutex<CachingAllocator>(); }

/// Up to here, each thread keeps one freed block of each class, which it takes again with no lock.
constexpr std::size_t max_spare_bytes = std::size_t{16} << 10;

struct SpareBlocks {
  ~SpareBlocks() { std::ranges::for_each(blocks, std::free); }
  std::array<void*, class_of(max_spare_bytes) + 1> blocks{};
};

/// Where this thread keeps its spare block of this size, or null if it keeps none.
void** spare_for(std::size_t bytes) {
  SpareBlocks* spares = bytes <= max_spare_bytes ? of_this_thread<SpareBlocks>() : nullptr;
  return spares != nullptr ? &spares->blocks[class_of(bytes)] : nullptr;
}

}  // namespace

void* CachingAllocator::allocate(std::size_t bytes) {
  if (bytes <= max_uncached_bytes) return std::malloc(bytes);
  if (bytes > max_block_bytes_) return nullptr;
  if (void** spare = spare_for(bytes); spare != nullptr && *spare != nullptr) {
    ASAN_UNPOISON_MEMORY_REGION(*spare, bytes);
    return std::exchange(*spare, nullptr);
  }
  return allocate_shared(bytes);
}

void* CachingAllocator::allocate_shared(std::size_t bytes) {
  const std::size_t size_class = class_of(bytes);
  const std::size_t block_bytes = bytes_of(size_class);

  std::unique_lock lock(mutex());
  void* memory = classes_[size_class].first;
  if (memory != nullptr) {
    classes_[size_class].first = classes_[size_class].first->next;
    cached_ -= block_bytes;
  } else if (block_bytes >= vast_block) {
    shrink_to(cached_ - std::min(cached_, block_bytes));
    malloc_trim(0);  // Otherwise glibc keeps the pages of freed blocks of up to 32 MiB.
  }
  lock.unlock();
  if (memory == nullptr) memory = fresh_block(block_bytes);
  if (memory == nullptr) {
    lock.lock();
    shrink_to(0);
    memory = fresh_block(block_bytes);
  }
  if (memory != nullptr) {
    ASAN_POISON_MEMORY_REGION(memory, block_bytes);
    ASAN_UNPOISON_MEMORY_REGION(memory, bytes);
  }
  return memory;
}

void CachingAllocator::deallocate(void* memory, std::size_t bytes) noexcept {
  if (bytes <= max_uncached_bytes) return std::free(memory);
  if (void** spare = spare_for(bytes); spare != nullptr && *spare == nullptr) {
    ASAN_POISON_MEMORY_REGION(memory, bytes);
    *spare = memory;
    return;
  }
  deallocate_shared(memory, bytes);
}

void CachingAllocator::deallocate_shared(void* memory, std::size_t bytes) noexcept {
  const std::size_t block_bytes = bytes_of(class_of(bytes));
  if (block_bytes > cache_bytes_) return std::free(memory);
  ASAN_POISON_MEMORY_REGION(static_cast<FreeBlock*>(memory) + 1, bytes - sizeof(FreeBlock));

  const std::lock_guard lock(mutex());
  shrink_to(cache_bytes_ - block_bytes);
  SizeClass& kept = classes_[class_of(bytes)];
  kept = {new (memory) FreeBlock{kept.first}, ++clock_};
  cached_ += block_bytes;
}

std::size_t CachingAllocator::cached_bytes() const {
  const std::lock_guard lock(mutex());
  return cached_;
}

void CachingAllocator::shrink_to(std::size_t bytes) {
  while (cached_ > bytes) {
    auto* oldest = std::ranges::min_element(classes_, {}, [](const SizeClass& kept) {
      return kept.first == nullptr ? UINT64_MAX : kept.last_use;
    });
    FreeBlock* block = oldest->first;
    oldest->first = block->next;
    cached_ -= bytes_of(static_cast<std::size_t>(oldest - classes_.begin()));
    std::free(block);
  }
}

/// One thread's working memory. A block from the shared cache is as likely as not to lie in the
/// cache of another core, from which it takes longer to fetch than from memory.
class ScratchStack {
 public:
  /// Null if there is no room.
  void* push(std::size_t bytes) {
    if (bytes > capacity || top_ + padded(bytes) > capacity) return nullptr;
    if (!memory_) {
      memory_.reset(fresh_block(capacity));
      if (!memory_) return nullptr;
      ASAN_POISON_MEMORY_REGION(memory_.get(), capacity);
    }
    void* block = static_cast<std::byte*>(memory_.get()) + top_;
    ASAN_UNPOISON_MEMORY_REGION(block, bytes);
    top_ += padded(bytes);
    ++blocks_;
    return block;
  }

  /// A block that is not the last frees its room only when all the others have gone too.
  void pop(void* block, std::size_t bytes) {
    ASAN_POISON_MEMORY_REGION(block, bytes);
    if (static_cast<std::byte*>(block) + padded(bytes) ==
        static_cast<std::byte*>(memory_.get()) + top_)
      top_ -= padded(bytes);
    if (--blocks_ == 0) top_ = 0;
  }

 private:
  static constexpr std::size_t capacity = std::size_t{2} << 20;

  /// With a gap, in which ASan sees an overrun.
  static std::size_t padded(std::size_t bytes) { return bytes / 64 * 64 + 128; }

  std::unique_ptr<void, void (*)(void*)> memory_{nullptr, std::free};
  std::size_t top_ = 0;
  int blocks_ = 0;
};

Scratch::Scratch(CachingAllocator& allocator, std::size_t bytes)
    : allocator_(allocator),
      bytes_(std::max(bytes, max_uncached_bytes + 1)),
      stack_(of_this_thread<ScratchStack>()),
      memory_(stack_ != nullptr ? stack_->push(bytes_) : nullptr) {
  if (memory_ != nullptr) return;
  stack_ = nullptr;
  memory_ = allocator.allocate(bytes_);
  if (memory_ == nullptr) {
    throw MemoryError("out of memory on cpu: cannot allocate " + std::to_string(bytes) +
                      " bytes of working space");
  }
}

Scratch::~Scratch() {
  stack_ != nullptr ? stack_->pop(memory_, bytes_) : allocator_.deallocate(memory_, bytes_);
}

}  // namespace bk::cpu

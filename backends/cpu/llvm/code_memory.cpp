#include "code_memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <string>
#include <system_error>

#include "bk/error.hpp"

namespace bk::cpu {
namespace {

constexpr std::size_t mapping_bytes = std::size_t{4} << 20;
constexpr int executable = PROT_READ | PROT_EXEC;

void require(bool succeeded) {
  if (!succeeded)
    throw MemoryError("there is no memory for native code: " +
                      std::generic_category().message(errno));
}

}  // namespace

std::span<std::byte> CodeMemory::allocate(std::size_t bytes) {
  // Sizes are powers of 2, so that freed blocks fit later needs. Untouched pages take no memory.
  const std::size_t size = std::bit_ceil(std::max<std::size_t>(bytes, sysconf(_SC_PAGESIZE)));
  auto block = free_.lower_bound(size);
  if (block == free_.end()) {
    const std::size_t length = std::max(size, mapping_bytes);
    void* mapping = mmap(nullptr, length, executable, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(mapping != MAP_FAILED);
    block = free_.emplace(length, static_cast<std::byte*>(mapping));
  }
  std::size_t length = block->first;
  std::byte* const start = block->second;
  require(mprotect(start, size, PROT_READ | PROT_WRITE) == 0);
  free_.erase(block);
  while ((length /= 2) >= size) free_.emplace(length, start + length);
  return {start, size};
}

void CodeMemory::seal(std::span<std::byte> pages) {
  require(mprotect(pages.data(), pages.size(), executable) == 0);
  char* start = reinterpret_cast<char*>(pages.data());
  __builtin___clear_cache(start, start + pages.size());
}

void CodeMemory::release(std::span<std::byte> pages) noexcept {
  madvise(pages.data(), pages.size(), MADV_DONTNEED);
  free_.emplace(pages.size(), pages.data());
}

}  // namespace bk::cpu

#pragma once

#include <cstddef>
#include <map>
#include <span>

namespace bk::cpu {

/// Hands out pages for machine code from large mappings.
///
/// Linux allows a process 65,530 memory maps, and neighbouring pages with the same protection count
/// as one. So all pages, used or free, are readable and executable, except those being written.
class CodeMemory {
 public:
  /// Writable pages of at least `bytes`.
  std::span<std::byte> allocate(std::size_t bytes);
  /// Makes them executable, and no longer writable.
  static void seal(std::span<std::byte> pages);
  void release(std::span<std::byte> pages) noexcept;

 private:
  std::multimap<std::size_t, std::byte*> free_;  ///< By size.
};

}  // namespace bk::cpu

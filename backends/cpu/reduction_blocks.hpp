#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "context.hpp"

/// How tiles and native code share out a sink that reduces or scatters. The outer loops are cut
/// into blocks, each block adds into partial sums of its own, and those are merged in order. The
/// number of threads plays no part in the cut, so it cannot change a result's bits.
namespace bk::cpu {

/// The partial sums that a block keeps for `count` results: whole cache lines of 8-byte entries, so
/// that threads share none.
constexpr std::int64_t padded_to_cache_lines(std::int64_t count) { return (count + 7) / 8 * 8; }

/// The blocks of a loop, numbered from 0.
class Blocks {
 public:
  /// One block.
  explicit Blocks(std::int64_t trips) : trips_(trips) {}

  /// As many blocks, in a power of two, as leave each enough of `work` to be worth a thread, and at
  /// least `min_block_work`, which should dwarf merging its partial sums. Both count additions.
  Blocks(std::int64_t trips, double work, double min_block_work) : trips_(trips) {
    constexpr double max_blocks = 256;
    const double affordable =
        std::clamp(work / std::max(parallel_work / 2, min_block_work), 1.0, max_blocks);
    count_ = std::min(
        trips, static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(affordable))));
  }

  std::int64_t count() const { return count_; }
  /// A block's trips run from its first to that of the next.
  std::int64_t first_trip(std::int64_t block) const { return trips_ * block / count_; }

 private:
  std::int64_t trips_;
  std::int64_t count_ = 1;
};

}  // namespace bk::cpu

#pragma once

#include <optional>

#include "bk/plugin/device.hpp"
#include "context.hpp"
#include "partial_sums.hpp"
#include "program.hpp"

namespace bk::cpu {

/// The memory of a program's tables in one launch.
class Tables {
 public:
  Tables(const Program& program, const plugin::Geometry& geometry, const Tiling& tiling,
         int64_t trips, Context& context);

  const Blocks& blocks() const { return blocks_; }

  /// Empties a block's tables, and has `frame` add into them.
  void open(int64_t block, Frame& frame) const;

  /// Merges the blocks and stores the results.
  void finish(void* const* buffers) const;

 private:
  int64_t padded_count(const Table& table) const;
  void finish(const Table& table, std::byte* states, void* const* buffers) const;

  const Program& program_;
  const plugin::Geometry& geometry_;
  int64_t block_bytes_ = 0;
  Blocks blocks_;
  std::optional<Scratch> memory_;
};

}  // namespace bk::cpu

#pragma once

#include <optional>

#include "bk/plugin/device.hpp"
#include "context.hpp"
#include "program.hpp"
#include "reduction_blocks.hpp"

namespace bk::cpu {

/// The partial results of each block, for the sinks that reduce or scatter, in one launch.
class PartialResults {
 public:
  PartialResults(const TileProgram& program, const plugin::Geometry& geometry, const Tiling& tiling,
                 int64_t trips, Context& context);

  const Blocks& blocks() const { return blocks_; }

  /// Empties a block's partial results, and has `frame` add into them.
  void open(int64_t block, Frame& frame) const;

  /// Merges the blocks and stores the results.
  void finish(void* const* buffers) const;

 private:
  int64_t padded_count(const AccumulatedSink& accumulated) const;
  void finish(const AccumulatedSink& accumulated, std::byte* states, void* const* buffers) const;

  const TileProgram& program_;
  const plugin::Geometry& geometry_;
  int64_t block_bytes_ = 0;
  Blocks blocks_;
  std::optional<Scratch> memory_;
};

}  // namespace bk::cpu

#pragma once

#include <cstdint>
#include <vector>

#include "bk/plugin/device.hpp"
#include "generator/loop_nest.hpp"

namespace bk::cuda {

/// What the generated source is specialised on, and so the key of built kernels. It holds no sizes,
/// which are parameters.
struct Variant {
  enum class Stride : std::uint8_t { none, unit, any };

  struct Space {
    int rank = 1;
    int width = 1;   ///< The vector width: the points along dimension 0 in one step of a thread.
    int unroll = 1;  ///< The steps whose loads a thread starts before it uses the first.
    /// Row-major [access, dimension], with the accesses in the order of `LoopNest::accesses`.
    std::vector<Stride> strides = {};
    /// The accesses whose `width` elements are one aligned load or store.
    std::vector<int> packed = {};

    friend bool operator==(const Space&, const Space&) = default;
  };

  /// Whether strides and constants are all parameters. Small work gains nothing from specialising,
  /// so its launches share this variant.
  bool general = false;
  bool wide = false;       ///< Whether counts or offsets need 64 bits.
  bool teams = false;      ///< Whether several threads may share a point's loops.
  bool few_terms = false;  ///< Whether loops are so short that plain sums are accurate.
  std::vector<Space> spaces = {};
  /// The loads that are contiguous along dimension 1, and are transposed through shared memory.
  /// With any, a thread block takes a square tile of dimensions 0 and 1 at each step.
  std::vector<int> transposed = {};

  friend bool operator==(const Variant&, const Variant&) = default;
};

/// How one launch spreads over threads.
struct Schedule {
  /// Axes coalesced into one. It has the stride of `axis`, or 0 if that is -1.
  struct Dimension {
    int axis = -1;
    std::int64_t extent = 1;
  };

  Schedule(const LoopNest& nest, const plugin::Arguments& launch_arguments,
           std::int64_t resident_threads);

  /// Turns this into the schedule of the `tail`.
  void take_tail(const LoopNest& nest);

  std::int64_t stride(int access, int space, int dimension) const;
  std::int64_t offset(int access) const;
  /// Extents and counts are in steps of the space's width, or in tiles.
  std::int64_t extent(int space, int dimension) const;
  std::int64_t count(int space) const;
  /// The threads that have work, counting only one of the `parts`.
  std::int64_t threads() const;

  plugin::Arguments arguments;
  plugin::Geometry geometry;
  Variant variant;
  std::vector<std::vector<Dimension>> dimensions;  ///< For each space, the fastest first.
  std::int64_t team = 1;                           ///< The threads of a block that share a point.
  /// The distance between a team's threads. Those in between take the next points.
  std::int64_t spacing = 1;
  std::int64_t parts = 1;    ///< The blocks that share a point. The last to finish merges them.
  std::int64_t skipped = 0;  ///< In a tail's schedule, the points that the main one covers.
  std::int64_t tail = 0;     ///< The points after the last whole step, which need their own code.
};

/// Up to this many points, counting those of loops, launching takes longer than the work.
inline constexpr std::int64_t small_work = std::int64_t{1} << 15;

/// The least number of dimensions that the general code has for each space.
inline constexpr int general_rank = 3;

}  // namespace bk::cuda

#pragma once

#include <array>
#include <vector>

#include "instruction.hpp"

/// The cost model that picks the tile interpreter's vector axes, tile width and loop order.
namespace bk::cpu {

/// The choices that shape a kernel's program.
struct Schedule {
  /// Axes that tiles lie along: one outer axis, or at most one axis in each nest of inner loops.
  AxisMask vector = 0;
  /// The vector axes that fit in one tile, and so need no loop.
  AxisMask whole = 0;
  /// All axes, the outermost loop first.
  std::array<std::uint8_t, plugin::max_axes> order{};
  /// Bit i says that the i-th inner reduction has so few terms that a plain sum is accurate.
  std::uint64_t short_reductions = 0;

  friend bool operator==(const Schedule&, const Schedule&) = default;
};

struct Tiling {
  Schedule schedule;
  int64_t width = 1;  ///< The lanes in the longest tile.
  double work = 0;    ///< A rough count of additions.
};

/// Chooses how to run a kernel, given its sizes. What can change a result's bits depends on the
/// sizes alone, and not on the number of threads.
class Scheduler {
 public:
  explicit Scheduler(const plugin::Kernel& kernel);

  Tiling choose(const plugin::Geometry& geometry, int threads) const;

 private:
  /// The number and total cost of the values and sinks that vary along `axes`.
  struct Operations {
    AxisMask axes;
    int count;
    double cost;
  };

  void count(AxisMask axes, double cost);
  double estimate(const plugin::Geometry& geometry, AxisMask vector) const;
  AxisMask choose_vector_axes(const plugin::Geometry& geometry) const;
  void order_loops(const plugin::Geometry& geometry, Tiling& tiling) const;

  const plugin::Kernel& kernel_;
  std::vector<Operations> operations_;
  std::vector<AxisMask> nests_;       ///< The sets of inner axes that are looped over together.
  std::vector<AxisMask> reductions_;  ///< The axes of each inner reduction.
  std::vector<int> stored_accesses_;
  bool accumulates_ = false;  ///< Whether a sink reduces or scatters.
  int64_t tile_lanes_ = 1024;
};

}  // namespace bk::cpu

#pragma once

#include <array>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <vector>

#include "bk/export.hpp"
#include "bk/plugin/kernel.hpp"

/// The facts about a Kernel that any code generator needs. Tiles, native code and CUDA share them.
namespace bk::plugin {

/// What follows from a Kernel's values and sinks, whatever its sizes.
struct BK_API KernelAnalysis {
  /// It keeps no reference to `kernel`.
  explicit KernelAnalysis(const Kernel& kernel);

  /// For each value, the length of the longest chain of inner reductions that ends in it. The
  /// reductions of one depth need nothing of each other, so they can share a loop.
  std::vector<int> reduction_depths;
  /// For each value, whether it is a floating product that has one use, which may take it into a
  /// fused multiply-add.
  std::vector<bool> contractible;
  /// The sets of inner axes that some reduction or sink loops over together.
  std::vector<AxisMask> inner_nests;
};

/// For an `operands_of` that ends a slice at some value.
inline constexpr std::array no_operands{no_value, no_value, no_value};

/// Marks `roots` and all the values that they depend on, by way of `operands_of(id)`, which gives
/// earlier values. Any entry of either may be `no_value`.
template <class OperandsOf>
std::vector<bool> backward_slice(const Kernel& kernel, std::span<const ValueId> roots,
                                 OperandsOf operands_of) {
  std::vector<bool> marks(kernel.values.size());
  const auto mark = [&](const auto& ids) {
    for (const ValueId id : ids) {
      if (id != no_value) marks[static_cast<std::size_t>(id)] = true;
    }
  };
  mark(roots);
  for (std::size_t id = marks.size(); id-- > 0;) {
    if (marks[id]) mark(operands_of(static_cast<ValueId>(id)));
  }
  return marks;
}

/// The same by way of each value's own operands.
BK_API std::vector<bool> backward_slice(const Kernel& kernel, std::span<const ValueId> roots);

/// What the sinks consume: their values, indices and positions.
BK_API std::vector<ValueId> sink_operands(std::span<const Sink> sinks);

/// The elements from the lowest address of an access to its highest, leaving out any index.
inline std::int64_t address_span(const Kernel& kernel, const Geometry& geometry, int access) {
  std::int64_t span = 1;
  for (int axis = 0; axis < kernel.rank; ++axis)
    span += std::abs(geometry.stride(access, axis)) * (geometry.extent(axis) - 1);
  return span;
}

/// For each axis, how far a step along it moves in all buffers together. Loops follow the order of
/// memory if the axes that move furthest are outermost.
inline std::array<std::int64_t, max_axes> total_strides(const Kernel& kernel,
                                                        const Geometry& geometry) {
  std::array<std::int64_t, max_axes> totals{};
  for (int access = 0; access < std::ssize(kernel.accesses); ++access) {
    for (int axis = 0; axis < kernel.rank && kernel.access(access).buffer >= 0; ++axis)
      totals[static_cast<std::size_t>(axis)] += std::abs(geometry.stride(access, axis));
  }
  return totals;
}

/// Whether two axes can be one loop: in each of `layouts`, a step along `slow` moves as far as
/// `fast_extent` steps along `fast`. `stride(layout, axis)` reads a layout.
template <class Layouts, class Stride>
bool can_coalesce(const Layouts& layouts, Stride stride, int slow, int fast,
                  std::int64_t fast_extent) {
  for (const auto& layout : layouts) {
    if (stride(layout, slow) != stride(layout, fast) * fast_extent) return false;
  }
  return true;
}

/// Neighbouring axes as one, which has the strides of `axis`, the fastest of them.
struct CoalescedAxis {
  int axis;
  std::int64_t extent;  ///< The product of theirs.
};

/// The fewest loops that run through some axes in their order, the slowest first. Axes of extent 1
/// are left out. It allocates nothing, since every eager op makes one.
class CoalescedAxes {
 public:
  /// The axes are 0 to `rank`, with the extents `extent(axis)`.
  template <class Extent, class Layouts, class Stride>
  CoalescedAxes(int rank, Extent extent, const Layouts& layouts, Stride stride) {
    for (int axis = 0; axis < rank; ++axis) {
      const std::int64_t length = extent(axis);
      if (length == 1) continue;
      if (size_ == 0 || !can_coalesce(layouts, stride, axes_[size_ - 1].axis, axis, length))
        axes_[size_++].extent = 1;
      axes_[size_ - 1] = {axis, axes_[size_ - 1].extent * length};
    }
  }

  /// The slowest loop.
  const CoalescedAxis* begin() const { return axes_.data(); }
  /// Past the fastest loop.
  const CoalescedAxis* end() const { return axes_.data() + size_; }
  /// The number of loops, which is 0 for a single point.
  int size() const { return static_cast<int>(size_); }

 private:
  std::array<CoalescedAxis, max_axes> axes_;
  std::size_t size_ = 0;
};

}  // namespace bk::plugin

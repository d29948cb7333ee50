#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "bk/plugin/kernel.hpp"

/// The tile interpreter's instructions and the state that they run on. A tile is a run of elements
/// along one axis, and each element is a lane.
namespace bk::cpu {

using plugin::AxisMask;
using std::int64_t;

/// Stands in for the vector axis of an instruction on scalars. Its length is always 1.
inline constexpr int scalar_axis = plugin::max_axes;

struct Instruction;
struct Frame;
using Loop = void (*)(const Instruction&, Frame&);

/// A precompiled loop over one tile, or a marker for the start or end of an inner loop.
struct Instruction {
  enum class Kind : std::uint8_t { run, begin_loop, end_loop };

  Loop loop = nullptr;
  std::string_view name = {};  ///< For listings.
  Kind kind = Kind::run;
  /// The axis that the tile lies along, or that the inner loop steps along.
  int axis = scalar_axis;
  /// Slots, which are virtual registers: see `TileProgram::registers`. A reduction keeps its
  /// accumulator in `out` and `extra`.
  int out = -1;
  int extra = -1;
  std::array<int, 3> in{-1, -1, -1};

  int access = -1;
  AxisMask access_axes = 0;
  int buffer = -1;
  int parts = 1;  ///< 2 for a complex buffer.
  int part = 0;

  int body = 0;  ///< For `end_loop`, the number of instructions in the loop's body.
};

/// One thread's state in a launch.
struct Frame {
  Frame(const plugin::Geometry& sizes, void* const* launch_buffers)
      : geometry(sizes), buffers(launch_buffers) {}

  template <class T>
  T* slot(int number) const {
    return static_cast<T*>(slots[number]);
  }
  int64_t lanes(const Instruction& instruction) const { return length[instruction.axis]; }

  /// The address of the tile's first point, without any index.
  int64_t address(const Instruction& instruction) const {
    int64_t at = geometry.offset(instruction.access);
    for (AxisMask rest = instruction.access_axes; rest != 0; rest &= rest - 1) {
      const int axis = std::countr_zero(rest);
      at += geometry.stride(instruction.access, axis) * position[axis];
    }
    return at;
  }
  int64_t stride(const Instruction& instruction) const {
    return instruction.axis == scalar_axis ? 1
                                           : geometry.stride(instruction.access, instruction.axis);
  }

  bool streams(const Instruction& instruction) const {
    return instruction.buffer < 64 && (streamed >> instruction.buffer & 1) != 0;
  }

  plugin::Geometry geometry;
  std::uint64_t streamed = 0;        ///< A bit for each buffer with non-temporal stores.
  std::uintptr_t last_combined = 0;  ///< The address of the last tile that a reduction took.
  void* const* buffers;
  /// Where each slot's value is now: in its register, or in a buffer if that saves a copy.
  void** slots = nullptr;
  void** registers = nullptr;
  std::array<int64_t, plugin::max_axes> position;
  std::array<int64_t, plugin::max_axes + 1> length;
};

}  // namespace bk::cpu

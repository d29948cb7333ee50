#pragma once

#include <string>
#include <vector>

#include "loops.hpp"
#include "schedule.hpp"

/// A Kernel as instructions for the tile interpreter.
namespace bk::cpu {

/// A sink that reduces or scatters. Each block of the outer loops adds into partial results of its
/// own, which are merged in order at the end.
struct AccumulatedSink {
  ReductionLoops loops;
  int first_slot;
  int second_slot;
  Instruction store;  ///< Writes results from in[0].
};

/// The physical register of a slot, which is a virtual one: a tile of scratch memory, or a scalar.
struct Register {
  bool is_tile = false;
  int number = 0;  ///< Among the tile registers, which are reused, or among the scalar ones.
};

/// A scalar that is set before the first instruction.
struct Preset {
  int slot;
  int argument;  ///< -1 for a constant.
  plugin::Word bits;
};

/// A kernel under one schedule, as instructions.
struct TileProgram {
  std::vector<int> outer_loops;  ///< Axes, the outermost first.
  /// The instructions from `level_starts[n]` on depend on the first n outer loops or more. They are
  /// what must run again when loop n - 1 steps.
  std::vector<int> level_starts;
  std::vector<Instruction> instructions;
  std::vector<Register> registers;
  int tile_count = 0;
  int scalar_count = 0;
  std::vector<Preset> presets;
  std::vector<AccumulatedSink> accumulated_sinks;
  bool serial = false;  ///< Whether stores may collide, so that their order matters.
};

TileProgram make_program(const plugin::Kernel& kernel, const Schedule& schedule);

/// Register allocation, by linear scan. Tiles are reused once their value is dead, so that few need
/// be in cache.
void allocate_registers(TileProgram& program);

/// For BK_DUMP. `t0` is a tile register, `s0` a scalar one, `b0` a buffer and `i0` an axis.
std::string to_string(const TileProgram& program);

}  // namespace bk::cpu

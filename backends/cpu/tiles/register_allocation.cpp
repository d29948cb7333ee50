// Linear-scan register allocation for a tile program's values.

#include <algorithm>

#include "program.hpp"

namespace bk::cpu {
namespace {

struct Interval {
  int first = -1;
  int last = -1;
};

/// The instructions of each loop, inner and outer. This also tells each `end_loop` how far to jump.
std::vector<Interval> find_loops(TileProgram& program) {
  const auto count = static_cast<int>(program.instructions.size());
  std::vector<Interval> loops;
  for (std::size_t level = 1; level < program.level_starts.size(); ++level)
    loops.push_back({program.level_starts[level], count});
  std::vector<int> open;
  for (int at = 0; at < count; ++at) {
    Instruction& instruction = program.instructions[at];
    if (instruction.kind == Instruction::Kind::begin_loop) open.push_back(at);
    if (instruction.kind != Instruction::Kind::end_loop) continue;
    instruction.body = at - open.back() - 1;
    loops.push_back({open.back(), at});
    open.pop_back();
  }
  return loops;
}

std::vector<Interval> find_lifetimes(const TileProgram& program,
                                     const std::vector<Interval>& loops) {
  std::vector<Interval> lifetimes(program.registers.size());
  for (int at = 0; at < std::ssize(program.instructions); ++at) {
    const Instruction& instruction = program.instructions[at];
    for (const int slot : {instruction.out, instruction.extra, instruction.in[0], instruction.in[1],
                           instruction.in[2]}) {
      if (slot < 0) continue;
      Interval& life = lifetimes[slot];
      if (life.first < 0) life.first = at;
      life.last = std::max(life.last, at);
      // A value from outside a loop must last through every trip.
      for (const Interval& loop : loops) {
        if (life.first < loop.first && loop.first <= at && at <= loop.last)
          life.last = std::max(life.last, loop.last);
      }
    }
  }
  return lifetimes;
}

}  // namespace

void allocate_registers(TileProgram& program) {
  const std::vector<Interval> lifetimes = find_lifetimes(program, find_loops(program));
  std::vector<int> tiles;
  for (int slot = 0; slot < std::ssize(program.registers); ++slot) {
    if (program.registers[slot].is_tile) {
      tiles.push_back(slot);
    } else {
      program.registers[slot].number = program.scalar_count++;
    }
  }
  std::ranges::sort(tiles, {}, [&](int slot) { return lifetimes[slot].first; });
  std::vector<int> busy_until;
  for (const int slot : tiles) {
    auto tile =
        std::ranges::find_if(busy_until, [&](int last) { return last < lifetimes[slot].first; });
    if (tile == busy_until.end()) tile = busy_until.insert(tile, 0);
    *tile = lifetimes[slot].last;
    program.registers[slot].number = static_cast<int>(tile - busy_until.begin());
  }
  program.tile_count = static_cast<int>(busy_until.size());
}

}  // namespace bk::cpu

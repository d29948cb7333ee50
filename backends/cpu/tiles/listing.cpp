// A tile program as text.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "program.hpp"

namespace bk::cpu {
namespace {

std::string register_name(const TileProgram& program, int slot) {
  const auto [is_tile, number] = program.registers[slot];
  return fmt::format("{}{}", is_tile ? 't' : 's', number);
}

std::string statement(const TileProgram& program, const Instruction& instruction) {
  if (instruction.kind == Instruction::Kind::begin_loop)
    return fmt::format("for i{}:", instruction.axis);
  std::vector<std::string> results, operands;
  for (const int slot : {instruction.out, instruction.extra}) {
    if (slot >= 0) results.push_back(register_name(program, slot));
  }
  if (instruction.buffer >= 0) operands.push_back(fmt::format("b{}", instruction.buffer));
  for (const int slot : instruction.in) {
    if (slot >= 0) operands.push_back(register_name(program, slot));
  }
  return fmt::format("{}{}{}({})", fmt::join(results, ", "), results.empty() ? "" : " = ",
                     instruction.name, fmt::join(operands, ", "));
}

}  // namespace

std::string to_string(const TileProgram& program) {
  std::string text;
  std::size_t depth = 0, level = 1;
  const auto line = [&](const std::string& words) {
    text += std::string(2 * depth, ' ') + words + '\n';
  };
  for (const auto& [slot, argument, bits] : program.presets) {
    line(fmt::format(
        "{} = {}", register_name(program, slot),
        argument < 0 ? fmt::format("{:#x}", bits) : fmt::format("scalar {}", argument)));
  }
  for (int at = 0; at < std::ssize(program.instructions); ++at) {
    for (; level < program.level_starts.size() && program.level_starts[level] == at;
         ++level, ++depth)
      line(fmt::format("for i{}:", program.outer_loops[level - 1]));
    const Instruction& instruction = program.instructions[at];
    if (instruction.kind == Instruction::Kind::end_loop) {
      --depth;
      continue;
    }
    line(statement(program, instruction));
    if (instruction.kind == Instruction::Kind::begin_loop) ++depth;
  }
  return text;
}

}  // namespace bk::cpu

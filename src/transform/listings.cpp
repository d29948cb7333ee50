#include "src/transform/listings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <sstream>

#include "bk/plugin/storage.hpp"

namespace bk::detail {
namespace {

std::string list_slots(std::span<const int> slots) {
  return fmt::format("%{}", fmt::join(slots, ", %"));
}

std::string_view name_of(const Step& step) {
  return step.sink == SinkKind::reduce && step.formula->name == "reduce"
             ? reducer_name(step.reducer)
             : step.formula->name;
}

/// Such as "8*i0 + i1".
std::string list_address(const Shape& domain, const Layout& layout, bool indexed) {
  std::vector<std::string> terms;
  if (layout.offset != 0) terms.push_back(std::to_string(layout.offset));
  for (int axis = 0; axis < domain.size(); ++axis) {
    const std::int64_t stride = domain[axis] == 1 ? 0 : layout.strides[axis];
    if (stride != 0)
      terms.push_back(stride == 1 ? fmt::format("i{}", axis) : fmt::format("{}*i{}", stride, axis));
  }
  if (indexed) terms.emplace_back("index");
  return terms.empty() ? "0" : fmt::format("{}", fmt::join(terms, " + "));
}

std::string list_operand(const StepNode& node, int number, const Shape& domain,
                         const Layout& layout) {
  const Operand& operand = node.step.operand_list[number];
  std::string address = list_address(domain, layout, operand.indexed);
  if (operand.is_position()) return address;
  if (node.sources[number] >= 0) return fmt::format("%{}[{}]", node.sources[number], address);
  const TensorData& literal = data_of(operand.tensor);
  return plugin::visit_computed(plugin::compute_type(literal.dtype), [&]<class T>(T) {
    const T real = plugin::from_word<T>(literal.scalar[0]);
    if (!is_complex(literal.dtype)) return fmt::format("{}", real);
    return fmt::format("({}, {})", real, plugin::from_word<T>(literal.scalar[1]));
  });
}

/// A term's formula, with those of the terms that are folded into it. One that has been written
/// before goes by its slot alone, so that the text grows only with the number of terms.
std::string list_term(const Root& root, int position, std::vector<bool>& written) {
  const Term& term = root.terms[position];
  if (written[position]) return fmt::format("%{}", term.node->target);
  written[position] = true;
  std::vector<std::string> operands;
  for (int i = 0; i < term.node->step.operand_count; ++i) {
    const Term::Input& input = term.inputs[i];
    operands.push_back(input.term >= 0 ? list_term(root, input.term, written)
                                       : list_operand(*term.node, i, root.domain(), input.layout));
  }
  return fmt::format("{}({})", name_of(term.node->step), fmt::join(operands, ", "));
}

std::string list_root(const Root& root) {
  if (root.call) {
    return fmt::format("{} = call {}({})\n", list_slots(root.targets()), root.call->op,
                       list_slots(root.call->sources));
  }
  const Step& step = root.step();
  std::vector<bool> written(root.terms.size());
  return fmt::format("%{}[{}] = {} over {}\n", root.node().target,
                     list_address(step.domain, step.target, step.target_indexed),
                     list_term(root, 0, written), to_string(step.domain));
}

/// Such as "b2 + 8*row" for a parameter, and "local 5".
std::string list_place(const plugin::Routine& routine, const plugin::Address& address) {
  using Kind = plugin::Routine::Buffer::Kind;
  const plugin::Routine::Buffer& buffer = routine.buffers[address.buffer];
  std::string text =
      buffer.kind == Kind::parameter
          ? fmt::format("b{}", buffer.parameter)
          : fmt::format("{} {}", buffer.kind == Kind::local ? "local" : "constant", address.buffer);
  if (address.offset != 0) text += fmt::format(" + {}", address.offset);
  if (address.stride != 0) text += fmt::format(" + {}*row", address.stride);
  return text;
}

std::string list_block(const plugin::Routine& routine, const plugin::Block& block,
                       const std::string& indent) {
  std::string text;
  for (const plugin::Statement& statement : block) {
    constexpr std::array<std::string_view, 4> kinds{"kernel", "copy", "routine", "call"};
    std::vector<std::string> places;
    for (const plugin::Address& address : statement.buffers)
      places.push_back(list_place(routine, address));
    text +=
        fmt::format("{}{}({})\n", indent, kinds[statement.work.index()], fmt::join(places, ", "));
    if (const auto* nested = std::get_if<std::shared_ptr<const plugin::Routine>>(&statement.work))
      text += list_routine(**nested, indent + "  ");
    if (const auto* kernel = std::get_if<Kernel>(&statement.work)) {
      std::istringstream lines(to_string(*kernel));
      for (std::string line; std::getline(lines, line);)
        text += fmt::format("{}  {}\n", indent, line);
    }
  }
  return text;
}

}  // namespace

std::string list_routine(const plugin::Routine& routine, const std::string& indent) {
  std::string head =
      routine.count         ? fmt::format("for [{}] rows", list_place(routine, *routine.count))
      : routine.length == 1 ? "once"
      : routine.length == Steps::unbounded ? "repeat"
                                           : fmt::format("for {} rows", routine.length);
  if (routine.reverse) head += ", from the last";
  if (routine.condition) head += fmt::format(", if [{}]", list_place(routine, *routine.condition));
  const std::string inner = indent + "  ";
  std::string text = list_block(routine, routine.before, indent) + indent + head + ":\n" +
                     list_block(routine, routine.body, inner);
  for (const std::vector<int>& ring : routine.rotations)
    text += fmt::format("{}rotate(local {})\n", inner, fmt::join(ring, ", local "));
  if (!routine.otherwise.empty())
    text += indent + "else:\n" + list_block(routine, routine.otherwise, inner);
  return text + list_block(routine, routine.after, indent);
}

std::string list_trace(const Graph& graph) {
  std::string text;
  for (std::size_t number = 0; number < graph.slots().size(); ++number) {
    const Slot& slot = graph.slots()[number];
    if (slot.kind == Slot::Kind::computed) continue;
    text += fmt::format("%{} = {}: {} of {}\n", number,
                        slot.argument < 0 ? "constant" : fmt::format("argument {}", slot.argument),
                        slot.size, name(slot.dtype));
  }
  for (const Node& node : graph.nodes()) {
    const auto* step = std::get_if<StepNode>(&node);
    text += list_root(step != nullptr ? Root{.terms = {Term::alone(*step)}}
                                      : Root{.call = &std::get<CallNode>(node)});
  }
  return text;
}

std::string list_roots(const std::vector<Root>& roots) {
  std::string text;
  for (const Root& root : roots) text += list_root(root);
  return text;
}

std::string list_groups(const std::vector<Group>& groups) {
  std::string text;
  for (const Group& group : groups) {
    if (const Root& first = *group.members[0].root; first.call) {
      text += list_root(first);
      continue;
    }
    text += fmt::format("fusion with the outer extents {}\n", to_string(group.outer));
    for (const Member& member : group.members) {
      text += fmt::format("  %{} by {}{}\n", member.root->node().target,
                          name_of(member.root->step()), member.forwarded ? ", forwarded" : "");
    }
  }
  return text;
}

}  // namespace bk::detail

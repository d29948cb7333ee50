#include "generator/body.hpp"

#include <algorithm>

#include "generator/expressions.hpp"

namespace bk::cuda {

using namespace plugin;

Body::Body(const LoopNest& nest, const Variant& variant, Addresses& addresses, CodeBuffer& listing)
    : nest_(nest), kernel_(nest.kernel), variant_(variant), addresses_(addresses), out_(listing) {
  for (const Value& value : kernel_.values) {
    if (value.op == Op::narrow) rounded_.insert(value.operands[0]);
  }
}

std::string Body::name_of(ValueId id) {
  if (id == no_value) return "";
  return fmt::format("v{}", value_numbers_.try_emplace(id, value_numbers_.size()).first->second);
}

std::string Body::accumulators_of(const Section& section) const {
  return fmt::format("accumulators{}", &section - nest_.sections.data());
}

bool Body::is_loaded(int access, int space) const {
  return std::ranges::count(nest_.plain_loads[space], access) != 0;
}

bool Body::is_transposed(int access) const {
  return std::ranges::count(variant_.transposed, access) != 0;
}

bool Body::is_fetched(ValueId id, int space) const {
  const Value& value = kernel_.value(id);
  return value.op == Op::load && value.operands[0] == no_value &&
         !addresses_.is_packed(value.access, space) && addresses_.varies(value.access, space);
}

std::string Body::fetched_pack(int access) const {
  return fmt::format("fetched{}[u]", addresses_.number_of(access));
}

std::string Body::fetched_value(ValueId id, int space) {
  return fmt::format("fetched_{}[u][{}]", name_of(id),
                     variant_.spaces[space].width > 1 ? "e" : "0");
}

void Body::declare_fetched(const Section& section, int steps) {
  const Variant::Space& shape = variant_.spaces[section.space];
  for (const int access : shape.packed) {
    if (is_loaded(access, section.space))
      out_.line("{} fetched{}[{}];", addresses_.pack_type(access, section.space),
                addresses_.number_of(access), steps);
  }
  for (const ValueId id : section.values) {
    if (is_fetched(id, section.space))
      out_.line("{} fetched_{}[{}][{}];", type_name(kernel_.dtype(kernel_.value(id).access)),
                name_of(id), steps, shape.width);
  }
}

void Body::write_fetches(const Section& section, bool transposed) {
  const int space = section.space;
  for (const int access : variant_.spaces[space].packed) {
    if (is_loaded(access, space) && is_transposed(access) == transposed)
      out_.line("{} = {};", fetched_pack(access), addresses_.pack_in_memory(access, space));
  }
  for (const ValueId id : section.values) {
    if (transposed || !is_fetched(id, space)) continue;
    const Value& value = kernel_.value(id);
    const int width = variant_.spaces[space].width;
    if (width > 1) out_.open_unrolled('e', width);
    out_.line("{} = {};", fetched_value(id, space),
              addresses_.element(value.access, space, "", value.part));
    if (width > 1) out_.close();
  }
}

void Body::write_step(const Section& section, bool fetched) {
  open_elements(section.space, fetched);
  write_values(section, fetched);
  close_elements(section.space, section.stores);
}

// Declares every Pack of the space. The compiler drops those that a section does not use.
void Body::open_elements(int space, bool fetched) {
  for (const int access : variant_.spaces[space].packed) {
    std::string first;
    if (is_transposed(access)) {
      first = fmt::format(" = tile{}[x][row]", addresses_.number_of(access));
    } else if (is_loaded(access, space)) {
      first = " = " + (fetched ? fetched_pack(access) : addresses_.pack_in_memory(access, space));
    }
    out_.line("{} {}{};", addresses_.pack_type(access, space), addresses_.pack_name(access, space),
              first);
  }
  if (variant_.spaces[space].width > 1) out_.open_unrolled('e', variant_.spaces[space].width);
}

void Body::close_elements(int space, const std::vector<Sink>& stores) {
  if (variant_.spaces[space].width > 1) out_.close();
  for (const Sink& sink : stores) {
    if (sink.part == 0 && addresses_.is_packed(sink.access, space))
      out_.line("{}{} = {};", condition(sink, space), addresses_.pack_in_memory(sink.access, space),
                addresses_.pack_name(sink.access, space));
  }
}

std::string Body::condition(const Sink& sink, int space) {
  std::string text =
      sink.position == no_value ? "" : fmt::format("if ({}) ", name_of(sink.position));
  if (variant_.teams)
    text += space == 0 ? "if (teams.stores() && teams.lane == 0) " : "if (teams.stores()) ";
  return text;
}

std::string Body::definition(ValueId id, int space, bool fetched) {
  const Value& value = kernel_.value(id);
  const std::string_view type = type_name(value.type);
  const std::array operands{name_of(value.operands[0]), name_of(value.operands[1]),
                            name_of(value.operands[2])};
  switch (value.op) {
    case Op::constant:
      if (!variant_.general) return fmt::format("from_word<{}>({:#x}ULL)", type, value.bits);
      [[fallthrough]];
    case Op::argument:
      return fmt::format(
          "from_word<{}>({})", type,
          out_.field("u64", name_of(id),
                     [number = value.argument, bits = value.bits](const PassLaunch& launch) {
                       return number < 0 ? bits : launch.schedule.arguments.scalars[number];
                     }));
    case Op::index: {
      const std::string first =
          out_.field("i64", fmt::format("first{}", addresses_.number_of(value.access)),
                     [access = value.access](const PassLaunch& launch) {
                       return launch.schedule.offset(access);
                     });
      return fmt::format("{} + ({})", first, addresses_.offset(value.access, space));
    }
    case Op::load:
      return fmt::format("{}({})", type,
                         fetched && is_fetched(id, space)
                             ? fetched_value(id, space)
                             : addresses_.element(value.access, space, operands[0], value.part));
    case Op::check_index:
      checks_indices_ = true;
      return fmt::format("check_index({}, {}, {})", operands[0], operands[1],
                         out_.field("u64*", "fault",
                                    [](const PassLaunch& launch) { return launch.fault_record; }));
    default:
      return expression(value, kernel_.value(value.operands[0]).type, operands,
                        rounded_.contains(id));
  }
}

void Body::write_values(const Section& section, bool fetched) {
  for (const ValueId id : section.values) {
    const std::string text = definition(id, section.space, fetched);
    out_.line("const {} {} = {};", type_name(kernel_.value(id).type), name_of(id), text);
  }
  for (const ValueId id : section.reductions) {
    const auto [summand, position, none] = kernel_.value(id).operands;
    out_.line("{0}.{1}.merge({0}.{1}.of({2}{3}{4}));", accumulators_of(section), name_of(id),
              name_of(summand), position == no_value ? "" : ", ", name_of(position));
  }
  for (const Sink& sink : section.stores) {
    const std::string target =
        addresses_.element(sink.access, section.space, name_of(sink.index), sink.part);
    out_.line(
        "{}{} = {}({});",
        addresses_.is_packed(sink.access, section.space) ? "" : condition(sink, section.space),
        target, type_name(kernel_.dtype(sink.access)), name_of(sink.value));
  }
}

}  // namespace bk::cuda

#include "generator/source.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "context.hpp"
#include "generator/expressions.hpp"

namespace bk::cuda {
namespace {

using namespace plugin;
using Block = Outline::Block;
using Stride = Variant::Stride;

/// Loops with no more values are unrolled, so that several loads are in flight.
constexpr std::size_t most_unrolled_values = 16;

/// For `quotient` in device/scalar.cuh, after Granlund and Montgomery (1994).
Word reciprocal(std::uint64_t divisor) {
  const std::uint64_t shift = std::bit_width(divisor - 1);
  if (shift > 31) return 0;
  return shift << 32 | ((((std::uint64_t{1} << shift) - divisor) << 32) / divisor + 1);
}

/// Values and accesses are numbered as they are met, so that like kernels have the same text.
class Writer {
 public:
  Writer(const Outline& outline, const Variant& variant)
      : outline_(outline), kernel_(outline.kernel), variant_(variant) {
    for (const Value& value : kernel_.values) {
      if (value.op == Op::narrow) rounded_.insert(value.operands[0]);
    }
  }

  Source run() && {
    open_points();
    write_offsets(0, "point");
    open_elements(0);
    for (const Block& block : outline_.blocks) {
      if (block.space == 0) {
        write_body(block);
      } else if (block.stores.empty()) {
        write_reductions(block);
      } else {
        write_loop(block);
      }
    }
    close_elements(0, kernel_.sinks);
    close();
    source_.text = fmt::format(
        "#include \"{}.cuh\"\n\nusing Count = u{};\nusing Offset = i{};\n\nstruct Parameters "
        "{{\n{}}};\n\n"
        "__global__ void __launch_bounds__({}) run(const Parameters in) {{\n{}}}\n",
        outline_.spaces.size() > 1 ? "totals" : "scalar", variant_.wide ? 64 : 32,
        variant_.wide ? 64 : 32, fields_, block_threads, body_);
    return std::move(source_);
  }

 private:
  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... arguments) {
    const std::string text = fmt::format(format, std::forward<Args>(arguments)...);
    depth_ -= text.starts_with('}') ? 1 : 0;
    body_ += std::string(2 * depth_, ' ') + text + '\n';
    depth_ += text.ends_with('{') ? 1 : 0;
  }
  void close() { line("}}"); }

  /// Declares a member of the kernel's parameter, unless it is there already.
  template <class Read>
  std::string field(std::string_view type, const std::string& name, Read read) {
    if (field_names_.insert(name).second) {
      fields_ += fmt::format("  {} {};\n", type, name);
      source_.words.emplace_back(
          [read](const Launch& launch) { return std::bit_cast<Word>(read(launch)); });
    }
    return "in." + name;
  }

  std::string name_of(ValueId id) {
    return id == no_value
               ? ""
               : fmt::format("v{}",
                             value_numbers_.try_emplace(id, value_numbers_.size()).first->second);
  }
  int number_of(int access, int space = 0) const {
    return static_cast<int>(std::ranges::find(outline_.accesses[space], access) -
                            outline_.accesses[space].begin());
  }
  int parts_of(int access) const { return is_complex(kernel_.dtype(access)) ? 2 : 1; }
  bool is_packed(int access, int space) const {
    return std::ranges::count(variant_.spaces[space].packed, access) != 0;
  }

  std::string count(int space) {
    return fmt::format(
        "Count({})", field("i64", fmt::format("count{}", space),
                           [space](const Launch& launch) { return launch.schedule.count(space); }));
  }
  std::string team() {
    return field("i64", "team", [](const Launch& launch) { return launch.schedule.team; });
  }
  std::string parts() {
    return field("i64", "parts", [](const Launch& launch) { return launch.schedule.parts; });
  }
  bool is_split() const { return variant_.teams && outline_.splittable && !variant_.general; }

  std::string pointer(int access) {
    const DType dtype = kernel_.dtype(access);
    return field(fmt::format("{}*", type_name(dtype)), fmt::format("data{}", number_of(access)),
                 [access, dtype, buffer = kernel_.access(access).buffer](const Launch& launch) {
                   return advanced(launch.schedule.arguments.buffers[buffer],
                                   launch.schedule.offset(access), dtype);
                 });
  }

  /// " + coordinate * stride", or nothing.
  std::string term(int access, int space, int dimension, const std::string& coordinate) {
    const Variant::Space& shape = variant_.spaces[space];
    const Stride kind = shape.strides[number_of(access, space) * shape.rank + dimension];
    if (kind != Stride::any) return kind == Stride::none ? "" : " + " + coordinate;
    return fmt::format(
        " + {} * Offset({})", coordinate,
        field("i64", fmt::format("stride{}_{}_{}", number_of(access), space, dimension),
              [=](const Launch& launch) {
                return launch.schedule.stride(access, space, dimension);
              }));
  }

  void open_points() {
    if (!variant_.teams) {
      line("for (Count point = grid_thread(); point < {}; point += grid_size()) {{", count(0));
      return;
    }
    const std::string points = count(0);
    const std::string items = is_split() ? fmt::format("{} * Count({})", points, parts()) : points;
    line("for (Teams<Count> teams({}, {}); teams.remains(); teams.advance()) {{", items, team());
    line("const Count point = teams.item(){};", is_split() ? " % " + points : "");
  }

  /// Turns a space's counter into coordinates, and those into each access's offset.
  void write_offsets(int space, std::string rest) {
    const Variant::Space& shape = variant_.spaces[space];
    for (int dimension = 0; dimension < shape.rank; ++dimension) {
      const std::string tag = fmt::format("{}_{}", space, dimension);
      std::string coordinate = rest;
      if (dimension + 1 < shape.rank) {
        const auto read = [=](const Launch& launch) {
          return launch.schedule.extent(space, dimension);
        };
        const std::string extent = field("i64", "extent" + tag, read);
        line("const Count rest{} = quotient({}, {}, {});", tag, rest, extent,
             field("u64", "reciprocal" + tag,
                   [read](const Launch& launch) { return reciprocal(read(launch)); }));
        coordinate = fmt::format("({} - rest{} * Count({}))", rest, tag, extent);
        rest = "rest" + tag;
      }
      line("const Offset i{} = {}{};", tag, coordinate,
           dimension == 0 && shape.width > 1 ? fmt::format(" * {}", shape.width) : "");
    }
    for (const int access : outline_.accesses[space]) {
      std::string sum = space == 0 ? "0" : fmt::format("at{}_0", number_of(access));
      for (int dimension = 0; dimension < shape.rank; ++dimension)
        sum += term(access, space, dimension, fmt::format("i{}_{}", space, dimension));
      line("const Offset at{}_{} = {};", number_of(access), space, sum);
    }
  }

  std::string offset(int access, int space) {
    return fmt::format("at{}_{}{}", number_of(access), space,
                       variant_.spaces[space].width > 1 ? term(access, space, 0, "e") : "");
  }

  std::string pack_type(int access, int space) const {
    return fmt::format("Pack<{}, {}>", type_name(kernel_.dtype(access)),
                       variant_.spaces[space].width * parts_of(access));
  }
  std::string pack_in_memory(int access, int space) {
    return fmt::format("*({}*)({} + {} * at{}_{})", pack_type(access, space), pointer(access),
                       parts_of(access), number_of(access), space);
  }

  std::string element(int access, int space, ValueId index, int part) {
    std::string at = variant_.spaces[space].width > 1 ? "e" : "0";
    const bool packed = index == no_value && is_packed(access, space);
    if (!packed) at = offset(access, space);
    if (index != no_value) {
      at += fmt::format(
          " + {} * {}", name_of(index),
          field("i64", fmt::format("step{}", number_of(access)),
                [access](const Launch& launch) { return launch.schedule.geometry.step(access); }));
    }
    if (parts_of(access) == 2) at = fmt::format("2 * ({}) + {}", at, part);
    return packed ? fmt::format("pack{}_{}.at[{}]", number_of(access), space, at)
                  : fmt::format("{}[{}]", pointer(access), at);
  }

  /// Loads a space's packs, and starts the loop over their elements. Those unused cost nothing.
  void open_elements(int space) {
    for (const int access : variant_.spaces[space].packed) {
      const bool loaded = std::ranges::count(kernel_.values, access, &Value::access) != 0;
      line("{} pack{}_{}{};", pack_type(access, space), number_of(access), space,
           loaded ? " = " + pack_in_memory(access, space) : "");
    }
    if (variant_.spaces[space].width == 1) return;
    line("#pragma unroll");
    line("for (int e = 0; e < {}; ++e) {{", variant_.spaces[space].width);
  }

  void close_elements(int space, const std::vector<Sink>& stores) {
    if (variant_.spaces[space].width > 1) close();
    for (const Sink& sink : stores) {
      if (sink.part == 0 && is_packed(sink.access, space))
        line("{}{} = pack{}_{};", condition(sink, space), pack_in_memory(sink.access, space),
             number_of(sink.access), space);
    }
  }

  std::string condition(const Sink& sink, int space) {
    std::string text =
        sink.position == no_value ? "" : fmt::format("if ({}) ", name_of(sink.position));
    if (variant_.teams)
      text += space == 0 ? "if (teams.stores() && teams.lane == 0) " : "if (teams.stores()) ";
    return text;
  }

  std::string definition(ValueId id, int space) {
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
            field("u64", name_of(id),
                  [number = value.argument, bits = value.bits](const Launch& launch) {
                    return number < 0 ? bits : launch.schedule.arguments.scalars[number];
                  }));
      case Op::index: {
        const std::string first = field("i64", fmt::format("first{}", number_of(value.access)),
                                        [access = value.access](const Launch& launch) {
                                          return launch.schedule.offset(access);
                                        });
        return fmt::format("{} + ({})", first, offset(value.access, space));
      }
      case Op::load:
        return fmt::format("{}({})", type,
                           element(value.access, space, value.operands[0], value.part));
      case Op::check_index:
        source_.checks_indices = true;
        return fmt::format(
            "check_index({}, {}, {})", operands[0], operands[1],
            field("u64*", "fault", [](const Launch& launch) { return launch.fault_record; }));
      default:
        return expression(value, kernel_.value(value.operands[0]).type, operands,
                          rounded_.contains(id));
    }
  }

  void write_body(const Block& block) {
    for (const ValueId id : block.values) {
      const std::string text = definition(id, block.space);
      line("const {} {} = {};", type_name(kernel_.value(id).type), name_of(id), text);
    }
    for (const ValueId id : block.reductions) {
      const auto [summand, position, none] = kernel_.value(id).operands;
      line("totals{0}.{1}.merge(totals{0}.{1}.of({2}{3}{4}));", loops_, name_of(id),
           name_of(summand), position == no_value ? "" : ", ", name_of(position));
    }
    for (const Sink& sink : block.stores) {
      const std::string target = element(sink.access, block.space, sink.index, sink.part);
      line("{}{} = {}({});",
           is_packed(sink.access, block.space) ? "" : condition(sink, block.space), target,
           type_name(kernel_.dtype(sink.access)), name_of(sink.value));
    }
  }

  void write_loop(const Block& block) {
    std::string first = variant_.teams ? "teams.lane" : "0";
    std::string stride = variant_.teams ? team() : "1";
    if (is_split()) {
      first += fmt::format(" + teams.item() / {} * Count({})", count(0), stride);
      stride += " * " + parts();
    }
    if (block.values.size() <= most_unrolled_values && !variant_.general && !variant_.few_terms)
      line("#pragma unroll 4");
    line("for (Count step = {}; step < {}; step += Count({})) {{", first, count(block.space),
         stride);
    write_offsets(block.space, "step");
    open_elements(block.space);
    write_body(block);
    close_elements(block.space, block.stores);
    close();
  }

  void write_reductions(const Block& block) {
    const std::string totals = fmt::format("totals{}", ++loops_);
    line("struct {{");
    for (const ValueId id : block.reductions) {
      const Value& value = kernel_.value(id);
      line("{} {};",
           total_name(value.reducer, kernel_.value(value.operands[0]).type, variant_.few_terms),
           name_of(id));
    }
    line("}} {};", totals);
    for (const ValueId id : block.reductions)
      line("{0}.{1} = {0}.{1}.empty();", totals, name_of(id));

    if (is_split()) {
      line("auto* const partials = (decltype({})*){};", totals,
           field("void*", "partials", [](const Launch& launch) { return launch.partials; }));
      const std::string merged =
          field("i64", "merged", [](const Launch& launch) { return launch.merged; });
      line("if ({} != 0) {{", merged);
      line("for (Count part = teams.lane; part < Count({}); part += Count({})) {{", merged, team());
      for (const ValueId id : block.reductions)
        line("{0}.{1}.merge(partials[part * {2} + point].{1});", totals, name_of(id), count(0));
      close();
      line("}} else {{");
    }
    write_loop(block);
    if (is_split()) close();

    for (const ValueId id : block.reductions) {
      if (variant_.teams) line("{0}.{1} = team_total({0}.{1}, {2});", totals, name_of(id), team());
      line("const {0} {1} = {2}.{1}.result();", type_name(kernel_.value(id).type), name_of(id),
           totals);
    }
    if (is_split()) {
      line("if ({} > 1) {{", parts());
      line("if (teams.stores() && teams.lane == 0) partials[teams.item()] = {};", totals);
      line("continue;");
      close();
    }
  }

  const Outline& outline_;
  const Kernel& kernel_;
  const Variant& variant_;
  Source source_;
  std::string fields_, body_;
  std::set<std::string> field_names_;
  std::map<ValueId, std::size_t> value_numbers_;
  std::set<ValueId> rounded_;
  std::size_t depth_ = 1;
  int loops_ = 0;
};

}  // namespace

Source generate(const Outline& outline, const Variant& variant) {
  return Writer(outline, variant).run();
}

}  // namespace bk::cuda

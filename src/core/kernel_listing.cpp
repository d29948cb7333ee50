// A Kernel as text.

#include <fmt/core.h>

#include "bk/plugin/kernel.hpp"
#include "bk/plugin/storage.hpp"
#include "src/core/kernel_builder.hpp"

namespace bk::plugin {
namespace {

void append(std::string& list, std::string_view separator, std::string_view item) {
  if (!list.empty()) list += separator;
  list += item;
}

class Listing {
 public:
  explicit Listing(const Kernel& kernel)
      : kernel_(kernel),
        fixed_(!kernel.fixed_sizes.empty()),
        geometry_(kernel.rank, kernel.fixed_sizes) {}

  std::string text() const {
    std::string text = fmt::format("outer ({}) inner ({})\n", axes(kernel_.outer, fixed_),
                                   axes(~kernel_.outer, fixed_));
    int id = 0;
    for (const Value& value : kernel_.values) {
      text += fmt::format("  v{}: {} = {}\n", id++, bk::name(value.type), expression(value));
    }
    for (const Sink& sink : kernel_.sinks) text += fmt::format("  {}\n", statement(sink));
    return text;
  }

 private:
  std::string axes(AxisMask mask, bool with_extents = false) const {
    std::string list;
    for (int axis = 0; axis < kernel_.rank; ++axis) {
      if (!has_axis(mask, axis)) continue;
      append(list, ", ", fmt::format("i{}", axis));
      if (with_extents) list += fmt::format(" < {}", geometry_.extent(axis));
    }
    return list;
  }

  std::string scaled(std::int64_t factor, const std::string& term) const {
    if (!fixed_) return "_*" + term;
    return factor == 1 ? term : fmt::format("{}*{}", factor, term);
  }

  std::string address(int access, ValueId index) const {
    std::string sum;
    if (fixed_ && geometry_.offset(access) != 0) sum = std::to_string(geometry_.offset(access));
    for (int axis = 0; axis < kernel_.rank; ++axis) {
      if (!has_axis(kernel_.access(access).axes, axis)) continue;
      append(sum, " + ",
             scaled(fixed_ ? geometry_.stride(access, axis) : 0, fmt::format("i{}", axis)));
    }
    if (index != no_value)
      append(sum, " + ", scaled(fixed_ ? geometry_.step(access) : 0, fmt::format("v{}", index)));
    return sum.empty() ? "0" : sum;
  }

  std::string element(int access, ValueId index, int part) const {
    const char* suffix = part == 0 ? ".real" : ".imag";
    return fmt::format("b{}[{}]{}", kernel_.access(access).buffer, address(access, index),
                       is_complex(kernel_.dtype(access)) ? suffix : "");
  }

  std::string expression(const Value& value) const {
    std::string operands;
    for (const ValueId operand : value.operands) {
      if (operand != no_value) append(operands, ", ", fmt::format("v{}", operand));
    }
    switch (value.op) {
      case Op::constant:
        return visit_computed(
            value.type, [&]<class T>(T) { return fmt::format("{}", from_word<T>(value.bits)); });
      case Op::argument: return fmt::format("s{}", value.argument);
      case Op::index: return address(value.access, no_value);
      case Op::load: return element(value.access, value.operands[0], value.part);
      case Op::narrow: return fmt::format("{}({})", bk::name(value.storage), operands);
      case Op::reduce:
        return fmt::format("{}({}) over ({})", bk::detail::reducer_name(value.reducer), operands,
                           axes(value.reduced));
      default: return fmt::format("{}({})", op_info(value.op).name, operands);
    }
  }

  std::string statement(const Sink& sink) const {
    const std::string target = element(sink.access, sink.index, sink.part);
    if (sink.kind == SinkKind::store) return fmt::format("{} = v{}", target, sink.value);
    if (sink.kind == SinkKind::scatter_add) {
      return fmt::format("{} += v{} over ({})", target, sink.value, axes(sink.domain));
    }
    const std::string position =
        sink.position == no_value ? "" : fmt::format(", v{}", sink.position);
    return fmt::format("{} = {}(v{}{}) over ({})", target, bk::detail::reducer_name(sink.reducer),
                       sink.value, position, axes(sink.domain & ~kernel_.access(sink.access).axes));
  }

  const Kernel& kernel_;
  bool fixed_;
  Geometry geometry_;
};

}  // namespace

std::string to_string(const Kernel& kernel) { return Listing(kernel).text(); }

}  // namespace bk::plugin

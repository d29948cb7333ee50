// Checks that a Kernel keeps the rules on which backends rely.

#include <algorithm>

#include "bk/plugin/analysis.hpp"
#include "bk/plugin/verify.hpp"
#include "src/core/fail.hpp"

namespace bk::plugin {
namespace {

constexpr bool is_subset(AxisMask axes, AxisMask of) { return (axes & ~of) == 0; }

constexpr bool admits(OperandTypes types, DType type) {
  return (types & (type == bool_ ? on_bool : is_integer(type) ? on_integers : on_floats)) != 0;
}

class Verifier {
 public:
  explicit Verifier(const Kernel& kernel) : kernel_(kernel) {}

  void run() {
    require(kernel_.rank >= 0 && kernel_.rank <= max_axes, "its rank is out of range");
    check_axes(kernel_.outer);
    require(!kernel_.sinks.empty(), "it has no sink");
    for_each("access", kernel_.accesses, &Verifier::check_access);
    for_each("value", kernel_.values, &Verifier::check_value);
    if (has_sizes()) check_extents();
    for_each("sink", kernel_.sinks, &Verifier::check_sink);
    if (!has_sizes()) return;
    for_each("access", kernel_.accesses, &Verifier::check_strides);
    for_each("sink", kernel_.sinks, &Verifier::check_result_addresses);
  }

 private:
  template <class Part>
  void for_each(std::string_view kind, const std::vector<Part>& parts,
                void (Verifier::*check)(const Part&) const) {
    kind_ = kind;
    for (number_ = 0; number_ < std::ssize(parts); ++number_) (this->*check)(parts[number_]);
    kind_ = {};
  }

  void require(bool holds, std::string_view broken_rule) const {
    if (holds) return;
    bk::detail::fail<ValueError>("the Kernel is malformed{}: {}",
                                 kind_.empty() ? "" : fmt::format(" at {} {}", kind_, number_),
                                 broken_rule);
  }

  void check_axes(AxisMask axes) const {
    require(is_subset(axes, first_axes(kernel_.rank)), "it names an axis beyond the rank");
  }

  void check_access(const Access& access) const {
    require(access.buffer >= -1 && access.buffer < std::ssize(kernel_.buffers),
            "its buffer does not exist");
    check_axes(access.axes);
  }

  const Access& access_at(int access) const {
    require(access >= 0 && access < std::ssize(kernel_.accesses), "its access does not exist");
    return kernel_.access(access);
  }

  /// The compute type of the element, or complex part, that a load or a sink addresses.
  DType element_type(int access, int part) const {
    require(access_at(access).buffer >= 0, "its access has no buffer");
    require(part == 0 || (part == 1 && is_complex(kernel_.dtype(access))),
            "its buffer has no such part");
    return compute_type(kernel_.dtype(access));
  }

  static int operand_count(const Value& value) {
    if (value.op == Op::load) return value.operands[0] == no_value ? 0 : 1;
    if (value.op == Op::reduce && takes_position(value.reducer)) return 2;
    return op_info(value.op).operands;
  }

  void check_value(const Value& value) const {
    require(static_cast<std::size_t>(value.op) < detail::op_table.size(), "its op does not exist");
    require(value.type == compute_type(value.type), "its type is no compute type");
    AxisMask axes =
        value.op == Op::load || value.op == Op::index ? access_at(value.access).axes : 0;
    for (int i = 0; i < std::ssize(value.operands); ++i) {
      const ValueId operand = value.operands[i];
      require((operand != no_value) == (i < operand_count(value)),
              "it has the wrong number of operands");
      if (operand == no_value) continue;
      require(operand >= 0 && operand < number_, "an operand does not come before it");
      axes |= kernel_.value(operand).axes;
    }
    if (value.op == Op::reduce) {
      check_axes(value.reduced);
      require(value.reduced != 0 && (value.reduced & kernel_.outer) == 0,
              "it must reduce over inner axes alone");
      axes &= ~value.reduced;
      require(is_subset(axes, kernel_.outer), "it leaves an inner axis unreduced");
    }
    require(value.axes == axes, "its axes are not those of its operands and access");
    require(value.type == expected_type(value), "its type does not follow from its operands");
  }

  /// Checks the operands' types on the way.
  DType expected_type(const Value& value) const {
    const auto type_of = [&](int operand) { return kernel_.value(value.operands[operand]).type; };
    switch (value.op) {
      case Op::constant:
      case Op::convert: return value.type;
      case Op::argument:
        require(value.argument >= 0 && value.argument < kernel_.scalar_count,
                "its scalar does not exist");
        return value.type;
      case Op::index: return int64;
      case Op::load:
        require(operand_count(value) == 0 || type_of(0) == int64, "its index is not int64");
        return element_type(value.access, value.part);
      case Op::narrow:
        require(is_floating(value.storage) == is_floating(type_of(0)) && type_of(0) != bool_,
                "it narrows to another kind of number");
        return type_of(0);
      case Op::select:
        require(type_of(0) == bool_, "its condition is not bool");
        require(type_of(1) == type_of(2), "its operands differ in type");
        return type_of(1);
      case Op::reduce:
        check_reducer(value.reducer, type_of(0));
        if (!takes_position(value.reducer)) return type_of(0);
        require(type_of(1) == int64, "its position is not int64");
        return int64;
      default:
        require(operand_count(value) == 1 || type_of(0) == type_of(1),
                "its operands differ in type");
        require(admits(op_info(value.op).types, type_of(0)), "its op is not defined on that type");
        return is_comparison(value.op) ? bool_ : type_of(0);
    }
  }

  void check_reducer(Reducer reducer, DType type) const {
    require(type != bool_ || reducer == Reducer::min || reducer == Reducer::max,
            "bool is reduced by min and max alone");
  }

  void check_sink(const Sink& sink) const {
    check_axes(sink.domain);
    require(is_subset(kernel_.outer, sink.domain), "its domain lacks an outer axis");
    require(is_subset(access_at(sink.access).axes, sink.domain),
            "its address varies outside its domain");
    require(sink.value != no_value, "it has no value");
    for (const ValueId id : sink_operands({&sink, 1})) {
      if (id == no_value) continue;
      require(id >= 0 && id < std::ssize(kernel_.values), "its value does not exist");
      require(is_subset(kernel_.value(id).axes, sink.domain), "a value varies outside its domain");
    }
    for (const ValueId id : {sink.index, sink.position})
      require(id == no_value || kernel_.value(id).type == int64,
              "an index or position is not int64");

    const bool positional = sink.kind == SinkKind::reduce && takes_position(sink.reducer);
    require((sink.position != no_value) == positional, "argmin and argmax, alone, take a position");
    require(element_type(sink.access, sink.part) ==
                kernel_.value(positional ? sink.position : sink.value).type,
            "its value has not the compute type of its buffer");
    if (sink.kind == SinkKind::reduce) {
      require(sink.index == no_value, "a reduction takes no index");
      check_reducer(sink.reducer, kernel_.value(sink.value).type);
    }
    if (sink.kind == SinkKind::scatter_add)
      require(sink.index != no_value && sink.reducer == Reducer::sum, "a scatter sums by an index");
    if (sink.kind == SinkKind::store && sink.index == no_value) {
      const AxisMask repeated = sink.domain & ~kernel_.access(sink.access).axes;
      require(repeated == 0 || (has_sizes() && geometry().points(repeated) == 1),
              "several points store one element");
    }
  }

  bool has_sizes() const { return !kernel_.fixed_sizes.empty(); }
  Geometry geometry() const { return {kernel_.rank, kernel_.fixed_sizes}; }

  void check_extents() const {
    require(
        std::ssize(kernel_.fixed_sizes) ==
            kernel_.rank + std::ssize(kernel_.accesses) * (Geometry::record_header + kernel_.rank),
        "it has the wrong number of fixed sizes");
    for (int axis = 0; axis < kernel_.rank; ++axis)
      require(geometry().extent(axis) >= 1, "an extent is less than 1");
  }

  void check_strides(const Access& access) const {
    for (int axis = 0; axis < kernel_.rank; ++axis) {
      require(has_axis(access.axes, axis) || geometry().stride(number_, axis) == 0,
              "it has a stride outside its axes");
    }
  }

  void check_result_addresses(const Sink& sink) const {
    if (sink.kind == SinkKind::store) return;
    bool ascends = geometry().offset(sink.access) == 0 && geometry().step(sink.access) >= 0;
    for (int axis = 0; axis < kernel_.rank; ++axis)
      ascends = ascends && geometry().stride(sink.access, axis) >= 0;
    require(ascends, "its addresses do not ascend from 0");
    require(address_span(kernel_, geometry(), sink.access) <= geometry().count(sink.access),
            "it reaches past the count of its buffer");
  }

  const Kernel& kernel_;
  std::string_view kind_;  ///< Of the part that is being checked, or empty for the whole,
  int number_ = 0;         ///< and its number.
};

}  // namespace

void verify(const Kernel& kernel) { Verifier(kernel).run(); }

}  // namespace bk::plugin

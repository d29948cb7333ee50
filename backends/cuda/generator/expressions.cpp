#include "generator/expressions.hpp"

#include <fmt/core.h>

namespace bk::cuda {
namespace {

using plugin::Op;

/// Empty unless the operation is a C++ operator on two operands.
std::string_view infix(Op op) {
  switch (op) {
    case Op::add: return "+";
    case Op::subtract: return "-";
    case Op::multiply: return "*";
    case Op::divide: return "/";
    case Op::bit_and: return "&";
    case Op::bit_or: return "|";
    case Op::bit_xor: return "^";
    case Op::equal: return "==";
    case Op::not_equal: return "!=";
    case Op::less: return "<";
    case Op::less_equal: return "<=";
    default: return {};
  }
}

std::string on_floats(Op op, DType type, const std::string& a, const std::string& b) {
  if (op == Op::negate) return "-" + a;
  if (!infix(op).empty()) return fmt::format("{} {} {}", a, infix(op), b);
  const std::string_view name = op == Op::abs     ? "fabs"
                                : op == Op::round ? "rint"
                                                  : op_info(op).name;
  return fmt::format("{}{}({}{}{})", name, type == float32 ? "f" : "", a, b.empty() ? "" : ", ", b);
}

/// In u64, where overflow wraps.
std::string on_integers(Op op, const std::string& a, const std::string& b) {
  if (op == Op::negate) return fmt::format("-u64({})", a);
  if (op == Op::abs) return fmt::format("{0} < 0 ? -u64({0}) : u64({0})", a);
  if (op == Op::invert) return "~" + a;
  if (op != Op::divide && !infix(op).empty())
    return fmt::format("u64({}) {} u64({})", a, infix(op), b);
  return fmt::format("integer_{}({}, {})", op_info(op).name, a, b);
}

}  // namespace

std::string_view type_name(DType dtype) {
  switch (real_dtype(dtype)) {
    case bool_: return "bool";
    case int8: return "i8";
    case int16: return "i16";
    case int32: return "i32";
    case int64: return "i64";
    case uint8: return "u8";
    case uint16: return "u16";
    case uint32: return "u32";
    case uint64: return "u64";
    case float16: return "f16";
    case bfloat16: return "bf16";
    case float32: return "f32";
    default: return "f64";
  }
}

std::string accumulator_type(plugin::Reducer reducer, DType type, bool few_terms) {
  using enum plugin::Reducer;
  if (reducer == sum)
    return fmt::format("{}<{}>", few_terms || !is_floating(type) ? "Sum" : "LongSum",
                       type_name(type));
  if (reducer == product) return fmt::format("Product<{}>", type_name(type));
  return fmt::format("{}<{}, {}>", takes_position(reducer) ? "ExtremePosition" : "Extreme",
                     type_name(type), reducer == max || reducer == argmax);
}

std::string expression(const plugin::Value& value, DType from,
                       std::span<const std::string, 3> operands, bool rounded) {
  const std::string& a = operands[0];
  const std::string& b = operands[1];
  const Op op = value.op;
  if (op == Op::select) return fmt::format("{} ? {} : {}", a, b, operands[2]);
  if (op == Op::convert) return fmt::format("convert<{}>({})", type_name(value.type), a);
  if (op == Op::narrow)
    return fmt::format("{}({}({}))", type_name(plugin::compute_type(value.storage)),
                       type_name(value.storage), a);
  if (op == Op::minimum || op == Op::maximum)
    return fmt::format("{}({}, {})", op_info(op).name, a, b);
  if (from == bool_ && op == Op::invert) return "!" + a;
  if (from == bool_ || is_comparison(op)) return fmt::format("{} {} {}", a, infix(op), b);
  if (!is_floating(from)) return on_integers(op, a, b);
  if (op == Op::multiply && rounded)
    return fmt::format("__{}mul_rn({}, {})", from == float32 ? 'f' : 'd', a, b);
  return on_floats(op, from, a, b);
}

}  // namespace bk::cuda

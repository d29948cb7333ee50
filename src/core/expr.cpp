#include "src/core/expr.hpp"

#include <cmath>

#include "bk/plugin/storage.hpp"

namespace bk::detail {
namespace {

Word word_of(DType type, double value) {
  return plugin::visit_computed(
      type, [&]<class T>(T) { return plugin::to_word(plugin::convert<T>(value)); });
}

Expr narrow_to(Expr value, DType storage) {
  return {value.builder(),
          {.op = Op::narrow,
           .type = value.type(),
           .operands = {value.id(), no_value, no_value},
           .storage = storage}};
}

Expr saturate(Expr value, DType integer) {
  const int bits = 8 * static_cast<int>(itemsize(integer)) - (is_signed_integer(integer) ? 1 : 0);
  const double limit = std::ldexp(1.0, bits);
  return apply(Op::minimum,
               apply(Op::maximum, value.to(int64), is_signed_integer(integer) ? -limit : 0),
               limit - 1);
}

}  // namespace

bool Expr::is_constant(double value) const {
  const plugin::Value& known = builder_->kernel().value(id_);
  return known.op == Op::constant && known.bits == word_of(known.type, value);
}

Expr Expr::constant(double value) const {
  return {*builder_, {.op = Op::constant, .type = type(), .bits = word_of(type(), value)}};
}

Expr Expr::to(DType target) const {
  if (target == type()) return *this;
  return {*builder_, {.op = Op::convert, .type = target, .operands = {id_, no_value, no_value}}};
}

Expr apply(Op op, Expr a) {
  return {a.builder(), {.op = op, .type = a.type(), .operands = {a.id(), no_value, no_value}}};
}

Expr apply(Op op, ExprOrLiteral a, ExprOrLiteral b) {
  const Expr x = a.beside(b);
  const Expr y = b.beside(a);
  if ((op == Op::multiply || op == Op::divide) && y.is_constant(1)) return x;
  if (op == Op::multiply && x.is_constant(1)) return y;
  const DType type = plugin::is_comparison(op) ? bool_ : x.type();
  return {x.builder(), {.op = op, .type = type, .operands = {x.id(), y.id(), no_value}}};
}

Expr select(Expr condition, ExprOrLiteral a, ExprOrLiteral b) {
  const Expr x = a.beside(b);
  const Expr y = b.beside(a);
  return {x.builder(),
          {.op = Op::select, .type = x.type(), .operands = {condition.id(), x.id(), y.id()}}};
}

Number narrow(const Number& value, DType dtype) {
  const DType type = plugin::compute_type(dtype);
  const Expr real = value.re.to(type);
  if (is_complex(dtype)) return {real, value.is_complex() ? value.im.to(type) : real.constant(0)};
  return type == dtype ? real : narrow_to(real, dtype);
}

Number cast(const Number& value, DType from, DType to) {
  if (from == to) return value;
  if (to == bool_ && value.is_complex()) return value.re.to(bool_) | value.im.to(bool_);
  if (is_integer(to) && itemsize(to) < 8 && is_floating(value.re.type()))
    return saturate(value.re, to);
  if ((to == float16 || to == bfloat16) && value.re.type() != float32) {
    // By way of float32 the value would be rounded twice.
    return narrow_to(value.re.to(float64), to).to(float32);
  }
  return narrow(value, to);
}

}  // namespace bk::detail

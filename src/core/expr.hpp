#pragma once

#include "src/core/kernel_builder.hpp"

/// The expression language in which ops write their scalar formulas.
namespace bk::detail {

/// A real value of the Kernel being built. Its operators add values, so that code reads like the
/// formula that it emits.
class Expr {
 public:
  Expr() = default;
  Expr(KernelBuilder& builder, const plugin::Value& value)
      : builder_(&builder), id_(builder.add(value)) {}

  bool present() const { return id_ != no_value; }
  ValueId id() const { return id_; }
  KernelBuilder& builder() const { return *builder_; }
  DType type() const { return builder_->kernel().value(id_).type; }
  bool is_constant(double value) const;

  /// A constant of the same type.
  Expr constant(double value) const;
  /// The value in another compute type.
  Expr to(DType type) const;

 private:
  KernelBuilder* builder_ = nullptr;
  ValueId id_ = no_value;
};

/// An operand that may be written as a literal, which then takes the other operand's type.
class ExprOrLiteral {
 public:
  ExprOrLiteral(Expr expr) : expr_(expr) {}
  ExprOrLiteral(double literal) : literal_(literal) {}

  Expr beside(const ExprOrLiteral& other) const {
    return expr_.present() ? expr_ : other.expr_.constant(literal_);
  }

 private:
  Expr expr_;
  double literal_ = 0;
};

Expr apply(Op op, Expr a);
Expr apply(Op op, ExprOrLiteral a, ExprOrLiteral b);
Expr select(Expr condition, ExprOrLiteral a, ExprOrLiteral b);

inline Expr operator-(Expr a) { return apply(Op::negate, a); }
inline Expr operator~(Expr a) { return apply(Op::invert, a); }
inline Expr operator+(ExprOrLiteral a, ExprOrLiteral b) { return apply(Op::add, a, b); }
inline Expr operator-(ExprOrLiteral a, ExprOrLiteral b) { return apply(Op::subtract, a, b); }
inline Expr operator*(ExprOrLiteral a, ExprOrLiteral b) { return apply(Op::multiply, a, b); }
inline Expr operator/(ExprOrLiteral a, ExprOrLiteral b) { return apply(Op::divide, a, b); }
inline Expr operator&(ExprOrLiteral a, ExprOrLiteral b) { return apply(Op::bit_and, a, b); }
inline Expr operator|(ExprOrLiteral a, ExprOrLiteral b) { return apply(Op::bit_or, a, b); }
inline Expr operator<(ExprOrLiteral a, ExprOrLiteral b) { return apply(Op::less, a, b); }
inline Expr operator>(ExprOrLiteral a, ExprOrLiteral b) { return apply(Op::less, b, a); }
inline Expr operator<=(ExprOrLiteral a, ExprOrLiteral b) { return apply(Op::less_equal, a, b); }
inline Expr operator>=(ExprOrLiteral a, ExprOrLiteral b) { return apply(Op::less_equal, b, a); }
inline Expr equals(ExprOrLiteral a, ExprOrLiteral b) { return apply(Op::equal, a, b); }
inline Expr differs(ExprOrLiteral a, ExprOrLiteral b) { return apply(Op::not_equal, a, b); }

/// One element of a tensor: a real value, or a complex one as a pair.
struct Number {
  Number() = default;
  Number(Expr real) : re(real) {}
  Number(Expr real, Expr imaginary) : re(real), im(imaginary) {}

  bool is_complex() const { return im.present(); }

  Expr re;
  Expr im;
};

/// The meaning of `astype`. The result holds only values that `to` can store.
Number cast(const Number& value, DType from, DType to);

/// Converts to the compute type of `dtype`, and wraps or rounds to what `dtype` can store.
Number narrow(const Number& value, DType dtype);

}  // namespace bk::detail

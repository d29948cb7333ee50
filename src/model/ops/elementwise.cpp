// Arithmetic, comparisons and logic.

#include <cfloat>

#include "ops/operands.hpp"
#include "src/model/ops/common.hpp"

namespace bk::detail::onnx {
namespace {

template <Tensor (*function)(const Tensor&)>
Operator unary(std::string_view name) {
  return {name, [](const Call& call) { return function(call[0]); }, "", pointwise};
}

template <Tensor (*function)(const Tensor&, const Tensor&)>
Operator binary(std::string_view name) {
  const auto body = [](const Call& call) {
    Tensor b = call[1];
    // Before opset 7, the second operand could start at any axis of the first.
    if (call.flag("broadcast") && call.has("axis")) {
      while (call.axis() + b.ndim() < call[0].ndim()) b = expand_dims(b, -1);
    }
    return function(call[0], b);
  };
  return {name, body, "axis broadcast", pointwise};
}

template <Tensor (*function)(const Tensor&, const Tensor&)>
Tensor fold(const Call& call) {
  Tensor total = call[0];
  for (int i = 1; i < call.count(); ++i) total = function(total, call[i]);
  return total;
}

/// Integers round towards zero.
Tensor quotient(const Tensor& a, const Tensor& b) {
  if (!is_integer(a.dtype())) return a / b;
  return floor_divide(a, b) + astype((a % b != 0) & ((a < 0) != (b < 0)), a.dtype());
}

Tensor power(const Tensor& base, const Tensor& exponent) {
  return astype(pow(base, exponent), base.dtype());
}

Tensor modulo(const Call& call) {
  const Tensor &a = call[0], &b = call[1];
  if (!call.flag("fmod")) return a % b;
  return is_integer(a.dtype()) ? a - quotient(a, b) * b : copysign(abs(a) % abs(b), a);
}

/// The size of a bound that is left out: the largest finite number of the operand's dtype, but in
/// opsets 6 to 10 always of float32.
double default_clip_bound(const Call& call) {
  const DType dtype = call.opset() >= 6 && call.opset() < 11 ? float32 : call[0].dtype();
  if (dtype == float16) return 0x1.ffcp15;
  if (dtype == bfloat16) return 0x1.fep127;
  return dtype == float32 ? FLT_MAX : DBL_MAX;
}

Tensor clipped(const Call& call) {
  const auto bound = [&](int operand, std::string_view attribute, double sign) {
    return call.has(operand)              ? as_literal_beside(call[0], reshape(call[operand], {}))
           : call.has(attribute)          ? Tensor(call.real(attribute))
           : is_floating(call[0].dtype()) ? Tensor(sign * default_clip_bound(call))
                                          : Tensor();
  };
  const Tensor low = bound(1, "min", -1), high = bound(2, "max", 1);
  const Tensor raised = low.has_value() ? maximum(call[0], low) : call[0];
  return astype(high.has_value() ? minimum(raised, high) : raised, call[0].dtype());
}

Tensor is_infinite(const Call& call) {
  const Tensor& x = call[0];
  return isinf(x) &
         where(x < 0, call.flag("detect_negative", true), call.flag("detect_positive", true));
}

Tensor shifted_bits(const Call& call) {
  return (call.choice("direction", {"LEFT", "RIGHT"}) == "LEFT"
              ? bitwise_left_shift
              : bitwise_right_shift)(call[0], call[1]);
}

}  // namespace

Operators elementwise_operators() {
  return {
      unary<abs>("Abs"),
      unary<acos>("Acos"),
      unary<acosh>("Acosh"),
      unary<asin>("Asin"),
      unary<asinh>("Asinh"),
      unary<atan>("Atan"),
      unary<atanh>("Atanh"),
      unary<bitwise_invert>("BitwiseNot"),
      unary<ceil>("Ceil"),
      unary<cos>("Cos"),
      unary<cosh>("Cosh"),
      unary<erf>("Erf"),
      unary<exp>("Exp"),
      unary<expm1>("Expm1"),
      unary<floor>("Floor"),
      unary<isnan>("IsNaN"),
      unary<log>("Log"),
      unary<log1p>("Log1p"),
      unary<negative>("Neg"),
      unary<logical_not>("Not"),
      unary<reciprocal>("Reciprocal"),
      unary<round>("Round"),
      unary<sign>("Sign"),
      unary<sin>("Sin"),
      unary<sinh>("Sinh"),
      unary<sqrt>("Sqrt"),
      unary<tan>("Tan"),
      unary<tanh>("Tanh"),
      binary<add>("Add"),
      binary<subtract>("Sub"),
      binary<multiply>("Mul"),
      binary<quotient>("Div"),
      binary<power>("Pow"),
      binary<logical_and>("And"),
      binary<logical_or>("Or"),
      binary<logical_xor>("Xor"),
      binary<bitwise_and>("BitwiseAnd"),
      binary<bitwise_or>("BitwiseOr"),
      binary<bitwise_xor>("BitwiseXor"),
      binary<equal>("Equal"),
      binary<greater>("Greater"),
      binary<greater_equal>("GreaterOrEqual"),
      binary<less>("Less"),
      binary<less_equal>("LessOrEqual"),
      {"Max", fold<maximum>, "", pointwise},
      {"Min", fold<minimum>, "", pointwise},
      {"Sum", fold<add>, "", pointwise | widening},
      {"Mean", [](const Call& call) { return fold<add>(call) / call.count(); }, "",
       pointwise | widening},
      {"Mod", modulo, "fmod", pointwise},
      {"Clip", clipped, "min max", pointwise},
      {"IsInf", is_infinite, "detect_negative detect_positive", pointwise},
      {"BitShift", shifted_bits, "direction", pointwise},
      {"Where", [](const Call& call) { return where(call[0], call[1], call[2]); }, "", pointwise},
  };
}

}  // namespace bk::detail::onnx

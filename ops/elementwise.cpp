#include "ops/elementwise.hpp"

#include "src/core/fail.hpp"
#include "src/core/graph.hpp"

namespace bk {
namespace detail {
namespace {

using Operands = std::span<const Tensor* const>;

std::string describe_all(Operands operands) {
  std::string text = describe(*operands[0]);
  for (const Tensor* operand : operands.subspan(1)) text += " and " + describe(*operand);
  return text;
}

DType operand_dtype(const Elementwise& op, Operands operands) {
  const DType dtype = common_dtype(operands);
  const auto require = [&](bool allowed, std::string_view rule) {
    if (!allowed) fail<TypeError>("{}: {}: {}", op.formula.name, rule, describe_all(operands));
  };
  const Takes takes = op.takes;
  if (takes == Takes::reals || takes == Takes::real_counts || takes == Takes::real_inexact ||
      takes == Takes::real_compared) {
    require(!is_complex(dtype), "not defined for complex numbers");
  }
  if (takes == Takes::bits || takes == Takes::integers) {
    require(dtype <= uint64, "the operands must combine to bool or an integer dtype");
  }
  switch (takes) {
    case Takes::numbers:
      require(dtype != bool_, "not defined for bool; use a logical op");
      return dtype;
    case Takes::counts:
    case Takes::real_counts:
    case Takes::integers: return dtype == bool_ ? int8 : dtype;
    case Takes::inexact:
    case Takes::real_inexact: return inexact_dtype(dtype);
    case Takes::quotients: return dtype <= uint64 ? float64 : dtype;
    case Takes::truths: return bool_;
    default: return dtype;
  }
}

DType result_dtype(Gives gives, DType dtype) {
  switch (gives) {
    case Gives::real: return real_dtype(dtype);
    case Gives::complex: return promote_types(dtype, complex64);
    case Gives::truth: return bool_;
    default: return dtype;
  }
}

Shape broadcast_shape(std::string_view op, Operands operands) {
  Shape shape = data_of(*operands[0]).shape;
  for (const Tensor* operand : operands.subspan(1)) {
    if (!broadcast_into(shape, data_of(*operand).shape))
      fail<ValueError>("{}: the shapes do not broadcast: {}", op, describe_all(operands));
  }
  return shape;
}

Step make_step(const Elementwise& op, Operands operands) {
  const DType dtype = operand_dtype(op, operands);
  const bool exact = op.takes >= Takes::compared && is_integer(operands[0]->dtype()) &&
                     is_integer(operands[1]->dtype());
  Step step(op.formula, broadcast_shape(op.formula.name, operands), result_dtype(op.gives, dtype));
  step.weak = true;
  for (const Tensor* operand : operands) {
    const TensorData& data = data_of(*operand);
    step.weak = step.weak && data.weak;
    if (data.weak && !exact && is_integer(dtype))
      check_conversion(op.formula.name, *operand, dtype);
    step.read(*operand, exact ? data.dtype : dtype);
  }
  return step;
}

}  // namespace

Tensor map(const Elementwise& op, const Tensor& x) {
  Step step = make_step(op, std::array{&x});
  return submit(step);
}

Tensor map(const Elementwise& op, const Tensor& a, const Tensor& b) {
  Step step = make_step(op, std::array{&a, &b});
  return submit(step);
}

Tensor& map_in_place(const Elementwise& op, Tensor& a, const Tensor& b) {
  // Asked before the step takes its own handle to `a`.
  const bool reusable = is_sole_owner(a) && !data_of(b).is_traced() && active_graph() == nullptr;
  Step step = make_step(op, std::array<const Tensor*, 2>{&a, &b});
  if (!reusable || step.dtype != a.dtype() || step.shape != a.shape()) return a = submit(step);
  execute(step, *step.device, data_of(a).memory);
  return a;
}

}  // namespace detail

using namespace detail;

DType result_type(const Tensor& a, const Tensor& b) { return common_dtype(std::array{&a, &b}); }

Tensor astype(const Tensor& x, DType dtype) {
  if (x.dtype() == dtype && !data_of(x).weak) return x;
  check_conversion("astype", x, dtype);
  return materialize(x, dtype);
}

Tensor stop_gradient(const Tensor& x) {
  if (!x.has_value()) fail_absent();
  return x;
}

Tensor where(const Tensor& condition, const Tensor& a, const Tensor& b) {
  static constexpr Formula formula{
      "where", [](Numbers x) {
        const Expr real = select(x[0].re, x[1].re, x[2].re);
        return Number(real, x[1].is_complex() ? select(x[0].re, x[1].im, x[2].im) : Expr());
      }};
  Step step(formula, broadcast_shape("where", std::array{&condition, &a, &b}), result_type(a, b));
  step.weak = data_of(a).weak && data_of(b).weak;
  step.read(condition, bool_);
  for (const Tensor* operand : {&a, &b}) {
    check_conversion("where", *operand, step.dtype);
    step.read(*operand, step.dtype);
  }
  return submit(step);
}

}  // namespace bk

#include "ops/elementwise.hpp"

#include <algorithm>

#include "ops/rules.hpp"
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
  const Accepts accepts = op.accepts;
  if (accepts == Accepts::reals || accepts == Accepts::real_counts ||
      accepts == Accepts::real_inexact || accepts == Accepts::real_compared) {
    require(!is_complex(dtype), "not defined for complex numbers");
  }
  if (accepts == Accepts::bits || accepts == Accepts::integers) {
    require(!is_inexact(dtype), "the operands must combine to bool or an integer dtype");
  }
  switch (accepts) {
    case Accepts::numbers:
      require(dtype != bool_, "not defined for bool; use a logical op");
      return dtype;
    case Accepts::counts:
    case Accepts::real_counts:
    case Accepts::integers: return dtype == bool_ ? int8 : dtype;
    case Accepts::inexact:
    case Accepts::real_inexact: return inexact_dtype(dtype);
    case Accepts::quotients: return is_inexact(dtype) ? dtype : float64;
    case Accepts::truths: return bool_;
    default: return dtype;
  }
}

DType result_dtype(Returns returns, DType dtype) {
  switch (returns) {
    case Returns::real: return real_dtype(dtype);
    case Returns::complex: return promote_types(dtype, complex64);
    case Returns::truth: return bool_;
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
  const bool exact = op.accepts >= Accepts::compared && is_integer(operands[0]->dtype()) &&
                     is_integer(operands[1]->dtype());
  Step step(op.formula, broadcast_shape(op.formula.name, operands),
            result_dtype(op.returns, dtype));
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

VjpRule vjp_rule_of(const Partial& partial, Inputs x, const Tensor& y, DType dtype) {
  if (partial.apply == nullptr) return {};
  Partial::Values kept;
  for (int at = 0; at < 3; ++at) {
    if ((partial.needs >> at & 1) != 0) kept[at] = at == 2 ? y : x[at];
  }
  return [&partial, kept = std::move(kept), dtype](const Tensor& gradient) {
    Partial::Values values = kept;
    // A narrower operand would take the derivative's arithmetic down to its own precision.
    for (Tensor& operand : std::span(values).first(2)) {
      if (operand.has_value() && !data_of(operand).weak) operand = astype(operand, dtype);
    }
    return partial.apply(gradient, values);
  };
}

Tensor map_transformed(const Elementwise& op, std::initializer_list<Tensor> operands,
                       Operands addresses) {
  const DType dtype = operand_dtype(op, addresses);
  const int rank = broadcast_shape(op.formula.name, addresses).size();
  // A later `vmap` may make a staged weak scalar a batch, which is not weak, so it takes its dtype
  // now. Integers are left to be compared by their own values.
  const auto is_staged_weak = [](const Tensor& x) {
    return data_of(x).weak && data_of(x).is_symbolic() && Stager::active() != nullptr;
  };
  if (addresses.size() == 2 && is_inexact(dtype)) {
    const Tensor &a = *addresses[0], &b = *addresses[1];
    if (is_staged_weak(a) && !data_of(b).weak) return map(op, astype(a, dtype), b);
    if (is_staged_weak(b) && !data_of(a).weak) return map(op, a, astype(b, dtype));
  }
  return transform(
      op.formula.name, operands,
      {.run = [&op](Inputs x) { return x.size() == 1 ? map(op, x[0]) : map(op, x[0], x[1]); },
       .batched =
           [&](const Batch& x) {
             return x.operands.size() == 1 ? map(op, x[0])
                                           : map(op, x.aligned(0, rank), x.aligned(1, rank));
           },
       .derivative = [&](Inputs x, const Tensor& y,
                         int i) { return vjp_rule_of(op.partials[i], x, y, dtype); }});
}

}  // namespace

Tensor or_one(const Tensor& x) { return where(x == 0, 1, x); }

Tensor sqrt_with_finite_gradient(const Tensor& x) {
  static constexpr Elementwise op{
      {"sqrt", primitive<Op::sqrt>},
      Accepts::real_inexact,
      Returns::same,
      {[](Gradient g, Result y) { return where(y == 0, 0, 0.5 * g / or_one(y)); }}};
  return map(op, x);
}

Tensor map(const Elementwise& op, const Tensor& x) {
  if (is_transformed(x)) return map_transformed(op, {x}, std::array{&x});
  Step step = make_step(op, std::array{&x});
  return submit(step);
}

Tensor map(const Elementwise& op, const Tensor& a, const Tensor& b) {
  if (is_transformed(a, b)) return map_transformed(op, {a, b}, std::array{&a, &b});
  Step step = make_step(op, std::array{&a, &b});
  return submit(step);
}

Tensor& map_in_place(const Elementwise& op, Tensor& a, const Tensor& b) {
  if (is_transformed(a, b)) return a = map(op, a, b);
  // Checked first, since the step takes a handle to `a`, which is then no longer the sole owner.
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
  if (!is_transformed(x)) return x;
  return transform("stop_gradient", {x},
                   {.run = [](Inputs v) { return stop_gradient(v[0]); },
                    .batched = [](const Batch& v) { return stop_gradient(v[0]); }});
}

Tensor where(const Tensor& condition, const Tensor& a, const Tensor& b) {
  static constexpr Formula formula{
      "where", [](Numbers x) {
        const Expr real = select(x[0].re, x[1].re, x[2].re);
        return Number(real, x[1].is_complex() ? select(x[0].re, x[1].im, x[2].im) : Expr());
      }};
  const Shape shape = broadcast_shape("where", std::array{&condition, &a, &b});
  if (is_transformed(condition, a, b)) {
    // Converting the condition may leave no operand under a transform.
    if (condition.dtype() != bool_) return where(astype(condition, bool_), a, b);
    const int rank = shape.size();
    return transform("where", {condition, a, b},
                     {.run = [](Inputs x) { return where(x[0], x[1], x[2]); },
                      .batched =
                          [&](const Batch& x) {
                            return where(x.aligned(0, rank), x.aligned(1, rank),
                                         x.aligned(2, rank));
                          },
                      .derivative =
                          [](Inputs x, const Tensor&, int i) {
                            return [chosen = x[0], i](const Tensor& g) {
                              return i == 1 ? where(chosen, g, 0) : where(chosen, 0, g);
                            };
                          }});
  }
  Step step(formula, shape, result_type(a, b));
  step.weak = data_of(a).weak && data_of(b).weak;
  step.read(condition, bool_);
  for (const Tensor* operand : {&a, &b}) {
    check_conversion("where", *operand, step.dtype);
    step.read(*operand, step.dtype);
  }
  return submit(step);
}

}  // namespace bk

// Reductions, and the ops that are built on them, such as var and softmax.

#include "bk/ops/reduce.hpp"

#include <algorithm>
#include <limits>

#include "bk/ops/creation.hpp"
#include "bk/ops/elementwise.hpp"
#include "bk/ops/rearrange.hpp"
#include "bk/ops/scan.hpp"
#include "bk/ops/shape.hpp"
#include "ops/elementwise.hpp"
#include "ops/rules.hpp"
#include "ops/shifted.hpp"
#include "src/core/fail.hpp"

namespace bk {

using namespace detail;

namespace {

Number first(Numbers x) { return x[0]; }

/// The axes of one call.
struct Reduced {
  Reduced(std::string_view op, const Tensor& x, const Axes& axes, bool keepdims)
      : mask(axis_mask(op, axes, x.ndim())), length(element_count(x.shape(), mask)) {
    for (int axis = 0; axis < x.ndim(); ++axis) {
      if (keepdims || !has_axis(mask, axis))
        shape.push_back(has_axis(mask, axis) ? 1 : x.shape()[axis]);
    }
  }

  /// The same axes of each member of a batch.
  Reduced within(const Batch& batch) const {
    Reduced each = *this;
    each.mask <<= 1;
    each.shape = batch.of(shape);
    return each;
  }

  AxisMask mask;
  std::int64_t length;  ///< The number of elements behind each result.
  Shape shape;          ///< The result's.
};

/// For each element, the product of the others that are reduced with it. It does not divide, so
/// zeros are no special case.
Tensor product_of_others(Tensor x, const std::vector<int>& axes) {
  Tensor others = 1;
  for (const int axis : axes) {
    others = others * shifted(cumulative_prod(x, axis), 1, axis, 1) *
             flip(shifted(cumulative_prod(flip(x, axis), axis), 1, axis, 1), axis);
    x = prod(x, axis, {.keepdims = true});
  }
  return others;
}

VjpRule vjp_rule_of(Reducer reducer, const Tensor& x, const Tensor& y, AxisMask mask) {
  Shape kept = x.shape();
  std::vector<int> axes;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (!has_axis(mask, axis)) continue;
    kept[axis] = 1;
    axes.push_back(axis);
  }
  if (reducer == Reducer::sum)
    return [kept, shape = x.shape()](const Tensor& g) {
      return broadcast_to(reshape(g, kept), shape);
    };
  if (reducer == Reducer::product)
    return [=](const Tensor& g) {
      return reshape(g, kept) * product_of_others(astype(x, g.dtype()), axes);
    };
  // The elements that tie for the extreme share the gradient equally.
  return [=](const Tensor& g) {
    const Tensor hit = logical_or(x == reshape(y, kept), isnan(x));
    return where(
        hit, reshape(g, kept) / sum(hit, axes, {.keepdims = true, .dtype = widened(g.dtype())}), 0);
  };
}

Tensor reduce(Reducer reducer, const Tensor& x, DType dtype, const Reduced& reduced) {
  static constexpr Formula formula{"reduce", first};
  if (is_transformed(x)) {
    return transform(
        formula.name, {x},
        {.run = [=](Inputs v) { return reduce(reducer, v[0], dtype, reduced); },
         .batched = [&](const Batch& v) { return reduce(reducer, v[0], dtype, reduced.within(v)); },
         .derivative = [&](Inputs v, const Tensor& y,
                           int) { return vjp_rule_of(reducer, v[0], y, reduced.mask); }});
  }
  const bool positional = plugin::takes_position(reducer);
  Step step(formula, x.shape(), positional ? int64 : dtype);
  step.read(x, dtype);
  if (positional) {
    Strides strides = Strides::filled(x.ndim(), 0);
    for (int axis = 0; axis < x.ndim(); ++axis) {
      if (has_axis(reduced.mask, axis))
        strides[axis] = element_count(x.shape(), reduced.mask & ~first_axes(axis + 1));
    }
    step.read_position({strides});
    step.index = 1;
  }
  step.reduce(reducer, reduced.mask);
  step.shape = reduced.shape;
  return submit(step);
}

Tensor total(const Tensor& x, DType dtype, const Reduced& reduced) {
  if (reduced.length == 0) return zeros(reduced.shape, dtype, x.device());
  return reduce(dtype == bool_ ? Reducer::max : Reducer::sum, x, dtype, reduced);
}

Tensor extreme(std::string_view op, Reducer reducer, const Tensor& x, const Axes& axes,
               const ReduceOptions& options) {
  require_real(op, x);
  const Reduced reduced(op, x, axes, options.keepdims);
  if (reduced.length == 0)
    fail<ValueError>("{}: there are no elements along the reduced axes of {}", op, describe(x));
  return reduce(reducer, x,
                x.dtype() == bool_ && plugin::takes_position(reducer) ? int64 : x.dtype(), reduced);
}

/// A Kernel reduces real values only, so complex ones are multiplied in pairs.
Tensor complex_product(Tensor x, const Reduced& reduced) {
  for (int axis = 0; axis < x.ndim(); ++axis) {
    while (has_axis(reduced.mask, axis) && x.shape(axis) > 1) {
      const std::int64_t half = x.shape(axis) / 2;
      const Tensor pairs = slice_axis(x, axis, {0, half}) * slice_axis(x, axis, {half, 2 * half});
      x = x.shape(axis) == 2 * half ? pairs
                                    : concat({pairs, slice_axis(x, axis, {.start = -1})}, axis);
    }
  }
  return reshape(x, reduced.shape);
}

DType mean_dtype(DType dtype) { return is_inexact(dtype) ? dtype : float64; }

/// The variance in a dtype of at least 32 bits.
Tensor wide_variance(std::string_view op, const Tensor& x, const Axes& axes,
                     const VarianceOptions& options) {
  const DType dtype = widened(mean_dtype(x.dtype()));
  const Reduced reduced(op, x, axes, options.keepdims);
  const Tensor centre = total(x, dtype, Reduced(op, x, axes, true)) / reduced.length;
  const double divisor = std::max(static_cast<double>(reduced.length) - options.ddof, 0.0);
  return total(abs_squared(x - centre), real_dtype(dtype), reduced) / divisor;
}

// In the functions from here to `log_total`, `x` has at least 32 bits, and `kept` keeps its axes.

/// exp(x - peak), or 1 if they are equal infinities.
Tensor weight_beside(const Tensor& x, const Tensor& peak) {
  static constexpr Elementwise op{{"logsumexp", [](Numbers v) -> Number {
                                     return apply(Op::exp, difference_or_zero(v[0].re, v[1].re));
                                   }}};
  return map(op, x, peak);
}

/// The VJP of the softmax `y`, which is y (g - sum(g y)).
Tensor softmax_vjp(const Tensor& g, const Tensor& y, const Reduced& kept) {
  // Where one share rounds to 1, the first difference is lost to rounding. The second restores it.
  const Tensor centred = g - total(g * y, y.dtype(), kept);
  return y * (centred - total(centred * y, y.dtype(), kept));
}

/// What the shares are where the greatest element is infinite.
enum class AtInfinity : std::uint8_t { undefined, tied };

/// exp(x) / sum(exp(x)).
Tensor shares(const Tensor& x, const Reduced& kept, AtInfinity rule) {
  if (is_transformed(x)) {
    return transform("softmax", {x},
                     {.run = [=](Inputs v) { return shares(v[0], kept, rule); },
                      .batched = [&](const Batch& v) { return shares(v[0], kept.within(v), rule); },
                      .derivative = [&](Inputs v, const Tensor& y, int) -> VjpRule {
                        if (rule == AtInfinity::undefined)
                          return [y, kept](const Tensor& g) { return softmax_vjp(g, y, kept); };
                        // No finite step breaks a tie of infinities.
                        return [at = v[0], y, kept](const Tensor& g) {
                          return where(isinf(at), 0, softmax_vjp(g, y, kept));
                        };
                      }});
  }
  const Tensor peak = reduce(Reducer::max, x, x.dtype(), kept);
  const Tensor weights = rule == AtInfinity::tied ? weight_beside(x, peak) : exp(x - peak);
  return weights / total(weights, x.dtype(), kept);
}

/// log(sum(exp(x))), whose derivative is the shares.
Tensor log_total(const Tensor& x, const Reduced& kept) {
  if (is_transformed(x)) {
    return transform("logsumexp", {x},
                     {.run = [=](Inputs v) { return log_total(v[0], kept); },
                      .batched = [&](const Batch& v) { return log_total(v[0], kept.within(v)); },
                      .derivative =
                          [&](Inputs v, const Tensor&, int) {
                            return [at = v[0], kept](const Tensor& g) {
                              return g * shares(at, kept, AtInfinity::tied);
                            };
                          }});
  }
  const Tensor peak = reduce(Reducer::max, x, x.dtype(), kept);
  return log(total(weight_beside(x, peak), x.dtype(), kept)) + peak;
}

}  // namespace

Tensor sum(const Tensor& x, const Axes& axes, const SumOptions& options) {
  return total(x, sum_dtype("sum", x, options.dtype), Reduced("sum", x, axes, options.keepdims));
}

Tensor prod(const Tensor& x, const Axes& axes, const SumOptions& options) {
  const DType dtype = sum_dtype("prod", x, options.dtype);
  const Reduced reduced("prod", x, axes, options.keepdims);
  if (reduced.length == 0) return ones(reduced.shape, dtype, x.device());
  if (is_complex(dtype)) return complex_product(astype(x, dtype), reduced);
  return reduce(dtype == bool_ ? Reducer::min : Reducer::product, x, dtype, reduced);
}

Tensor mean(const Tensor& x, const Axes& axes, const ReduceOptions& options) {
  const DType dtype = mean_dtype(x.dtype());
  const Reduced reduced("mean", x, axes, options.keepdims);
  return astype(total(x, widened(dtype), reduced) / reduced.length, dtype);
}

Tensor var(const Tensor& x, const Axes& axes, const VarianceOptions& options) {
  return astype(wide_variance("var", x, axes, options), real_dtype(mean_dtype(x.dtype())));
}

Tensor std(const Tensor& x, const Axes& axes, const VarianceOptions& options) {
  return astype(sqrt_with_finite_gradient(wide_variance("std", x, axes, options)),
                real_dtype(mean_dtype(x.dtype())));
}

Tensor min(const Tensor& x, const Axes& axes, const ReduceOptions& options) {
  return extreme("min", Reducer::min, x, axes, options);
}
Tensor max(const Tensor& x, const Axes& axes, const ReduceOptions& options) {
  return extreme("max", Reducer::max, x, axes, options);
}
Tensor argmin(const Tensor& x, const Axes& axes, const ReduceOptions& options) {
  return extreme("argmin", Reducer::argmin, x, axes, options);
}
Tensor argmax(const Tensor& x, const Axes& axes, const ReduceOptions& options) {
  return extreme("argmax", Reducer::argmax, x, axes, options);
}

Tensor any(const Tensor& x, const Axes& axes, const ReduceOptions& options) {
  return total(x, bool_, Reduced("any", x, axes, options.keepdims));
}

Tensor all(const Tensor& x, const Axes& axes, const ReduceOptions& options) {
  const Reduced reduced("all", x, axes, options.keepdims);
  return reduced.length == 0 ? ones(reduced.shape, bool_, x.device())
                             : reduce(Reducer::min, x, bool_, reduced);
}

Tensor logsumexp(const Tensor& x, const Axes& axes, const ReduceOptions& options) {
  require_real("logsumexp", x);
  const DType dtype = inexact_dtype(x.dtype());
  const Reduced reduced("logsumexp", x, axes, options.keepdims);
  if (reduced.length == 0)
    return full(reduced.shape, -std::numeric_limits<double>::infinity(), dtype, x.device());
  const Tensor wide = log_total(astype(x, widened(dtype)), Reduced("logsumexp", x, axes, true));
  return astype(reshape(wide, reduced.shape), dtype);
}

Tensor softmax(const Tensor& x, const Axes& axes) {
  require_real("softmax", x);
  const DType dtype = inexact_dtype(x.dtype());
  const Reduced reduced("softmax", x, axes, true);
  if (reduced.length == 0) return astype(x, dtype);
  return astype(shares(astype(x, widened(dtype)), reduced, AtInfinity::undefined), dtype);
}

}  // namespace bk

// Prefix scans, such as cumulative_sum.

#include "bk/ops/scan.hpp"

#include "bk/ops/elementwise.hpp"
#include "ops/index.hpp"
#include "ops/operands.hpp"
#include "ops/rules.hpp"
#include "ops/shifted.hpp"
#include "src/core/call.hpp"

namespace bk {

using namespace detail;

namespace {

/// The gradient is the product before each element times s, where s[i] = g[i] + x[i + 1] s[i + 1].
/// Doubling the reach of that recurrence solves it with no division by elements that may be 0.
Tensor cumulative_prod_vjp(const Tensor& x, const Tensor& y, Tensor s, int axis) {
  Tensor factors = shifted(conj(x), -1, axis, 0);
  for (std::int64_t reach = 1; reach < x.shape(axis); reach *= 2) {
    s += factors * shifted(s, -reach, axis, 0);
    if (2 * reach < x.shape(axis)) factors = factors * shifted(factors, -reach, axis, 0);
  }
  return s * shifted(conj(y), 1, axis, 1);
}

VjpRule vjp_rule_of(Reducer reducer, const Tensor& x, const Tensor& y, int axis) {
  if (reducer == Reducer::sum)
    return [axis](const Tensor& g) { return flip(cumulative_sum(flip(g, axis), axis), axis); };
  if (reducer == Reducer::product)
    return [=](const Tensor& g) { return cumulative_prod_vjp(x, y, g, axis); };
  // Each result's gradient goes to the latest element that equals it.
  return [=](const Tensor& g) {
    const Tensor places = where(logical_or(x == y, isnan(x)), coordinates(x, axis), 0);
    return add_along_axis(x.shape(), cumulative_max(places, axis), g, axis);
  };
}

Tensor scan(std::string_view op, Reducer reducer, const Tensor& x, int axis) {
  const bool extreme = reducer == Reducer::min || reducer == Reducer::max;
  if (extreme) require_real(op, x);
  const int along = normalize_axis(op, axis, x.ndim());
  const DType dtype = extreme ? x.dtype() : sum_dtype(op, x, {});
  if (x.size() == 0) return astype(x, dtype);
  if (is_transformed(x)) {
    return transform(op, {x},
                     {.run = [=](Inputs v) { return scan(op, reducer, v[0], along); },
                      .batched = [&](const Batch& v) { return scan(op, reducer, v[0], along + 1); },
                      .derivative = [&](Inputs v, const Tensor& y,
                                        int) { return vjp_rule_of(reducer, v[0], y, along); }});
  }

  const DType stored = is_complex(dtype) ? dtype : ordered_dtype(dtype);
  plugin::Scan work{reducer, stored, element_count(x.shape(), first_axes(along)), x.shape(along),
                    element_count(x.shape(), ~first_axes(along + 1))};
  if (is_complex(dtype) && reducer == Reducer::sum) {
    work.dtype = real_dtype(dtype);
    work.inner *= 2;
  }
  return astype(submit_call(op, work, Fallback::host, {dense(x, stored)}, {x.shape(), stored}),
                dtype);
}

}  // namespace

Tensor cumulative_sum(const Tensor& x, int axis) {
  return scan("cumulative_sum", Reducer::sum, x, axis);
}

Tensor cumulative_prod(const Tensor& x, int axis) {
  return scan("cumulative_prod", Reducer::product, x, axis);
}

Tensor cumulative_min(const Tensor& x, int axis) {
  return scan("cumulative_min", Reducer::min, x, axis);
}

Tensor cumulative_max(const Tensor& x, int axis) {
  return scan("cumulative_max", Reducer::max, x, axis);
}

}  // namespace bk

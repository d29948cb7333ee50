// The reductions that pass over NaN.

#include <cmath>

#include "bk/ops/reduce.hpp"
#include "ops/elementwise.hpp"

namespace bk {

using namespace detail;

namespace {

Tensor without_nan(const Tensor& x, double filling) {
  return is_inexact(x.dtype()) ? where(isnan(x), filling, x) : x;
}

/// The elements that are not NaN, in a dtype that is wide enough for their sums.
struct PresentValues {
  PresentValues(const Tensor& x, const Axes& over)
      : dtype(is_inexact(x.dtype()) ? x.dtype() : float64),
        axes(over),
        values(astype(x, widened(dtype))) {}

  /// The sum of their `terms`, over their number less `ddof`. NaN unless that is above 0.
  Tensor average(const Tensor& terms, double ddof, bool keepdims) const {
    const Tensor count =
        astype(sum(!isnan(values), axes, {keepdims}), real_dtype(values.dtype())) - ddof;
    return where(count > 0, sum(terms, axes, {keepdims}) / where(count > 0, count, 1), NAN);
  }

  Tensor variance(const VarianceOptions& options) const {
    const Tensor centre = average(without_nan(values, 0), 0, true);
    return average(abs_squared(where(isnan(values), 0, values - centre)), options.ddof,
                   options.keepdims);
  }

  DType dtype;
  const Axes& axes;
  Tensor values;
};

/// `extreme`, or NaN where all the elements are.
Tensor unless_all_nan(const Tensor& extreme, const Tensor& x, const Axes& axes,
                      const ReduceOptions& options) {
  return is_inexact(x.dtype()) ? where(all(isnan(x), axes, options), NAN, extreme) : extreme;
}

}  // namespace

Tensor qualified::nansum(const Tensor& x, const Axes& axes, const SumOptions& options) {
  return sum(without_nan(x, 0), axes, options);
}

Tensor qualified::nanmean(const Tensor& x, const Axes& axes, const ReduceOptions& options) {
  const PresentValues present(x, axes);
  return astype(present.average(without_nan(present.values, 0), 0, options.keepdims),
                present.dtype);
}

Tensor qualified::nanvar(const Tensor& x, const Axes& axes, const VarianceOptions& options) {
  const PresentValues present(x, axes);
  return astype(present.variance(options), real_dtype(present.dtype));
}

Tensor qualified::nanstd(const Tensor& x, const Axes& axes, const VarianceOptions& options) {
  const PresentValues present(x, axes);
  return astype(sqrt_with_finite_gradient(present.variance(options)), real_dtype(present.dtype));
}

Tensor qualified::nanmin(const Tensor& x, const Axes& axes, const ReduceOptions& options) {
  return unless_all_nan(min(without_nan(x, HUGE_VAL), axes, options), x, axes, options);
}

Tensor qualified::nanmax(const Tensor& x, const Axes& axes, const ReduceOptions& options) {
  return unless_all_nan(max(without_nan(x, -HUGE_VAL), axes, options), x, axes, options);
}

}  // namespace bk

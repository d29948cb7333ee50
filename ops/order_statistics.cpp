// Medians, quantiles and partitions, all by sorting.

#include <algorithm>
#include <cmath>

#include "bk/ops/elementwise.hpp"
#include "bk/ops/index.hpp"
#include "bk/ops/reduce.hpp"
#include "bk/ops/shape.hpp"
#include "bk/ops/sort.hpp"
#include "ops/operands.hpp"
#include "src/core/fail.hpp"
#include "src/core/graph.hpp"

namespace bk {

using namespace detail;

namespace {

/// The elements over some axes, in order along one last axis.
struct SortedSamples {
  SortedSamples(std::string_view op, const Tensor& x, const Axes& axes, bool keepdims)
      : dtype(is_inexact(x.dtype()) ? x.dtype() : float64) {
    require_real(op, x);
    const AxisMask reduced = axis_mask(op, axes, x.ndim());
    std::vector<int> order, last;
    Shape shape;
    for (int axis = 0; axis < x.ndim(); ++axis) {
      (has_axis(reduced, axis) ? last : order).push_back(axis);
      if (keepdims || !has_axis(reduced, axis))
        shape.push_back(has_axis(reduced, axis) ? 1 : x.shape(axis));
    }
    order.insert(order.end(), last.begin(), last.end());
    const std::int64_t count = element_count(x.shape(), reduced);
    shape.push_back(std::max<std::int64_t>(count, 1));
    values = count == 0 ? full(shape, NAN, widened(dtype), x.device())
                        : astype(sort(reshape(permute_dims(x, order), shape)), widened(dtype));
  }

  std::int64_t count() const { return values.shape(-1); }
  Tensor at(std::int64_t position) const {
    return squeeze(slice_axis(values, -1, {position, position + 1}), -1);
  }
  /// A NaN sorts last, and makes the statistic NaN.
  Tensor result(const Tensor& statistic) const {
    return astype(where(isnan(at(count() - 1)), NAN, statistic), dtype);
  }

  DType dtype;
  Tensor values;
};

int partitioned_axis(std::string_view op, const Tensor& x, std::int64_t kth, int axis) {
  require_real(op, x);
  const int along = normalize_axis(op, axis, x.ndim());
  if (kth < -x.shape(along) || kth >= x.shape(along))
    fail<ValueError>("{}: position {} is out of range for axis {} of {}", op, kth, along,
                     describe(x));
  return along;
}

}  // namespace

Tensor qualified::median(const Tensor& x, const Axes& axes, const ReduceOptions& options) {
  const SortedSamples sorted("median", x, axes, options.keepdims);
  const Tensor upper = sorted.at(sorted.count() / 2);
  return sorted.result(
      sorted.count() % 2 == 1 ? upper : 0.5 * sorted.at(sorted.count() / 2 - 1) + 0.5 * upper);
}

Tensor qualified::quantile(const Tensor& x, const Tensor& q, const Axes& axes,
                           const ReduceOptions& options) {
  require_real("quantile", q);
  if (!data_of(q).is_symbolic()) {
    const TracePause pause;
    for (const double level : q.to_vector<double>()) {
      if (!(level >= 0 && level <= 1))
        fail<ValueError>("quantile: q must be from 0 to 1, and not {}", level);
    }
  }
  const SortedSamples sorted("quantile", x, axes, options.keepdims);
  const Tensor levels = flatten(astype(q, float64).to(sorted.values.device()));
  const Tensor valid = (levels >= 0) & (levels <= 1);
  const Tensor place = where(valid, levels, 0) * (sorted.count() - 1);
  // The last sample ends the last segment, whose slope it has.
  const Tensor below =
      minimum(astype(floor(place), int64), std::max<std::int64_t>(sorted.count() - 2, 0));
  const Tensor share = astype(where(valid, place - below, NAN), sorted.values.dtype());
  const Tensor low = take(sorted.values, below, -1);
  const Tensor high = take(sorted.values, minimum(below + 1, sorted.count() - 1), -1);
  // Each form is exact at its own end, and neither may bring in an infinity that has no weight.
  const Tensor line =
      where(share < 0.5, low + (high - low) * share, high - (high - low) * (1 - share));
  const Tensor blend =
      where(isinf(low) | isinf(high),
            where(share == 0, low, where(share == 1, high, low + high + share)), line);
  Shape shape = q.shape();
  for (int axis = 0; axis < blend.ndim() - 1; ++axis) shape.push_back(blend.shape(axis));
  return sorted.result(reshape(moveaxis(blend, -1, 0), shape));
}

Tensor qualified::partition(const Tensor& x, std::int64_t kth, int axis) {
  return sort(x, partitioned_axis("partition", x, kth, axis));
}

Tensor qualified::argpartition(const Tensor& x, std::int64_t kth, int axis) {
  return argsort(x, partitioned_axis("argpartition", x, kth, axis));
}

}  // namespace bk

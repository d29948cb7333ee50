// Binary search, and interpolation by it.

#include "bk/ops/search.hpp"

#include "bk/ops/index.hpp"
#include "ops/elementwise.hpp"
#include "src/core/fail.hpp"

namespace bk {

using namespace detail;

// Every value takes the same steps, so that they fuse into one kernel with no branch.
Tensor qualified::searchsorted(const Tensor& sorted, const Tensor& values,
                               const SearchOptions& options) {
  require_real("searchsorted", sorted);
  require_real("searchsorted", values);
  if (sorted.ndim() != 1)
    fail<ValueError>("searchsorted: a vector is needed to search in, and not {}", describe(sorted));
  if (options.sorter.has_value() && options.sorter.shape() != sorted.shape())
    fail<ValueError>("searchsorted: the sorter, {}, does not match {}", describe(options.sorter),
                     describe(sorted));
  const Tensor keys =
      stop_gradient(options.sorter.has_value() ? take(sorted, options.sorter) : sorted);
  const Tensor v = stop_gradient(values);
  // NaN is the greatest value, as for `sort`.
  const auto is_before = [&](const Tensor& position) {
    const Tensor key = take(keys, position);
    if (!is_floating(v.dtype())) return options.right ? key <= v : key < v;
    return options.right ? (key <= v) | isnan(v) : !((key >= v) | isnan(key));
  };
  Tensor first = zeros(v.shape(), int64, keys.device());
  for (std::int64_t length = keys.size(); length > 0;) {
    const std::int64_t step = std::max<std::int64_t>(length / 2, 1);
    first = where(is_before(first + (step - 1)), first + step, first);
    length -= step;
  }
  return first;
}

Tensor qualified::interp(const Tensor& x, const Tensor& xp, const Tensor& fp,
                         const InterpOptions& options) {
  require_real("interp", x);
  require_real("interp", xp);
  if (xp.ndim() != 1 || xp.size() == 0 || fp.shape() != xp.shape())
    fail<ValueError>(
        "interp: the points must be two vectors of one size above 0, and not {} and {}",
        describe(xp), describe(fp));
  const DType common = common_dtype(std::array{&x, &xp, &fp});
  const DType dtype = is_inexact(common) ? common : float64, wide = widened(dtype);
  const Tensor at = astype(x, real_dtype(wide)), knots = astype(xp, real_dtype(wide)),
               heights = astype(fp, wide);
  const Tensor before = at<knots[0], after = at> knots[-1];
  const Tensor inside = where(before, knots[0], where(after, knots[-1], at));
  const Tensor upper = minimum(searchsorted(knots, inside, {.right = true}), xp.size() - 1);
  const Tensor lower = maximum(upper - 1, 0);
  const Tensor x0 = take(knots, lower), x1 = take(knots, upper);
  const Tensor f0 = take(heights, lower), f1 = take(heights, upper);
  // Each form is exact at its own end.
  const Tensor share = (inside - x0) / or_one(x1 - x0), rise = f1 - f0;
  const Tensor line = where((isinf(f0) | isinf(f1)) & !isnan(share), f0 + f1,
                            where(share < 0.5, f0 + share * rise, f1 - (1 - share) * rise));
  // A point keeps its own value beside an infinite neighbour, or one at the same place.
  const Tensor exact = where((inside == x1) & (line != f1), f1,
                             where((inside == x0) & (inside != x1) & (line != f0), f0, line));
  return astype(where(before, options.left.has_value() ? options.left : heights[0],
                      where(after, options.right.has_value() ? options.right : heights[-1], exact)),
                dtype);
}

}  // namespace bk

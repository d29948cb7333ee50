#include "bk/ops/elementwise.hpp"
#include "bk/ops/reduce.hpp"
#include "ops/operands.hpp"

namespace bk {

using namespace detail;

Tensor qualified::log_softmax(const Tensor& x, const Axes& axes) {
  require_real("log_softmax", x);
  const std::vector<int> along = normalize_axes("log_softmax", axes, x.ndim());
  const DType dtype = inexact_dtype(x.dtype());
  if (x.size() == 0) return astype(x, dtype);
  const Tensor wide = astype(x, widened(dtype));
  // The greatest element's gradient cancels where its share rounds to 1. What passes through the
  // maximum, which would be 0 without rounding, restores it.
  const Tensor centred = wide - max(wide, along, {.keepdims = true});
  // The greatest term, which is 1, is taken out so that the others are not rounded away beside it.
  const Tensor greatest = astype(centred == 0, wide.dtype());
  const Tensor others = sum(exp(centred) - greatest, along, {.keepdims = true}) +
                        (sum(greatest, along, {.keepdims = true}) - 1);
  return astype(centred - log1p(others), dtype);
}

}  // namespace bk

#include "bk/ops/sort.hpp"

#include "bk/ops/creation.hpp"
#include "bk/ops/elementwise.hpp"
#include "bk/ops/index.hpp"
#include "bk/ops/shape.hpp"
#include "ops/operands.hpp"
#include "ops/rules.hpp"
#include "src/core/call.hpp"

namespace bk {

using namespace detail;

namespace {

Tensor positions(std::string_view op, const Tensor& x, int axis, bool descending) {
  require_real(op, x);
  const int along = normalize_axis(op, axis, x.ndim());
  if (x.size() == 0) return zeros(x.shape(), int64, x.device());
  if (is_transformed(x)) {
    return transform(
        op, {x},
        {.run = [=](Inputs v) { return positions(op, v[0], along, descending); },
         .batched = [&](const Batch& v) { return positions(op, v[0], along + 1, descending); }});
  }
  const Tensor rows = dense(moveaxis(x, along, -1), ordered_dtype(x.dtype()));
  const plugin::Sort work{rows.dtype(), x.size() / x.shape(along), x.shape(along), descending};
  return moveaxis(submit_call("argsort", work, Fallback::host, {rows}, {rows.shape(), int64}), -1,
                  along);
}

}  // namespace

Tensor argsort(const Tensor& x, int axis, const SortOptions& options) {
  return positions("argsort", x, axis, options.descending);
}

Tensor sort(const Tensor& x, int axis, const SortOptions& options) {
  require_real("sort", x);
  const int along = normalize_axis("sort", axis, x.ndim());
  // A gradient needs the positions. A device that does not sort values alone loses little, so
  // it is asked first, and the report shows no fallback.
  const plugin::SortedValues work{{ordered_dtype(x.dtype()),
                                   x.size() / std::max<std::int64_t>(x.shape(along), 1),
                                   x.shape(along), options.descending}};
  if (x.size() != 0 && !is_transformed(x) && plugin::supports(x.device(), plugin::AnyWork(work))) {
    const Tensor rows = dense(moveaxis(x, along, -1), work.dtype);
    const Tensor sorted =
        submit_call("sort", work, Fallback::kernels, {rows}, {rows.shape(), work.dtype});
    return moveaxis(astype(sorted, x.dtype()), -1, along);
  }
  return take_along_axis(x, positions("sort", x, axis, options.descending), axis);
}

}  // namespace bk

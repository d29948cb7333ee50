#include "bk/ops/index.hpp"
#include "bk/ops/shape.hpp"
#include "bk/ops/sort.hpp"
#include "ops/operands.hpp"
#include "src/core/fail.hpp"

namespace bk {

using namespace detail;

TopKResult qualified::top_k(const Tensor& x, std::int64_t k, int axis, const TopKOptions& options) {
  require_real("top_k", x);
  const int along = normalize_axis("top_k", axis, x.ndim());
  if (k < 0 || k > x.shape(along))
    fail<ValueError>("top_k: axis {} of {} does not have {} elements", along, describe(x), k);
  const Tensor order = argsort(x, along, {.descending = options.largest});
  const Tensor indices = slice_axis(order, along, {.stop = k});
  return {take_along_axis(x, indices, along), indices};
}

}  // namespace bk

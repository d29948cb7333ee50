#include "bk/ops/pool.hpp"

#include "bk/ops/elementwise.hpp"
#include "ops/operands.hpp"
#include "ops/pool_windows.hpp"

namespace bk {

using namespace detail;

Tensor qualified::max_pool(const Tensor& x, const Shape& window, const PoolOptions& options) {
  require_real("max_pool", x);
  return PoolWindows("max_pool", x, window, options).maxima(x);
}

Tensor qualified::average_pool(const Tensor& x, const Shape& window, const PoolOptions& options) {
  const PoolWindows windows("average_pool", x, window, options);
  const DType dtype = is_floating(real_dtype(x.dtype())) ? x.dtype() : float64;
  const Tensor sums = windows.sums(astype(x, widened(dtype)));
  return astype(sums / astype(windows.counts(options.count_padding), real_dtype(sums.dtype())),
                dtype);
}

}  // namespace bk

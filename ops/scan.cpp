#include "bk/ops/scan.hpp"

#include "bk/ops/elementwise.hpp"
#include "ops/host_work.hpp"
#include "ops/operands.hpp"

namespace bk {

using namespace detail;

namespace {

Tensor scan(const Formula& name, Reducer reducer, const Tensor& x, int axis) {
  const bool extreme = reducer == Reducer::min || reducer == Reducer::max;
  if (extreme) require_real(name.name, x);
  const int along = normalize_axis(name.name, axis, x.ndim());
  const DType dtype = extreme ? x.dtype() : sum_dtype(name.name, x, {});
  if (x.size() == 0) return astype(x, dtype);

  const DType stored = is_complex(dtype) ? dtype : ordered_dtype(dtype);
  plugin::Scan work{reducer, stored, element_count(x.shape(), first_axes(along)), x.shape(along),
                    element_count(x.shape(), ~first_axes(along + 1))};
  if (is_complex(dtype) && reducer == Reducer::sum) {
    work.dtype = real_dtype(dtype);
    work.inner *= 2;
  }
  return astype(
      call_on(name, &Device::prepare_scan, work, dense(x, stored), x.shape(), stored, {along}),
      dtype);
}

}  // namespace

Tensor cumulative_sum(const Tensor& x, int axis) {
  static constexpr Formula name{"cumulative_sum", nullptr};
  return scan(name, Reducer::sum, x, axis);
}

Tensor cumulative_prod(const Tensor& x, int axis) {
  static constexpr Formula name{"cumulative_prod", nullptr};
  return scan(name, Reducer::product, x, axis);
}

Tensor cumulative_min(const Tensor& x, int axis) {
  static constexpr Formula name{"cumulative_min", nullptr};
  return scan(name, Reducer::min, x, axis);
}

Tensor cumulative_max(const Tensor& x, int axis) {
  static constexpr Formula name{"cumulative_max", nullptr};
  return scan(name, Reducer::max, x, axis);
}

}  // namespace bk

#include <algorithm>

#include "bk/ops/elementwise.hpp"
#include "bk/ops/index.hpp"
#include "bk/ops/shape.hpp"
#include "ops/rules.hpp"
#include "src/core/fail.hpp"

namespace bk {

using namespace detail;

Tensor qualified::sliding_window(const Tensor& x, std::int64_t size, int axis,
                                 const WindowOptions& options) {
  const int along = normalize_axis("sliding_window", axis, x.ndim());
  const std::int64_t length = x.shape(along);
  if (size < 0 || size > length || options.step < 1) {
    fail<ValueError>("sliding_window: axis {} of {} has no windows of size {} and step {}", along,
                     describe(x), size, options.step);
  }
  // A step beyond the axis changes nothing, and could overflow the stride.
  const std::int64_t step = std::min(options.step, length + 1), count = (length - size) / step + 1;
  if (is_transformed(x)) {
    const auto overlap_add = [=, shape = x.shape()](const Tensor& g) {
      const Tensor places =
          expand_dims(arange(count, int64, g.device()) * step, 1) + arange(size, int64, g.device());
      return scatter_add(zeros_beside(g, shape), places, moveaxis(g, -1, along + 1), along);
    };
    return transform(
        "sliding_window", {x},
        {.run = [=](Inputs v) { return sliding_window(v[0], size, along, {step}); },
         .batched = [&](const Batch& v) { return sliding_window(v[0], size, along + 1, {step}); },
         .derivative = linear(overlap_add)});
  }
  Shape shape = x.shape();
  Layout layout = data_of(x).layout;
  shape[along] = count;
  shape.push_back(size);
  layout.strides.push_back(layout.strides[along]);
  layout.strides[along] *= step;
  return view(x, shape, layout);
}

}  // namespace bk

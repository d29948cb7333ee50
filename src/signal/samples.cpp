#include "src/signal/samples.hpp"

#include <algorithm>
#include <cmath>

#include "src/core/transform_levels.hpp"

namespace bk::detail {

Shape with_samples(const Tensor& x, const Shape& sizes) {
  Shape shape = x.shape();
  shape.erase(x.ndim() - 1);
  for (const std::int64_t size : sizes) shape.push_back(size);
  return shape;
}

Tensor stretch_of(const Tensor& x, std::int64_t start, std::int64_t stop, Boundary boundary) {
  std::vector<Padding> widths(x.ndim());
  const auto [before, after] = widths.back() = {std::max<std::int64_t>(-start, 0),
                                                std::max<std::int64_t>(stop - x.shape(-1), 0)};
  return samples_of(before + after == 0 ? x : pad(x, widths, boundary),
                    {before + start, before + stop});
}

Tensor as_coefficients(std::string_view op, std::string_view called, const Tensor& x) {
  if (x.ndim() > 1 || x.size() == 0)
    fail<ValueError>("{}: {} must be a vector that is not empty, not {}", op, called, describe(x));
  return flatten(x);
}

std::vector<double> known_values(const Tensor& x) {
  const Tensor* layer = &x;
  while (level_of(*layer) != 0 && wrapper_of(*layer).is_taped()) layer = &wrapper_of(*layer).inner;
  return data_of(*layer).is_symbolic() ? std::vector<double>() : layer->to_vector<double>();
}

Tensor as_sample_rate(std::string_view op, const Tensor& fs) {
  require_real(op, fs);
  if (fs.ndim() != 0) fail<ValueError>("{}: fs must be a scalar, not {}", op, describe(fs));
  for (const double rate : known_values(fs)) {
    if (rate <= 0 || !std::isfinite(rate))
      fail<ValueError>("{}: fs must be positive and finite, not {}", op, rate);
  }
  return astype(fs, float64);
}

}  // namespace bk::detail

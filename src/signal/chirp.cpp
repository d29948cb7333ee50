// Swept cosines. The phase of each is 2 pi t times its mean frequency from time 0 to t.

#include <algorithm>
#include <numbers>

#include "src/signal/samples.hpp"

namespace bk::signal {

using namespace detail;

namespace {

/// `function(u) / u`, for a function that starts as u + `curvature` u^2. At 0 it has that limit,
/// with its slope.
Tensor over_argument(Tensor (*function)(const Tensor&), double curvature, const Tensor& u) {
  const Tensor safe = where(u == 0, 1, u);
  return where(u == 0, 1 + curvature * u, function(safe) / safe);
}

/// log |1 + u|, which goes on past a hyperbolic sweep's pole.
Tensor log_distance(const Tensor& u) { return log1p(where(u < -1, -2 - u, u)); }

/// `x` is the time as a share of t1.
Tensor mean_frequency(const Tensor& x, const Tensor& f0, const Tensor& f1,
                      const ChirpOptions& options) {
  switch (options.method) {
    case Sweep::linear: return f0 + (f1 - f0) / 2 * x;
    case Sweep::quadratic:
      return f0 + (f1 - f0) * (options.vertex_zero ? x * x / 3 : x * (1 - x / 3));
    case Sweep::logarithmic:
      if (std::ranges::any_of(known_values(f0 * f1), [](double product) { return product <= 0; }))
        fail<ValueError>("chirp: a logarithmic sweep needs f0 and f1 of one sign, and not 0");
      return f0 * over_argument(expm1, 0.5, log(f1 / f0) * x);
    case Sweep::hyperbolic:
      if (std::ranges::count(known_values(f0 * f1), 0) != 0)
        fail<ValueError>("chirp: a hyperbolic sweep needs f0 and f1 that are not 0");
      return f0 * over_argument(log_distance, -0.5, (f0 - f1) / f1 * x);
  }
  fail<ValueError>("chirp: the method is unknown");
}

}  // namespace

Tensor chirp(const Tensor& t, const Tensor& f0, const Tensor& t1, const Tensor& f1,
             const ChirpOptions& options) {
  const std::array operands{&t, &f0, &t1, &f1, &options.phi};
  for (const Tensor* operand : operands) require_real("chirp", *operand);
  if (std::ranges::count(known_values(t1), 0) != 0) fail<ValueError>("chirp: t1 is 0");
  const auto wide = [](const Tensor& x) { return astype(x, float64); };
  const Tensor time = wide(t);
  const Tensor cycles = time * mean_frequency(time / wide(t1), wide(f0), wide(f1), options);
  const Tensor phase = 2 * std::numbers::pi * (cycles + wide(options.phi) / 360);
  return in_precision(options.complex ? complex(cos(phase), sin(phase)) : cos(phase),
                      sample_dtype(common_dtype(operands)));
}

}  // namespace bk::signal

// Gradients that are known exactly, at points where finite differences cannot check them.

#include <cmath>
#include <numbers>

#include "src/conformance/transforms.hpp"

namespace bk::conformance {
namespace {

using Complex = std::complex<double>;

/// y dot (1, 2, ...).
Tensor ramp_dot(const Tensor& y) {
  return sum(flatten(y) * arange(1, y.size() + 1, 1, y.dtype(), y.device()));
}

Tensor tensor_of(const std::vector<Complex>& values, DType dtype, Device& reference) {
  const Tensor x = asarray(values, reference);
  return astype(is_complex(dtype) ? x : real(x), dtype);
}

#define BK_LOSS(...) []([[maybe_unused]] const Backend& b, const Tensor& x) { return __VA_ARGS__; }

}  // namespace

const std::vector<KnownGradient>& known_gradients() {
  const auto cot = [](double fifths) { return 1 / std::tan(fifths * std::numbers::pi / 5); };
  static const std::vector<KnownGradient> all{
      {"conjugate", complex128, {{1, 1}}, BK_LOSS(sum(real(Complex(2, 3) * x))), {{2, -3}}},
      {"abs", complex128, {{5, 12}}, BK_LOSS(sum(abs(x))), {{5. / 13, 12. / 13}}},
      {"abs_tiny", complex64, {0, {3e-30, 4e-30}}, BK_LOSS(sum(abs(x))), {0, {0.6, 0.8}}},
      {"abs_zero", float32, {0, -2}, BK_LOSS(sum(abs(x))), {0, -1}},
      {"roots_at_zero", float64, {0, -4}, BK_LOSS(sum(b.bk_sqrt(x) + 3 * b.bk_L1(x))), {0, 0.5}},
      {"where", float64, {-4, 0, 16}, BK_LOSS(sum(where(x > 0, sqrt(x), 0))), {NAN, NAN, 0.125}},
      {"where_masked",
       float64,
       {-4, 0, 16},
       BK_LOSS(sum(where(x > 0, sqrt(where(x > 0, x, 1)), 0))),
       {0, 0, 0.125}},
      {"repeated_indices",
       float64,
       {1, 2, 3, 4},
       BK_LOSS(sum(b.bk_gather(x, {2, 0, 2, 2}) * asarray({1, 10, 100, 1000}, b))),
       {10, 0, 1101, 0}},
      {"cropped_rfft",
       float64,
       {1, 2, 3, 4, 5},
       BK_LOSS(sum(square(abs(fft::rfft(x, {.length = 3}))))),
       {9, 12, 15, 0, 0}},
      {"odd_irfft",
       complex128,
       {1, 2, 3},
       BK_LOSS(ramp_dot(b.bk_irfft(x, 5))),
       {3, {-1, cot(1)}, {-1, cot(2)}}},
      {"even_irfft",
       complex128,
       {1, 2, 3},
       BK_LOSS(ramp_dot(b.bk_irfft(x, 4))),
       {2.5, {-1, 1}, -0.5}},
      {"wide_padding",
       float64,
       {1, 2, 3},
       BK_LOSS(ramp_dot(correlate(reshape(x, {1, 3, 1}), asarray({1.0, 10.0}, {2, 1, 1}, b),
                                  {.padding = {{3, 3}}}))),
       {34, 45, 56}},
      {"ties", float64, {3, 1, 3}, BK_LOSS(max(x) + 10 * sum(maximum(x, 1))), {10.5, 5, 10.5}},
      {"product_with_zero",
       float64,
       {2, 0, 5},
       BK_LOSS(prod(x) + sum(cumulative_prod(x))),
       {1, 22, 0}},
      {"power_at_zero",
       float64,
       {0, 0},
       BK_LOSS(sum(pow(x, asarray({0.0, 1.0}, b))) + sum(pow(0, x + 2))),
       {0, 1}},
      {"no_spread", float64, {2, 2}, BK_LOSS(bk::std(x) + hypot(x[0] - 2, x[1] - 2)), {0, 0}},
  };
  return all;
}

std::string check_known(const KnownGradient& known, Device& device, Device& reference) {
  const Backend backend(device, precision_for(known.dtype));
  const auto eager = grad([&](const Tensor& x) { return known.loss(backend, x); });
  const Tensor x = tensor_of(known.point, known.dtype, reference).to(device);
  for (const bool compiled : {false, true}) {
    const std::string problem =
        difference(compiled ? compile(eager)(x) : eager(x),
                   tensor_of(known.gradient, known.dtype, reference), Accuracy::whole);
    if (!problem.empty()) return (compiled ? "compiled: " : "eager: ") + problem;
  }
  return {};
}

}  // namespace bk::conformance

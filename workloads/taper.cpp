#include "taper.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "bk/bk.hpp"

namespace bk::workloads {
namespace {

Tensor samples_of(const Backend& backend, const signal::Window& window, std::int64_t length) {
  return signal::get_window(window, length, signal::Symmetry::symmetric, float64, backend);
}

Tensor exact_taper(const Backend& backend, const signal::Window& window, std::int64_t length) {
  Tensor samples = samples_of(backend, window, length);
  // Most windows are 0 at both ends, and a lone sample has the same spectrum in every bin.
  const auto kept =
      std::ranges::count_if(samples.to_vector<double>(), [](double x) { return x > 1e-9; });
  if (kept < std::min<std::int64_t>(length, 2)) {
    throw ValueError(fmt::format("the window {} keeps only {} of {} chirps or samples: use boxcar",
                                 window.name, kept, length));
  }
  return samples;
}

}  // namespace

Tensor taper(const Backend& backend, const signal::Window& window, std::int64_t length) {
  return backend.bk_cast(exact_taper(backend, window, length));
}

Tensor unit_mean_taper(const Backend& backend, const signal::Window& window, std::int64_t length) {
  const Tensor weights = backend.bk_cast(samples_of(backend, window, length));
  if (!(mean(weights).item<double>() > 0))
    throw ValueError(
        fmt::format("the window {} gives no weight to {} samples", window.name, length));
  return weights / mean(weights);
}

std::vector<double> noise_correlation(const Backend& backend, const signal::Window& window,
                                      std::int64_t length) {
  // The covariance of two bins is the transform of the squared window, at their distance.
  const Tensor squared =
      backend.bk_distcomp(backend.bk_fft(square(exact_taper(backend, window, length))));
  return (squared / squared[0]).to_vector<double>();
}

std::vector<double> sidelobe_envelope(const Backend& backend, const signal::Window& window,
                                      std::int64_t length) {
  constexpr std::int64_t steps = 16;  // Within a bin.
  const std::int64_t count = steps * length;
  const std::vector<double> response =
      abs(fft::fft(exact_taper(backend, window, length), {.length = count})).to_vector<double>();
  std::vector<double> envelope(length);
  for (std::int64_t distance = 0; distance < length; ++distance) {
    for (std::int64_t offset = -steps / 2; offset <= steps / 2; ++offset) {
      const double there = response[(steps * distance + offset + count) % count];
      envelope[distance] = std::max(envelope[distance], there / response[std::abs(offset)]);
    }
  }
  return envelope;
}

}  // namespace bk::workloads

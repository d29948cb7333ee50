#include <bk/bk.hpp>
#include <iostream>
#include <numbers>

// The temperature around a ring of length 1, after `time`. Each wave fades at its own rate.
bk::Tensor diffused(const bk::Tensor& start, const bk::Tensor& conductivity, double time) {
  const std::int64_t points = start.shape(-1);
  const bk::Tensor wavenumber =
      2 * std::numbers::pi * bk::fft::rfftfreq(points, 1.0 / points, start.dtype(), start.device());
  const bk::Tensor fading = bk::exp(-conductivity * bk::square(wavenumber) * time);
  return bk::fft::irfft(bk::fft::rfft(start) * fading, {.length = points});
}

// A Gaussian spot of heat in the middle of the ring.
bk::Tensor spot(const bk::Tensor& x, double variance) {
  return bk::exp(-bk::square(x - 0.5) / (2 * variance)) / bk::sqrt(variance);
}

int main() {
  const bk::Backend backend({.precision = bk::float64});
  const bk::Tensor x = bk::arange(256, bk::float64, backend) / 256;

  // A spot's variance grows by 2 * conductivity * time. These readings have a conductivity of 0.02.
  const double time = 0.1;
  const bk::Tensor start = spot(x, 0.001);
  const bk::Tensor readings =
      spot(x, 0.001 + 2 * 0.02 * time) + 0.01 * backend.bk_random_normal(x.shape());

  // Fitting the logarithm keeps the conductivity positive.
  const auto loss = [&](const bk::Tensor& log_conductivity) {
    return bk::mean(bk::square(diffused(start, bk::exp(log_conductivity), time) - readings));
  };
  const auto descend = bk::compile([&](const bk::Tensor& guess, const bk::Tensor& rate) {
    return guess - rate * bk::grad(loss)(guess);
  });

  const bk::Tensor first_guess = backend.bk_cast(bk::log(0.1));
  bk::Tensor guess = first_guess;
  for (int step = 0; step < 100; ++step) guess = descend(guess, 0.1);
  std::cout.precision(3);
  std::cout << "conductivity " << bk::exp(guess).item<double>() << '\n';

  const bk::optimize::Minimum best = bk::optimize::lbfgs(loss, first_guess);
  std::cout << "by L-BFGS " << bk::exp(best.point).item<double>() << '\n';
}

#include <bk/bk.hpp>
#include <iostream>

// The temperature around a ring of length 1, after `time`. On each step, heat flows to each point
// from its two neighbours.
bk::Tensor diffused(const bk::Tensor& start, const bk::Tensor& conductivity, double time) {
  const int steps = 2000;
  const double spacing = 1.0 / start.shape(0);
  const bk::Tensor rate = conductivity * (time / steps) / (spacing * spacing);
  const auto step = [&](const bk::Tensor& /*i*/, const bk::Tensor& u) {
    return u + rate * (bk::roll(u, 1) - 2 * u + bk::roll(u, -1));
  };
  return bk::fori_loop(0, steps, step, start);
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

  // The steps are stable for a conductivity below 0.15, so the fit stays between 0 and that.
  const auto conductivity = [](const bk::Tensor& guess) { return 0.15 * bk::sigmoid(guess); };
  const auto loss = [&](const bk::Tensor& guess) {
    return bk::mean(bk::square(diffused(start, conductivity(guess), time) - readings));
  };
  const auto descend = bk::compile([&](const bk::Tensor& guess, const bk::Tensor& rate) {
    return guess - rate * bk::grad(loss)(guess);
  });

  const bk::Tensor first_guess = backend.bk_zeros({});
  bk::Tensor guess = first_guess;
  for (int step = 0; step < 100; ++step) guess = descend(guess, 0.1);
  std::cout.precision(2);
  std::cout << "conductivity " << conductivity(guess).item<double>() << '\n';

  const bk::optimize::Minimum best = bk::optimize::lbfgs(loss, first_guess);
  std::cout << "by L-BFGS " << conductivity(best.point).item<double>() << '\n';
}

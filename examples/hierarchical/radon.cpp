// Radon in Minnesota's houses, with an intercept for each county (Gelman and Hill 2007):
//
//     log_radon[i] ~ Normal(alpha[county[i]] + beta_floor floor_measure[i], sigma_y)
//     alpha[j] ~ Normal(mu_alpha, sigma_alpha)
//     mu_alpha, beta_floor ~ Normal(0, 10)    sigma_alpha, sigma_y ~ HalfNormal(1)

#include <iostream>

#include "common.hpp"

int main(int argc, char** argv) try {
  if (argc != 2)
    throw bk::ValueError(
        "usage: radon DATA.npz, with the arrays log_radon, floor_measure and county_idx, from 1");
  const bk::Backend backend({.precision = bk::float64});
  const bk::Archive data = bk::load_npz(argv[1], backend);
  const bk::Tensor log_radon = backend.bk_cast(data.at("log_radon")),
                   floor = backend.bk_cast(data.at("floor_measure"));
  const bk::Tensor county = bk::astype(data.at("county_idx"), bk::int64) - 1;

  // The coordinates are mu_alpha, beta_floor, the logs of both sigmas, and each county's distance
  // from mu_alpha in units of sigma_alpha.
  const auto log_density = [&](const bk::Tensor& q) {
    const bk::Tensor log_sigmas = bk::slice(q, {{2, 4}}), distances = bk::slice(q, {{4}});
    const bk::Tensor alpha = q[0] + bk::exp(q[2]) * distances;
    return normal(bk::slice(q, {{0, 2}}), 0, 10) + normal(bk::exp(log_sigmas), 0, 1) +
           bk::sum(log_sigmas) + normal(distances, 0, 1) +
           normal(log_radon, bk::take(alpha, county) + q[1] * floor, bk::exp(q[3]));
  };
  const auto keep = [](const bk::Tensor& q) {
    return bk::stack({q[0], q[1], bk::exp(q[2]), bk::exp(q[3])});
  };

  const std::int64_t counties = bk::max(county).item<std::int64_t>() + 1;
  print({"mu_alpha", "beta_floor", "sigma_alpha", "sigma_y"},
        bk::mcmc::sample_nuts(log_density, backend.bk_zeros({4 + counties}),
                              {.draws = 2500, .keep = keep}));
} catch (const bk::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

// The effects of coaching in eight schools (Rubin 1981):
//
//     y[j] ~ Normal(theta[j], sigma[j])    theta[j] ~ Normal(mu, tau)
//     mu ~ Normal(0, 5)                    tau ~ HalfCauchy(5)

#include <iostream>

#include "common.hpp"

int main(int argc, char** argv) try {
  if (argc != 2) throw bk::ValueError("usage: eight_schools DATA.npz, with the arrays y and sigma");
  const bk::Backend backend({.precision = bk::float64});
  const bk::Archive data = bk::load_npz(argv[1], backend);
  const bk::Tensor y = backend.bk_cast(data.at("y")), sigma = backend.bk_cast(data.at("sigma"));

  // The coordinates are mu, log tau, and each school's distance from mu in units of tau.
  const auto distances = [](const bk::Tensor& q) { return bk::slice(q, {{2}}); };
  const auto effects = [&](const bk::Tensor& q) { return q[0] + bk::exp(q[1]) * distances(q); };
  const auto log_density = [&](const bk::Tensor& q) {
    const bk::Tensor of_tau = q[1] - bk::log1p(bk::square(bk::exp(q[1]) / 5));
    return normal(q[0], 0, 5) + of_tau + normal(distances(q), 0, 1) + normal(y, effects(q), sigma);
  };
  const auto keep = [&](const bk::Tensor& q) {
    return bk::concat({bk::stack({q[0], bk::exp(q[1])}), effects(q)});
  };

  std::vector<std::string> names{"mu", "tau"};
  for (int school = 1; school <= y.size(); ++school)
    names.push_back("theta[" + std::to_string(school) + "]");
  print(names, bk::mcmc::sample_nuts(log_density, backend.bk_zeros({2 + y.size()}),
                                     {.draws = 5000, .target_acceptance = 0.95, .keep = keep}));
} catch (const bk::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

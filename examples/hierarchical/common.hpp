#pragma once

#include <bk/bk.hpp>
#include <cstdio>
#include <string>
#include <vector>

/// The log density of independent Gaussians, less its constant.
inline bk::Tensor normal(const bk::Tensor& x, const bk::Tensor& mean, const bk::Tensor& sd) {
  return bk::sum(-0.5 * bk::square((x - mean) / sd) - bk::log(sd));
}

inline void print(const std::vector<std::string>& names, const bk::mcmc::Samples& samples) {
  std::printf("%-12s %9s %9s %7s %9s\n", "parameter", "mean", "sd", "R-hat", "bulk-ESS");
  auto name = names.begin();
  for (const bk::mcmc::Summary& s : bk::mcmc::summarize(samples.draws))
    std::printf("%-12s %9.4f %9.4f %7.3f %9.0f\n", name++->c_str(), s.mean, s.sd, s.r_hat,
                s.ess_bulk);
}

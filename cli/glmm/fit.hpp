#pragma once

#include <string>
#include <vector>

#include "bk/mcmc.hpp"

namespace bk::cli {

/// The draws of a model. Its parameters are the `main_count` main ones, and then an effect for each
/// group.
struct Fit {
  mcmc::Samples samples;
  std::vector<std::string> names;
  std::size_t main_count = 0;
  std::vector<mcmc::Summary> summaries;
};

/// As SVG: the traces and intervals of the main parameters, and the intervals of the groups.
std::string fit_plot(const Fit& fit, const std::vector<std::string>& groups);

}  // namespace bk::cli

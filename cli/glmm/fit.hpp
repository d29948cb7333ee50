#pragma once

#include <string>
#include <vector>

#include "bk/mcmc.hpp"
#include "commands.hpp"
#include "report.hpp"

namespace bk::cli {

/// The draws of a model. Its parameters are the `main_count` main ones, and then an effect for each
/// group.
struct Fit {
  mcmc::Samples samples;
  std::vector<std::string> names;
  std::size_t main_count = 0;
  std::vector<mcmc::Summary> summaries;
};

/// Gives a parameter's `entry` a field for each of the summary's figures.
void add_summary(Json& entry, const mcmc::Summary& summary);

/// Refuses an --out or a --plot that cannot be written.
void check_fit_outputs(const GlmmFitOptions& options);

/// The part of an SVG, 860 wide, with the traces and intervals of the main parameters. It starts at
/// `top`, which it moves to its end.
std::string trace_panels(const Fit& fit, int& top);

/// As SVG: those, and the intervals of the groups.
std::string fit_plot(const Fit& fit, const std::vector<std::string>& groups);

}  // namespace bk::cli

#include <fmt/format.h>

#include <iostream>
#include <set>

#include "bk/io.hpp"
#include "fit.hpp"

namespace bk::cli {
namespace {

/// In this layout a dot starts an index, two underscores end a sampler's figure, and nothing is
/// quoted. So a name keeps only its letters and digits, which also leaves no formula in it.
std::string header_of(const Fit& fit) {
  std::string header =
      "lp__,accept_stat__,stepsize__,treedepth__,n_leapfrog__,divergent__,energy__";
  // ArviZ gives these a meaning of its own.
  std::set<std::string> taken{"",  "chain",   "draw",     "log_lik",
                              "u", "u_dim_0", "sd_group", "sd_residual"};
  for (std::size_t i = 0; i + 2 < fit.main_count; ++i) {
    std::string stem;
    bool gap = false;
    for (const unsigned char c : fit.names[i]) {
      const bool kept = std::isalnum(c) != 0 || c >= 0x80;
      if (kept) stem += std::string(gap && !stem.empty() ? "_" : "") + static_cast<char>(c);
      gap = !kept;
    }
    std::string name = stem;
    for (int copy = 2; !taken.insert(name).second; ++copy) name = fmt::format("{}_{}", stem, copy);
    header += "," + name;
  }
  header += ",sd_group,sd_residual";
  for (std::size_t group = 1; group <= fit.names.size() - fit.main_count; ++group)
    header += fmt::format(",u.{}", group);
  return header;
}

}  // namespace

std::filesystem::path file_of_chain(const std::filesystem::path& path, std::int64_t chain) {
  return path.parent_path() /
         fmt::format("{}_{}{}", path.stem().string(), chain + 1, path.extension().string());
}

std::vector<std::string> write_draws(const std::filesystem::path& path, const Fit& fit) {
  std::vector<std::string> files;
  for (std::int64_t chain = 0; chain < std::ssize(fit.samples.transitions); ++chain) {
    files.push_back(file_of_chain(path, chain));
    write_atomically(files.back(), [&](std::ostream& out) {
      out << header_of(fit) << '\n';
      std::int64_t draw = 0;
      for (const mcmc::Transition& t : fit.samples.transitions[chain]) {
        out << fmt::format("{},{},{},{},{},{:d},{},{}\n", t.log_density, t.acceptance, t.step_size,
                           t.depth, t.steps, t.diverged, t.energy,
                           fmt::join(fit.samples.draws[chain][draw++].to_vector<double>(), ","));
      }
    });
  }
  if (const auto next = file_of_chain(path, std::ssize(files)); std::filesystem::exists(next))
    std::cerr << "bk: warning: " << next.string() << " and any later chains are not of this fit\n";
  return files;
}

}  // namespace bk::cli

// bk glmm fit.

#include "fit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iostream>
#include <nlohmann/json.hpp>

#include "bk/distributed.hpp"
#include "bk/io.hpp"
#include "bk/table.hpp"
#include "design.hpp"
#include "outputs.hpp"
#include "report.hpp"
#include "sampling.hpp"
#include "values.hpp"

namespace bk::cli {
namespace {

std::int64_t count_divergences(const Fit& fit) {
  std::int64_t count = 0;
  for (const auto& chain : fit.samples.transitions)
    count += std::ranges::count_if(chain, &mcmc::Transition::diverged);
  return count;
}

std::vector<std::string> warnings_of(const Fit& fit, const mcmc::NutsOptions& sampler) {
  std::vector<std::string> names;
  for (const std::string& name : fit.names) names.push_back(quoted_text(name));
  return fit.samples.warnings({sampler.max_depth, names, fit.summaries, flag_of});
}

Json summaries_json(const Fit& fit) {
  Json list = Json::array();
  for (std::size_t i = 0; i < fit.names.size(); ++i)
    add_summary(list.emplace_back(Json{{"name", fit.names[i]}}), fit.summaries[i]);
  return list;
}

void print_summaries(const Fit& fit) {
  std::cout << mcmc::summary_table(std::span(fit.summaries).first(fit.main_count),
                                   std::span(fit.names).first(fit.main_count));
}

/// Returns the names of the files.
std::vector<std::string> write_draws(const std::filesystem::path& path, const Fit& fit,
                                     const Design& design) {
  std::vector<mcmc::Variable> variables;
  for (const std::string& name : design.coefficients) variables.push_back({name});
  variables.push_back({.name = "sd_group", .has_priority = true});
  variables.push_back({.name = "sd_residual", .has_priority = true});
  variables.push_back({.name = "u", .shape = {design.groups.size()}, .has_priority = true});
  const mcmc::CmdStanFiles files = mcmc::save_cmdstan_csv(path, fit.samples, variables);
  for (const std::string& warning : files.warnings) std::cerr << "bk: warning: " << warning << '\n';
  return {files.paths.begin(), files.paths.end()};
}

}  // namespace

void add_summary(Json& entry, const mcmc::Summary& summary) {
  entry.update({{"mean", summary.mean},
                {"sd", summary.sd},
                {"q5", summary.q5},
                {"median", summary.median},
                {"q95", summary.q95},
                {"r_hat", summary.r_hat},
                {"ess_bulk", summary.ess_bulk},
                {"ess_tail", summary.ess_tail}});
}

void check_fit_outputs(const GlmmFitOptions& options) {
  check_extension("--out", options.out, {".csv"});
  check_extension("--plot", options.plot, {".svg"});
  for (int chain = 0; chain < options.sampler.chains && !options.out.empty(); ++chain) {
    const std::filesystem::path file = mcmc::cmdstan_chain_path(options.out, chain);
    if (std::error_code absent; std::filesystem::equivalent(file, options.file, absent))
      throw UsageError(fmt::format("--out: the draws of chain {} would replace the data in {}",
                                   chain + 1, options.file.string()));
    check_output("--out", file);
  }
  check_output("--plot", options.plot);
}

void fit_glmm(const CommonOptions& common, const GlmmFitOptions& options) {
  check_fit_outputs(options);
  mcmc::NutsOptions sampler = options.sampler;
  const Backend backend = share_threads(common.settings, options.shard, sampler);
  const Design design = make_design(backend, options);
  for (const std::string& note : design.notes) std::cerr << "bk: note: " << note << '\n';
  for (const std::string& text : design.warnings) std::cerr << "bk: warning: " << text << '\n';

  Fit fit{.samples = {}, .names = design.coefficients, .summaries = {}};
  fit.names.insert(fit.names.end(), {"sd_group", "sd_residual"});
  fit.main_count = fit.names.size();
  for (const std::string& group : design.groups) fit.names.push_back("u[" + group + "]");

  const workloads::GlmmPosterior posterior(
      backend, design.data,
      options.raw_priors ? workloads::GlmmPriors::raw : workloads::GlmmPriors::standardized);
  const double seconds =
      seconds_of([&] { fit.samples = sample_on_ranks(posterior, options.shard, sampler); });
  if (distributed::rank() != 0) return;
  fit.summaries = mcmc::summarize(fit.samples.draws);
  const std::int64_t divergences = count_divergences(fit);
  const std::vector<std::string> warnings = warnings_of(fit, sampler);

  // The figures come first, so that a file that cannot be written does not lose them.
  const char* priors = options.raw_priors ? "raw" : "standardized";
  if (common.json) {
    std::vector<std::string> all_warnings = design.warnings;
    all_warnings.insert(all_warnings.end(), warnings.begin(), warnings.end());
    print_json({{"backend", info(backend).id},
                {"precision", backend.all_type()},
                {"ranks", distributed::size()},
                {"observations", design.rows},
                {"groups", design.data.groups},
                {"dropped_rows", design.dropped_rows},
                {"priors", priors},
                {"chains", sampler.chains},
                {"warmup", sampler.warmup},
                {"draws", sampler.draws},
                {"seed", sampler.seed},
                {"seconds", seconds},
                {"divergences", divergences},
                {"notes", design.notes},
                {"warnings", all_warnings},
                {"parameters", summaries_json(fit)}});
  } else {
    std::cout << fmt::format(
        "glmm: {} observations in {} groups, priors on {} data, {} on {}\n{} x ({} + {}) "
        "transitions in {}, with {} divergent\n\n",
        design.rows, design.data.groups, priors, backend.all_type(), info(backend).id,
        sampler.chains, sampler.warmup, sampler.draws, format_seconds(seconds), divergences);
    print_summaries(fit);
  }
  std::cout.flush();
  for (const std::string& warning : warnings) std::cerr << "bk: warning: " << warning << '\n';

  std::vector<std::string> written;
  save_outputs([&] {
    if (!options.out.empty()) written = write_draws(options.out, fit, design);
    if (options.plot.empty()) return;
    write_atomically(options.plot, [&](std::ostream& out) { out << fit_plot(fit, design.groups); });
    written.push_back(options.plot);
  });
  for (const std::string& file : written)
    (common.json ? std::cerr : std::cout) << "wrote " << file << '\n';
}

}  // namespace bk::cli

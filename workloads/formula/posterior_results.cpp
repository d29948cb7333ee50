// A fit by NUTS: its draws, and their summaries as named estimates.

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include "bk/bk.hpp"
#include "bk/workloads/rank_sampling.hpp"
#include "estimates.hpp"

namespace bk::workloads {
namespace formulas {
namespace {

/// A sharded design is searched for separation only if each rank can hold this much of it.
constexpr std::int64_t max_gathered_elements = std::int64_t{1} << 24;

/// A draw as MixedModel lays it out.
Tensor packed(const MixedParameters& parameters) {
  std::vector<Tensor> parts{parameters.beta};
  for (const MixedParameters::Term& term : parameters.terms) {
    parts.push_back(term.sds);
    for (std::int64_t row = 0; row + 1 < term.sds.size(); ++row)
      parts.push_back(slice_axis(term.correlation[row], 0, {.start = row + 1}));
  }
  if (parameters.dispersion.has_value()) parts.push_back(reshape(parameters.dispersion, {1}));
  for (const MixedParameters::Term& term : parameters.terms)
    parts.push_back(flatten(matrix_transpose(term.effects)));
  return concat(parts);
}

/// The inverse of `packed`, for draws of [count, elements].
MixedParameters unpacked(const MixedDesign& design, const Tensor& draws) {
  const std::int64_t count = draws.shape(0);
  std::int64_t end = 0;
  const auto next = [&](std::int64_t size) {
    end += size;
    return slice_axis(draws, 1, {end - size, end});
  };
  MixedParameters parameters{next(std::ssize(design.coefficients)), {}};
  for (const RandomTerm& term : design.terms) {
    const std::int64_t size = std::ssize(term.coefficients);
    const Tensor sds = next(size);
    // Each element of the matrix is one of the correlations, or the 1 that is put before them.
    std::vector<std::int64_t> sources(size * size);
    std::int64_t pairs = 0;
    for (const std::int64_t place : correlation_places(size))
      sources[place] = sources[place % size * size + place / size] = ++pairs;
    const Tensor values = concat({ones({count, 1}, float64, draws.device()), next(pairs)}, 1);
    parameters.terms.push_back(
        {sds, take(values, asarray(sources, {size, size}, draws.device()), 1), {}});
  }
  if (has_dispersion(design.family)) parameters.dispersion = reshape(next(1), {count});
  for (std::size_t t = 0; t < design.terms.size(); ++t) {
    const std::int64_t size = std::ssize(design.terms[t].coefficients),
                       levels = std::ssize(design.terms[t].levels);
    parameters.terms[t].effects =
        matrix_transpose(reshape(next(size * levels), {count, size, levels}));
  }
  return parameters;
}

void check_priors(const MixedPriors& priors) {
  for (const auto& [name, value] : {std::pair("intercept", priors.intercept),
                                    {"coefficient", priors.coefficient},
                                    {"sd", priors.sd},
                                    {"lkj", priors.lkj},
                                    {"dispersion", priors.dispersion}}) {
    if (!(value > 0) || !std::isfinite(value))
      throw ValueError(
          fmt::format("the prior \"{}\" must be a finite number above 0, and is {}", name, value));
  }
}

/// Separation is a matter of the fixed effects alone, so a fit without the groups shows it.
std::vector<std::int64_t> separated_effects(const FormulaDesign& source) {
  MixedDesign design = source.rows().design;
  const std::int64_t width = std::ssize(design.coefficients);
  if (design.family == Family::gaussian || design.family == Family::gamma || width == 0) return {};
  if (design.family == Family::negative_binomial) design.family = Family::poisson;
  design.terms.clear();
  if (design.sharded) {
    if (source.rows().count * width > max_gathered_elements) return {};
    for (Tensor* rows : {&design.response, &design.trials, &design.offset, &design.fixed}) {
      if (rows->has_value()) *rows = distributed::all_gather(*rows);
    }
    design.sharded = false;
  }
  return maximize_likelihood(source.backend(), design).separated;
}

/// Returns the name of each element of a draw, for the sampler's warnings.
std::vector<std::string> add_summaries(MixedModel& model, const Tensor& draws) {
  const MixedDesign& design = model.design.rows().design;
  const std::int64_t count = draws.shape(0), size = draws.shape(1);
  std::vector<std::string> names;
  std::vector<double> block;  // Some of the elements, each with its draws side by side.
  const auto next = [&](const std::string& name, const std::string& full_name) {
    constexpr std::int64_t block_size = 64;
    const std::int64_t at = std::ssize(names);
    if (at % block_size == 0)
      block = matrix_transpose(slice_axis(draws, 1, {at, std::min(at + block_size, size)}))
                  .to_vector<double>();
    names.push_back(quoted_text(full_name));
    const auto [lower, upper] =
        central_interval(std::span(block).subspan(at % block_size * count, count));
    return Estimate{name, model.summaries[at].mean, model.summaries[at].sd, lower, upper};
  };
  for (const std::string& name : design.coefficients)
    model.fixed_effects.push_back(next(name, name));
  for (const Component& component : variance_components_of(design))
    model.variance_components.push_back(next(component.name, component.name));
  for (const RandomTerm& term : design.terms) {
    for (const std::string& coefficient : term.coefficients) {
      GroupEffects effects{term.group, coefficient, {}};
      for (const std::string& level : term.levels)
        effects.levels.push_back(
            next(level, fmt::format("u({} | {})[{}]", coefficient, term.group, level)));
      model.group_effects.push_back(std::move(effects));
    }
  }
  return names;
}

}  // namespace

void fit_by_sampling(MixedModel& model, const MixedOptions& options) {
  const MixedDesign& design = model.design.rows().design;
  check_priors(options.priors);
  report_separation(model, separated_effects(model.design));

  const auto start = std::chrono::steady_clock::now();
  const MixedPosterior posterior(model.design.backend(), design, options.priors);
  const mcmc::Function log_density = [&](const Tensor& x) { return posterior.log_density(x); };
  mcmc::NutsOptions sampler = options.sampler;
  sampler.keep = [&](const Tensor& x) { return packed(posterior.parameters(x)); };
  sampler.combine = {};
  model.samples = design.sharded ? sample_by_rows(log_density, posterior.origin(), sampler)
                  : options.share_chains
                      ? sample_by_chains(log_density, posterior.origin(), sampler)
                      : mcmc::sample_nuts(log_density, posterior.origin(), sampler);
  model.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();

  const Tensor draws = reshape(model.samples.draws, {-1, model.samples.draws.shape(2)});
  model.parameters = unpacked(design, draws);
  model.summaries = mcmc::summarize(model.samples.draws);
  const std::vector<std::string> names = add_summaries(model, draws);
  for (const auto& chain : model.samples.transitions)
    model.divergences += std::ranges::count_if(chain, &mcmc::Transition::diverged);
  model.converged = std::ranges::all_of(
      model.summaries, [](const mcmc::Summary& summary) { return summary.r_hat <= 1.01; });
  if (!model.converged)
    model.warnings.emplace_back(
        "the fit has not converged, so its estimates are not to be trusted");
  for (std::string& warning :
       model.samples.warnings({sampler.max_depth, names, model.summaries, options.spell_option}))
    model.warnings.push_back(std::move(warning));
}

}  // namespace formulas

mcmc::CmdStanFiles MixedModel::save_draws(const std::filesystem::path& path,
                                          bool log_likelihoods) const {
  if (method != Method::nuts) throw ValueError("save_draws: only the method nuts has draws");
  std::vector<mcmc::Variable> variables;
  for (const Estimate& effect : fixed_effects) variables.push_back({effect.name});
  for (const Estimate& component : variance_components)
    variables.push_back({.name = component.name, .has_priority = true});
  for (const GroupEffects& effects : group_effects)
    variables.push_back({.name = fmt::format("u_{}_{}", effects.coefficient, effects.group),
                         .shape = {effects.levels.size()},
                         .has_priority = true});
  mcmc::Samples all = samples;
  if (log_likelihoods) {
    all.draws = concat({samples.draws, log_likelihood_draws()}, 2);
    variables.push_back({.name = "log_lik", .shape = {design.rows().count}, .has_priority = true});
  }
  if (design.rows().design.sharded && distributed::rank() != 0) return {};
  return mcmc::save_cmdstan_csv(path, all, variables);
}

}  // namespace bk::workloads

// A fit by REML or ML, as named estimates with intervals and warnings.

#include <fmt/core.h>

#include <chrono>
#include <cmath>

#include "estimates.hpp"

namespace bk::workloads::formulas {
namespace {

/// Of a negative binomial.
constexpr double max_useful_shape = 1e5;

/// Wald's interval, on a scale where the parameter is unbounded: the log of a positive one, and the
/// inverse tanh of a correlation.
Estimate with_interval(const Component& parameter, double value, double error) {
  const double reach = normal_reach * error;
  Estimate estimate{parameter.name, value, error, value - reach, value + reach};
  if (parameter.range == Range::positive) {
    estimate.lower = value * std::exp(-reach / value);
    estimate.upper = value * std::exp(reach / value);
  } else if (parameter.range == Range::correlation) {
    estimate.lower = std::tanh(std::atanh(value) - reach / (1 - value * value));
    estimate.upper = std::tanh(std::atanh(value) + reach / (1 - value * value));
  }
  return estimate;
}

/// In the order of `variance_components_of`.
std::vector<double> component_values(const MixedParameters& parameters) {
  std::vector<double> values;
  for (const MixedParameters::Term& term : parameters.terms) {
    for (const double sd : term.sds.to_vector<double>()) values.push_back(sd);
    const std::vector<double> correlation = term.correlation.to_vector<double>();
    for (const std::int64_t place : correlation_places(term.sds.size()))
      values.push_back(correlation[place]);
  }
  if (parameters.dispersion.has_value()) values.push_back(parameters.dispersion.item<double>());
  return values;
}

void add_estimates(MixedModel& model, const LikelihoodFit& fit) {
  const MixedDesign& design = model.design.rows().design;
  const std::vector<double> beta = fit.estimates.beta.to_vector<double>(),
                            beta_errors = fit.standard_errors.beta.to_vector<double>();
  for (std::size_t i = 0; i < beta.size(); ++i)
    model.fixed_effects.push_back(
        with_interval({design.coefficients[i], Range::real}, beta[i], beta_errors[i]));

  const std::vector<Component> components = variance_components_of(design);
  const std::vector<double> values = component_values(fit.estimates),
                            errors = component_values(fit.standard_errors);
  for (std::size_t i = 0; i < components.size(); ++i)
    model.variance_components.push_back(with_interval(components[i], values.at(i), errors.at(i)));

  for (std::size_t t = 0; t < design.terms.size(); ++t) {
    const RandomTerm& term = design.terms[t];
    const std::vector<double> modes = fit.estimates.terms[t].effects.to_vector<double>(),
                              sds = fit.effect_sds[t].to_vector<double>();
    for (std::size_t column = 0; column < term.coefficients.size(); ++column) {
      GroupEffects effects{term.group, term.coefficients[column], {}};
      for (std::size_t level = 0; level < term.levels.size(); ++level) {
        const std::size_t at = level * term.coefficients.size() + column;
        effects.levels.push_back(
            with_interval({term.levels[level], Range::real}, modes[at], sds[at]));
      }
      model.group_effects.push_back(std::move(effects));
    }
  }
}

void add_doubts(MixedModel& model, const LikelihoodFit& fit, const MixedOptions& options) {
  const MixedDesign& design = model.design.rows().design;
  report_separation(model, fit.separated);
  for (std::size_t t = 0; t < design.terms.size(); ++t) {
    if (fit.unidentified[t]) {
      model.warnings.push_back(
          fmt::format("the fit is not identified: the data say next to nothing about the variation "
                      "of {} among the groups of {}, as when they are a fixed factor too, or a "
                      "slope is constant within them. Simplify that term",
                      listed(design.terms[t].coefficients), quoted_text(design.terms[t].group)));
    }
    if (!fit.singular[t]) continue;
    model.singular = true;
    const RandomTerm& term = design.terms[t];
    model.warnings.push_back(fmt::format(
        "the fit is singular: {}. The data cannot support that term: simplify it, or use the "
        "method nuts",
        term.coefficients.size() == 1
            ? fmt::format("the sd of {} among the groups of {} is 0", listed(term.coefficients),
                          quoted_text(term.group))
            : fmt::format("among the groups of {}, some combination of {} does not vary, as when "
                          "an sd is 0 or a correlation is 1 or -1",
                          quoted_text(term.group), listed(term.coefficients))));
  }
  if (design.family == Family::negative_binomial &&
      model.variance_components.back().estimate > max_useful_shape)
    model.warnings.emplace_back(
        "the shape goes to infinity, as the counts vary no more than Poisson counts do. Use the "
        "poisson family");
  if (fit.converged) return;
  const std::string option =
      options.spell_option ? options.spell_option("iterations") : "iterations";
  model.warnings.push_back(fmt::format(
      "the fit has not converged after {} iteration{}, so its estimates are not to be trusted. {}",
      fit.iterations, fit.iterations == 1 ? "" : "s",
      fit.iterations >= options.iterations ? "Raise " + option + ", or simplify the model"
                                           : "Simplify the model, or use the method nuts"));
}

}  // namespace

void fit_by_likelihood(MixedModel& model, const MixedOptions& options) {
  const DesignRows& rows = model.design.rows();
  if (rows.design.sharded) throw ValueError("only the method nuts can fit a sharded table");
  if (options.iterations < 1)
    throw ValueError(fmt::format("iterations must be at least 1, and is {}", options.iterations));
  const auto start = std::chrono::steady_clock::now();
  const LikelihoodFit fit =
      maximize_likelihood(model.design.backend(), rows.design,
                          {model.method == Method::reml, options.iterations, options.progress});
  model.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  model.parameters = fit.estimates;
  model.covariance = fit.covariance;
  model.converged = fit.converged;
  model.iterations = fit.iterations;
  model.log_likelihood = fit.log_likelihood;
  const auto count = static_cast<double>(fit.parameter_count);
  model.aic = 2 * count - 2 * fit.log_likelihood;
  model.bic = std::log(static_cast<double>(rows.count)) * count - 2 * fit.log_likelihood;
  add_estimates(model, fit);
  add_doubts(model, fit, options);
}

}  // namespace bk::workloads::formulas

// ML and REML: the search to its end, its verdicts, and the results in the data's units.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "bk/bk.hpp"
#include "bk/workloads/mixed_fit.hpp"
#include "search.hpp"

namespace bk::workloads {
namespace {

/// Squared distances from the optimum, in standard errors: what the search aims for, what it takes
/// near a variance of 0, which must be told from a small one, and what counts as converged.
constexpr double aim = 1e-6, aim_near_zero = 1e-14, converged_within = 1e-4;
/// From within this, one step by the measured curvature usually reaches the aim.
constexpr double near_enough = 3e-4;
/// The diagonal of Lambda, in residual sds, below which an effect is singular.
constexpr double singular_below = 1e-4;
/// A variance parameter with a greater one could be ten times greater or less.
constexpr double unidentified_variance = 2;
constexpr int max_rounds = 6;

void check_identified(const MixedDesign& design) {
  if (design.sharded)
    throw ValueError("a fit by likelihood needs all of the rows, and not a shard");
  for (const RandomTerm& term : design.terms) {
    if (design.family == Family::gaussian && std::ssize(term.levels) >= design.fixed.shape(0)) {
      throw ValueError(fmt::format(
          "each level of {} has one row, so its variance cannot be told from the residual one",
          term.group));
    }
  }
}

/// The least of Lambda's diagonal within a term, relative to a Gaussian's residual sd.
double least_pivot(const ScaledModel& model, const ScaledModel::Term& term, const Tensor& point) {
  const Tensor pivots = slice(diagonal(model.lambda(point)), {term.columns()});
  return (min(abs(pivots)) /
          (model.family == Family::gaussian ? model.dispersion(point) : Tensor(1)))
      .item<double>();
}

/// Whether it converged. Only a measured curvature can say so, since BFGS's own may be far out.
bool search_to_the_end(const ScaledModel& model, QuasiNewton& search, std::int64_t max_iterations) {
  for (int round = 0; round < max_rounds; ++round) {
    search.descend(near_enough);
    if (!search.measure_curvature()) continue;
    if (search.decrement() >= 3 * near_enough && search.iterations() < max_iterations) continue;
    // Each of the last steps is evaluated: near an sd of 0 the likelihood is far from quadratic.
    search.descend(aim);
    const bool near_zero = std::ranges::any_of(model.terms, [&](const ScaledModel::Term& term) {
      return least_pivot(model, term, search.point()) < 200 * singular_below;
    });
    if (near_zero) search.descend(aim_near_zero);
    break;
  }
  return search.decrement() < converged_within;
}

/// The fixed effects that the data leave unbounded.
std::vector<std::int64_t> separated_effects(const ScaledModel& model, const MixedDesign& design,
                                            const EffectsAtMode& mode) {
  if (model.family == Family::gaussian || !mode.is_separated()) return {};
  const Tensor variances =
      sum(matmul(model.gamma_to_beta, mode.gamma_covariance) * model.gamma_to_beta, 1);
  const Tensor in_predictor = variances * max(square(model.backend.bk_cast(design.fixed)), 0);
  return nonzero(in_predictor > 1e-4 * max(in_predictor))[0].to_vector<std::int64_t>();
}

/// A term's sds, and then its correlations row by row.
Tensor sds_and_correlations(const Tensor& factor) {
  const Tensor covariance = matmul(factor, matrix_transpose(factor)),
               sds = sqrt(diagonal(covariance));
  return concat({sds, flatten(covariance / outer(sds, sds))});
}

MixedParameters::Term term_from(const Tensor& values, std::int64_t width, double diagonal_value) {
  const Tensor correlation = reshape(slice(values, {{width, {}}}), {width, width});
  return {slice(values, {{0, width}}),
          where(eye(width, bool_, values.device()), diagonal_value, correlation),
          {}};
}

/// By the delta method.
Tensor standard_errors_of(const std::function<Tensor(const Tensor&)>& function,
                          const QuasiNewton& search) {
  const Tensor slopes = jacobian(function)(search.point());
  return sqrt(sum(matmul(slopes, search.covariance()) * slopes, -1));
}

void add_variance_components(const ScaledModel& model, const QuasiNewton& search,
                             const EffectsAtMode& mode, LikelihoodFit& fit) {
  // What is left of a singular term's zeros is the search's own error.
  const Tensor& point = search.point();
  for (std::size_t i = 0; i < model.terms.size(); ++i) {
    const ScaledModel::Term& term = model.terms[i];
    const bool singular = least_pivot(model, term, point) < singular_below;
    const Tensor factor =
        model.covariance_factor(term, singular ? where(abs(point) < 1e-6, 0, point) : point);
    const auto natural = [&](const Tensor& at) {
      return sds_and_correlations(model.covariance_factor(term, at));
    };
    const Tensor values = sds_and_correlations(factor);
    const Slice own{term.first_parameter, term.first_parameter + term.width * (term.width + 1) / 2};
    const auto variance = max(slice(diagonal(search.covariance()), {own})).item<double>();
    fit.singular.push_back(singular);
    fit.unidentified.push_back(!singular && fit.separated.empty() &&
                               variance > unidentified_variance);
    fit.estimates.terms.push_back(term_from(values, term.width, 1));
    fit.estimates.terms.back().effects =
        matrix_transpose(matmul(factor, ScaledModel::effects_of(term, mode.u)));
    fit.standard_errors.terms.push_back(term_from(
        singular ? full_like(values, NAN) : standard_errors_of(natural, search), term.width, 0));
    const Tensor covariances = slice(mode.covariances[i], {{}, term.columns(), term.columns()});
    fit.effect_sds.push_back(sqrt(sum(matmul(factor, covariances) * factor, -1)));
  }
  if (!has_dispersion(model.family)) return;
  const auto dispersion = [&](const Tensor& at) { return model.scale * model.dispersion(at); };
  fit.estimates.dispersion = dispersion(point);
  fit.standard_errors.dispersion = standard_errors_of(dispersion, search);
}

}  // namespace

LikelihoodFit maximize_likelihood(const Backend& backend, const MixedDesign& design,
                                  const LikelihoodOptions& options) {
  check_design(design);
  check_identified(design);
  Laplace laplace(ScaledModel(Backend(backend.device(), float64), design));
  const ScaledModel& model = laplace.model();
  const FixedEffects fixed = options.restricted                  ? FixedEffects::integrated
                             : design.family == Family::gaussian ? FixedEffects::profiled
                                                                 : FixedEffects::given;
  const std::int64_t coefficients = model.fixed.shape(0);
  // The Jacobians of the scalings, and under REML the constant of the integral over beta.
  double constant = -static_cast<double>(model.rows) * std::log(model.scale);
  if (options.restricted)
    constant += sum(log(abs(diagonal(model.gamma_to_beta))) + 0.5 * std::log(2 * std::numbers::pi))
                    .item<double>();
  const auto report = [&](std::int64_t iterations, double value) {
    if (options.progress) options.progress(iterations, constant - value);
  };

  QuasiNewton search = start_search(laplace, design, fixed, {options.iterations, report});
  LikelihoodFit fit;
  fit.converged = search_to_the_end(model, search, options.iterations);
  const EffectsAtMode mode = laplace.effects(search.point(), fixed);
  fit.iterations = search.iterations();
  fit.log_likelihood = constant - search.value();
  fit.parameter_count = coefficients + model.variance_count;
  fit.separated = separated_effects(model, design, mode);

  // Where gamma was searched over, its covariance allows for not knowing the variances.
  const Slice of_gamma{model.variance_count, {}};
  const Tensor covariance = fixed == FixedEffects::given && fit.separated.empty()
                                ? slice(search.covariance(), {of_gamma, of_gamma})
                                : mode.gamma_covariance;
  fit.estimates.beta = model.first_beta + matmul(model.gamma_to_beta, mode.gamma);
  fit.covariance =
      matmul(matmul(model.gamma_to_beta, covariance), matrix_transpose(model.gamma_to_beta));
  fit.standard_errors.beta = sqrt(diagonal(fit.covariance));
  add_variance_components(model, search, mode, fit);
  return fit;
}

}  // namespace bk::workloads

#include "pilot.hpp"

#include <algorithm>
#include <cmath>

#include "bk/bk.hpp"
#include "search.hpp"

namespace bk::workloads {
namespace {

/// The pilot stops this near its optimum, in squared standard errors.
constexpr double rough_enough = 0.3;
constexpr std::int64_t max_pilot_iterations = 25;

MixedDesign with_all_rows(const Backend& backend, MixedDesign design) {
  const auto gather = [&](Tensor& rows) {
    if (rows.has_value())
      rows = design.sharded ? distributed::all_gather(backend.bk_tensor(rows))
                            : backend.bk_tensor(rows);
  };
  for (Tensor* rows : {&design.response, &design.trials, &design.offset, &design.fixed})
    gather(*rows);
  for (RandomTerm& term : design.terms) {
    gather(term.level);
    gather(term.columns);
  }
  return design;
}

/// The prior on beta is that `weights beta - means` is standard normal.
struct BetaPrior {
  BetaPrior(const Backend& backend, const MixedDesign& design, const MixedPriors& priors,
            double response_sd) {
    const Tensor columns = backend.bk_cast(design.fixed), y = backend.bk_cast(design.response);
    const Tensor is_intercept = min(columns, 0) == max(columns, 0);
    const Tensor scales = where(is_intercept, priors.intercept, priors.coefficient) * response_sd;
    weights = where(expand_dims(is_intercept, 1), mean(columns, 0), diag(std(columns, 0))) /
              expand_dims(scales, 1);

    // A row of the totals has the link of the mean response, and is never at the end of its range.
    const bool pooled = design.family != Family::gaussian && design.family != Family::gamma;
    const bool binomial =
        design.family == Family::binomial || design.family == Family::binomial_probit;
    const Tensor trials = design.trials.has_value() ? sum(backend.bk_cast(design.trials))
                                                    : backend.bk_ones({}) * y.size();
    const MixedDesign total{design.family,
                            expand_dims(pooled ? sum(y) : mean(y)),
                            expand_dims(trials),
                            {},
                            backend.bk_zeros({1, 0}),
                            {}};
    Tensor centre = Response(backend, total).rough_predictor()[0];
    if (pooled && !binomial) centre -= std::log(static_cast<double>(y.size()));
    if (design.offset.has_value()) centre -= mean(backend.bk_cast(design.offset));
    means = where(is_intercept, centre, 0) / scales;
  }

  Tensor weights;
  Tensor means;
};

/// Where the sampler's posterior is likely to be: away from a variance of 0, which the likelihood
/// may favour.
Tensor away_from_zero(const ScaledModel& model, const QuasiNewton& search) {
  std::vector<double> point = search.point().to_vector<double>();
  const std::vector<double> variances = diagonal(search.covariance()).to_vector<double>();
  for (const ScaledModel::Term& term : model.terms) {
    for (std::int64_t row = 0; row < term.width; ++row) {
      const std::int64_t pivot = term.first_parameter + row * (row + 3) / 2;
      const double error = std::clamp(std::sqrt(variances[pivot]), 1e-4, 0.5);
      point[pivot] = std::copysign(std::min(std::hypot(point[pivot], error), 3.0), point[pivot]);
    }
  }
  return asarray(point, model.backend);
}

/// With u's mean m and covariance C, the data's factor has the information C^-1 - I and the pull
/// C^-1 m.
Pilot::Term pilot_term(const ScaledModel& model, std::size_t number, const Tensor& columns,
                       const Tensor& point, const EffectsAtMode& mode, const Tensor& gamma_factor,
                       double response_sd) {
  const ScaledModel::Term& term = model.terms[number];
  const Tensor sizes = sqrt(mean(square(columns), 0)),
               identity = eye(term.width, float64, model.backend);
  Pilot::Term found{.to_units = response_sd / where(sizes == 0, 1, sizes),
                    .sds = {},
                    .information = {},
                    .pull = {},
                    .pull_slopes = {}};
  const Tensor factor = model.covariance_factor(term, point) / expand_dims(found.to_units, 1);
  found.sds = minimum(linalg::vector_norm(factor, 1), 10);
  found.log_sd_error = std::min(0.5, 1 / std::sqrt(static_cast<double>(term.levels)));

  const Tensor to_u = linalg::inv(factor), precision = linalg::inv(mode.covariances[number]);
  const Tensor to_pull = moveaxis(matmul(matrix_transpose(to_u), precision), 0, 2);
  const auto pull_of = [&](const Tensor& u) {
    return sum(to_pull * expand_dims(ScaledModel::effects_of(term, u), -3), -2);
  };
  found.information = contiguous(
      moveaxis(matmul(matmul(matrix_transpose(to_u), precision - identity), to_u), 0, 2));
  found.pull = pull_of(mode.u);
  found.pull_slopes = pull_of(matmul(matrix_transpose(gamma_factor), mode.u_slopes));
  return found;
}

/// Ranks may differ in their last bits, and their terms of the density must have one meaning.
void agree_on(Pilot& pilot) {
  for (Tensor* x : {&pilot.beta, &pilot.beta_factor, &pilot.prior_distance, &pilot.prior_slopes})
    *x = distributed::broadcast(*x);
  for (double* x : {&pilot.response_sd, &pilot.spread, &pilot.log_spread_error})
    *x = distributed::broadcast(full({}, *x, float64, pilot.beta.device())).item<double>();
  for (Pilot::Term& term : pilot.terms) {
    for (Tensor* x : {&term.to_units, &term.sds, &term.information, &term.pull, &term.pull_slopes})
      *x = distributed::broadcast(*x);
  }
}

}  // namespace

Pilot run_pilot(const Backend& backend, const MixedDesign& own_rows, const MixedPriors& priors) {
  const Backend precise(backend.device(), float64);
  const MixedDesign design = with_all_rows(precise, own_rows);
  ScaledModel scaled(precise, design);
  Pilot pilot;
  const bool gaussian = design.family == Family::gaussian;
  if (gaussian) {
    const Tensor y = precise.bk_cast(design.response);
    pilot.response_sd = std(design.offset.has_value() ? y - design.offset : y).item<double>();
    if (pilot.response_sd == 0) throw ValueError("the response is constant");
  }
  const BetaPrior prior(precise, design, priors, pilot.response_sd);
  const Tensor by_gamma = matmul(prior.weights, scaled.gamma_to_beta);
  const GammaPrior on_gamma{
      linalg::solve(by_gamma, prior.means - matmul(prior.weights, scaled.first_beta)),
      matmul(matrix_transpose(by_gamma), by_gamma)};

  Laplace laplace(std::move(scaled), on_gamma);
  const ScaledModel& model = laplace.model();
  QuasiNewton search =
      start_search(laplace, design, FixedEffects::integrated, {.iterations = max_pilot_iterations});
  search.descend(rough_enough);
  const Tensor point = away_from_zero(model, search);
  const EffectsAtMode mode = laplace.effects(point, FixedEffects::integrated);

  const Tensor gamma_factor = linalg::cholesky(mode.gamma_covariance);
  pilot.beta = model.first_beta + matmul(model.gamma_to_beta, mode.gamma);
  pilot.beta_factor = matmul(model.gamma_to_beta, gamma_factor);
  pilot.prior_distance = matmul(prior.weights, pilot.beta) - prior.means;
  pilot.prior_slopes = matmul(prior.weights, pilot.beta_factor);
  if (has_dispersion(design.family)) {
    const auto dispersion = model.dispersion(point).item<double>();
    const double error = std::sqrt(search.covariance()[-1][-1].item<double>());
    pilot.spread =
        gaussian ? dispersion * model.scale / pilot.response_sd : 1 / std::sqrt(dispersion);
    if (design.family == Family::negative_binomial) pilot.spread = std::max(pilot.spread, 0.05);
    pilot.log_spread_error = std::min(0.5, gaussian ? error : error / 2);
  }
  for (std::size_t i = 0; i < design.terms.size(); ++i)
    pilot.terms.push_back(pilot_term(model, i, precise.bk_cast(design.terms[i].columns), point,
                                     mode, gamma_factor, pilot.response_sd));
  if (design.sharded) agree_on(pilot);
  return pilot;
}

}  // namespace bk::workloads

#include "pilot.hpp"

#include <algorithm>
#include <cmath>
#include <span>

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

/// For each level of `child`, the one of `parent` in all its rows. Empty if there are several.
std::vector<std::int64_t> enclosing_levels(const GroupingFactor& child,
                                           const GroupingFactor& parent) {
  std::vector<std::int64_t> enclosing(child.levels, -1);
  for (std::size_t row = 0; row < child.level.size(); ++row) {
    std::int64_t& known = enclosing[child.level[row]];
    if (known >= 0 && known != parent.level[row]) return {};
    known = parent.level[row];
  }
  return enclosing;
}

/// Turns the Gaussian at the mode into what the data tell of each term's effects.
class TermPilots {
 public:
  TermPilots(const ScaledModel& model, const MixedDesign& design, const Tensor& point,
             const EffectsAtMode& mode, const Tensor& gamma_factor, Pilot& pilot)
      : model_(model),
        mode_(mode),
        pilot_(pilot),
        means_(
            concat({expand_dims(mode.u), matmul(matrix_transpose(gamma_factor), mode.u_slopes)})) {
    for (std::size_t i = 0; i < model.terms.size(); ++i) {
      const Tensor sizes = sqrt(mean(square(model.backend.bk_cast(design.terms[i].columns)), 0));
      Pilot::Term& term = pilot.terms.emplace_back();
      term.to_units = pilot.response_sd / where(sizes == 0, 1, sizes);
      const Tensor factor =
          model.covariance_factor(model.terms[i], point) / expand_dims(term.to_units, 1);
      term.sds = minimum(linalg::vector_norm(factor, 1), 10);
      term.log_sd_error = std::min(0.5, 1 / std::sqrt(static_cast<double>(model.terms[i].levels)));
      to_u_.push_back(linalg::inv(factor));
      pilot.order.push_back(i);
    }
    std::ranges::stable_sort(pilot.order, {}, [&](std::size_t i) { return model.terms[i].levels; });
  }

  /// With u's mean m and covariance C given its parents' effects, the data's factor has the
  /// information C^-1 - I and the pull C^-1 m. Both are read from the rows of the precision matrix
  /// of a level's effects and its parents' together.
  void fill(std::size_t turn) const {
    const std::size_t number = pilot_.order[turn];
    const ScaledModel::Term& term = model_.terms[number];
    Pilot::Term& found = pilot_.terms[number];
    std::vector<Tensor> columns{columns_of(term)}, means{ScaledModel::effects_of(term, means_)};
    for (const std::size_t earlier : std::span(pilot_.order).first(turn)) {
      const ScaledModel::Term& parent = model_.terms[earlier];
      const std::vector<std::int64_t> levels =
          enclosing_levels(model_.factors[term.factor], model_.factors[parent.factor]);
      if (levels.empty()) continue;
      found.parents.push_back({earlier, asarray(levels, model_.backend), {}});
      columns.push_back(columns_of(parent));
      means.push_back(take(ScaledModel::effects_of(parent, means_), found.parents.back().level, 2));
    }
    const Tensor joint = concat(columns), to_u = to_u_[number], from_u = matrix_transpose(to_u);
    const Tensor precision = linalg::inv(take(take(mode_.covariances[number], joint, 1), joint, 2));
    const auto block = [&](std::int64_t first, std::int64_t count) {
      return slice(precision, {{}, {0, term.width}, {first, first + count}});
    };
    const Tensor to_pull = moveaxis(matmul(from_u, block(0, joint.size())), 0, 2);
    const Tensor pulls = sum(to_pull * expand_dims(concat(means, 1), 1), 2);
    found.pull = pulls[0];
    found.pull_slopes = slice(pulls, {{1, {}}});
    const Tensor gained = block(0, term.width) - eye(term.width, float64, model_.backend);
    found.information = contiguous(moveaxis(matmul(matmul(from_u, gained), to_u), 0, 2));
    std::int64_t first = term.width;
    for (Pilot::Parent& parent : found.parents) {
      const std::int64_t width = model_.terms[parent.term].width;
      parent.pull_slopes =
          contiguous(permute_dims(matmul(matmul(from_u, block(first, width)), to_u_[parent.term])));
      first += width;
    }
  }

 private:
  Tensor columns_of(const ScaledModel::Term& term) const {
    return term.first_column + arange(term.width, int64, model_.backend);
  }

  const ScaledModel& model_;
  const EffectsAtMode& mode_;
  Pilot& pilot_;
  Tensor means_;              ///< u's, and then how it falls as each of beta's coordinates rises.
  std::vector<Tensor> to_u_;  ///< For each term, from its effects in the priors' units.
};

/// Ranks may differ in their last bits, and their terms of the density must have one meaning.
void agree_on(Pilot& pilot) {
  for (Tensor* x : {&pilot.beta, &pilot.beta_factor, &pilot.prior_distance, &pilot.prior_slopes})
    *x = distributed::broadcast(*x);
  for (double* x : {&pilot.response_sd, &pilot.spread, &pilot.log_spread_error})
    *x = distributed::broadcast(full({}, *x, float64, pilot.beta.device())).item<double>();
  for (Pilot::Term& term : pilot.terms) {
    for (Tensor* x : {&term.to_units, &term.sds, &term.information, &term.pull, &term.pull_slopes})
      *x = distributed::broadcast(*x);
    for (Pilot::Parent& parent : term.parents)
      parent.pull_slopes = distributed::broadcast(parent.pull_slopes);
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
  const TermPilots terms(model, design, point, mode, gamma_factor, pilot);
  for (std::size_t turn = 0; turn < design.terms.size(); ++turn) terms.fill(turn);
  if (design.sharded) agree_on(pilot);
  return pilot;
}

}  // namespace bk::workloads

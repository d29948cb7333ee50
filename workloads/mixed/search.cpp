// Starting values, with a guess at their covariance.

#include "search.hpp"

#include <algorithm>
#include <cmath>

#include "bk/bk.hpp"

namespace bk::workloads {
namespace {

/// With this many effects beyond the largest factor's, an evaluation is costly enough that each
/// factor is first fitted alone.
constexpr std::int64_t min_costly_rest = 300;
/// As a share of the residual sd of the fixed effects alone. Below it, rounding takes over.
constexpr double min_residual_sd = 1e-7;

struct Start {
  Tensor point;
  Tensor covariance;
};

/// Uncorrelated effects, whose standard errors fall with the root of their number.
Start plain_start(const ScaledModel& model) {
  constexpr double effect_sd = 0.6, residual_sd = 0.8;
  std::vector<double> point(model.variance_count), variances(model.variance_count);
  for (const ScaledModel::Term& term : model.terms) {
    std::fill_n(variances.begin() + term.first_parameter, term.width * (term.width + 1) / 2,
                0.5 / static_cast<double>(term.levels));
    for (std::int64_t row = 0; row < term.width; ++row)
      point[term.first_parameter + row * (row + 3) / 2] = effect_sd / static_cast<double>(row + 1);
  }
  if (has_dispersion(model.family)) {
    const bool gaussian = model.family == Family::gaussian;
    point.back() = gaussian ? std::log(model.terms.empty() ? 1 : residual_sd) : 1;
    variances.back() = (gaussian ? 0.5 : 4) / static_cast<double>(model.rows);
  }
  return {asarray(point, model.backend), diag(asarray(variances, model.backend))};
}

/// Takes each factor's parameters from a rough fit that has no other factor, and so no large
/// matrix.
void start_from_single_factors(const ScaledModel& model, const MixedDesign& design, Start& start) {
  for (std::int64_t factor = 0; factor < std::ssize(model.factors); ++factor) {
    MixedDesign single = design;
    single.terms.clear();
    std::int64_t first = model.variance_count;
    for (std::size_t i = 0; i < model.terms.size(); ++i) {
      if (model.terms[i].factor != factor) continue;
      single.terms.push_back(design.terms[i]);
      first = std::min(first, model.terms[i].first_parameter);
    }
    Laplace laplace(ScaledModel(model.backend, single));
    QuasiNewton search = start_search(laplace, single, FixedEffects::profiled, {.iterations = 30});
    search.descend(0.1);
    const std::int64_t count =
        laplace.model().variance_count - (has_dispersion(model.family) ? 1 : 0);
    const Slice own{0, count}, place{first, first + count};
    const Tensor covariance = slice(search.covariance(), {own, own}),
                 found = slice(search.point(), {own});
    // At 0 a parameter would have no slope, whatever the other factors do.
    const Tensor least = minimum(sqrt(diagonal(covariance)), abs(slice(start.point, {place})));
    start.point = slice_update(start.point, {place}, copysign(maximum(abs(found), least), found));
    start.covariance = slice_update(start.covariance, {place, place}, covariance);
    if (has_dispersion(model.family) && factor == 0)
      start.point = slice_update(start.point, {{-1, {}}}, search.point()[-1]);
  }
}

}  // namespace

// NOLINTNEXTLINE(misc-no-recursion): a single factor leaves no rest.
QuasiNewton start_search(Laplace& laplace, const MixedDesign& design, FixedEffects fixed,
                         const QuasiNewton::Limits& limits) {
  const ScaledModel& model = laplace.model();
  Start start = plain_start(model);
  if (laplace.rest() >= min_costly_rest) start_from_single_factors(model, design, start);
  Tensor reach = ones_like(start.point);
  if (fixed == FixedEffects::given) {
    const EffectsAtMode joint = laplace.effects(start.point, FixedEffects::profiled);
    const std::int64_t count = joint.gamma.size();
    // One far row can make a unit of gamma a very short step for all the others.
    reach = concat({reach, joint.is_separated()
                               ? ones_like(joint.gamma)
                               : maximum(3 * sqrt(diagonal(joint.gamma_covariance)), 1)});
    start.point = concat({start.point, joint.gamma});
    start.covariance =
        pad(start.covariance, {{0, count}, {0, count}}) +
        pad(joint.gamma_covariance, {{model.variance_count, 0}, {model.variance_count, 0}});
  }
  const auto objective = [&laplace, &model, fixed](const Tensor& point) {
    if (model.family == Family::gaussian &&
        model.dispersion(point).item<double>() < min_residual_sd)
      throw ValueError(
          "the effects fit the response exactly, so there is no residual variance to estimate");
    return laplace.value_and_gradient(point, fixed);
  };
  return {objective, start.point, start.covariance, reach, limits};
}

}  // namespace bk::workloads

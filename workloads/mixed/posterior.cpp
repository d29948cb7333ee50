// The posterior of a mixed model, in coordinates in which it is close to a standard normal.
//
// A rough fit by likelihood, the pilot, says what the data tell of each level's effects, given
// beta and those of the levels that it is nested in, as a Gaussian factor. That factor times the
// prior of the current sds gives a mean and a spread, and an effect's coordinate is its distance
// from that mean. It is centred where the data are strong and non-centred where they are weak, so
// there is no funnel in either case. The pilot decides only how quickly the sampler mixes: the
// change of variables is exact whatever it finds.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "bk/bk.hpp"
#include "bk/workloads/mixed_fit.hpp"
#include "pilot.hpp"
#include "small_systems.hpp"

namespace bk::workloads {

struct MixedPosterior::Model {
  /// One term's parameters at some coordinates.
  struct TermAt {
    Tensor sds;                   ///< Of the columns over their root mean square.
    Tensor correlation_factor;    ///< Absent for a single column.
    std::vector<Tensor> effects;  ///< For each scaled column, by level.
    Tensor log_prior;             ///< With the Jacobians.
  };

  struct At {
    Tensor beta;
    Tensor dispersion;
    std::vector<TermAt> terms;
    Tensor log_prior;
  };

  Model(const Backend& on, const MixedDesign& design, const MixedPriors& chosen)
      : backend(on),
        priors(chosen),
        family(design.family),
        pilot(run_pilot(on, design, chosen)),
        response(on, design),
        fixed(contiguous(on.bk_cast(matrix_transpose(
            matmul(astype(on.bk_tensor(design.fixed), float64), pilot.beta_factor))))),
        owns_prior(!design.sharded || distributed::rank() == 0) {
    Tensor predictor = matmul(astype(backend.bk_tensor(design.fixed), float64), pilot.beta);
    if (design.offset.has_value()) predictor += backend.bk_tensor(design.offset);
    base = backend.bk_cast(predictor);
    size = pilot.beta.size() + (has_dispersion(family) ? 1 : 0);
    for (std::size_t i = 0; i < design.terms.size(); ++i) {
      const RandomTerm& term = design.terms[i];
      const std::int64_t width = term.columns.shape(1);
      levels.push_back(backend.bk_tensor(term.level));
      const Tensor scaled = backend.bk_cast(
          matrix_transpose(backend.bk_tensor(term.columns) * pilot.terms[i].to_units));
      auto& own = columns.emplace_back();
      // An intercept's column is one number, which saves reading it.
      for (std::int64_t c = 0; c < width; ++c) {
        const bool is_constant =
            scaled[c].size() > 0 && all(scaled[c] == scaled[c][0]).item<bool>();
        own.push_back(is_constant ? Tensor(scaled[c][0].item<double>()) : contiguous(scaled[c]));
      }
      size += width * (width + 1) / 2 + width * std::ssize(term.levels);
    }
  }

  Tensor cast(const Tensor& x) const { return backend.bk_cast(x); }

  /// The factor of a correlation matrix from its partial correlations, and their log density. Under
  /// LKJ they are independent, each with a beta distribution (Lewandowski and others, 2009).
  std::pair<Tensor, Tensor> correlation_at(const Tensor& coordinates, std::int64_t width) const {
    std::vector<std::int64_t> places(width * width);
    std::vector<double> shapes;
    for (std::int64_t row = 1; row < width; ++row) {
      for (std::int64_t column = 0; column < row; ++column) {
        places[row * width + column] = std::ssize(shapes);
        shapes.push_back(priors.lkj + 0.5 * static_cast<double>(width - 2 - column));
      }
    }
    // log(1 - tanh^2), with no cancelling.
    const Tensor log_left = 2 * (std::log(2.0) - coordinates + log_sigmoid(2 * coordinates));
    const Tensor all = backend.bk_ones({width, width}),
                 place = asarray(places, {width, width}, backend);
    const Tensor partial =
        tril(take(tanh(coordinates), place), -1) + cast(eye(width, float64, backend));
    const Tensor log_before =
        sum(expand_dims(tril(take(log_left, place), -1), 2) * triu(all, 1), 1);
    return {partial * exp(0.5 * log_before), sum(cast(asarray(shapes, backend)) * log_left)};
  }

  /// `next(count)` gives the next coordinates. `strength` is how much the data now tell, beside the
  /// pilot's.
  TermAt term_at(const Pilot::Term& own, const std::function<Tensor(std::int64_t)>& next,
                 const At& earlier, const Tensor& strength) const {
    const std::int64_t width = own.sds.size(), count = own.information.shape(2);
    const Tensor log_sds = cast(log(own.sds)) + own.log_sd_error * next(width);
    TermAt term{exp(log_sds), {}, {}, {}};
    term.log_prior = sum(log_sds - 0.5 * square(term.sds / priors.sd));
    Tensor factor = expand_dims(term.sds, 1);
    if (width > 1) {
      const auto [correlation, log_density] =
          correlation_at(own.log_sd_error * next(width * (width - 1) / 2), width);
      term.correlation_factor = correlation;
      term.log_prior += log_density;
      factor = factor * correlation;
    }
    const Tensor coordinates = reshape(next(width * count), {width, count});
    Tensor pull =
        cast(own.pull) - sum(cast(own.pull_slopes) * reshape(earlier.beta, {-1, 1, 1}), 0);
    for (const Pilot::Parent& parent : own.parents) {
      const std::vector<Tensor>& above = earlier.terms[parent.term].effects;
      for (std::int64_t c = 0; c < std::ssize(above); ++c)
        pull -= cast(parent.pull_slopes[c]) * take(above[c], parent.level);
    }
    const auto [effects, log_density] = effects_about_their_mean(
        factor, strength * cast(own.information), strength * pull, coordinates);
    term.effects = effects;
    term.log_prior += log_density;
    return term;
  }

  At at(const Tensor& coordinates) const {
    if (coordinates.shape() != Shape{size})
      throw ValueError(fmt::format("the model has {} coordinates, and is given {}", size,
                                   describe(coordinates)));
    std::int64_t used = 0;
    const auto next = [&](std::int64_t count) {
      used += count;
      return slice(coordinates, {{used - count, used}});
    };
    At found{next(pilot.beta.size()), {}, {}, {}};
    found.log_prior =
        -0.5 *
        sum(square(cast(pilot.prior_distance) + sum(cast(pilot.prior_slopes) * found.beta, 1)));
    Tensor strength = 1;
    if (has_dispersion(family)) {
      // The prior is on the residual sd, or on the root of 1 / shape.
      const Tensor log_ratio = pilot.log_spread_error * next(1)[0],
                   spread = pilot.spread * exp(log_ratio);
      found.log_prior += log_ratio - 0.5 * square(spread / priors.dispersion);
      found.dispersion =
          family == Family::gaussian ? spread * pilot.response_sd : 1 / square(spread);
      if (family != Family::negative_binomial) strength = exp(-2 * log_ratio);
    }
    found.terms.resize(pilot.terms.size());
    for (const std::size_t i : pilot.order) {
      found.terms[i] = term_at(pilot.terms[i], next, found, strength);
      found.log_prior += found.terms[i].log_prior;
    }
    return found;
  }

  Backend backend;
  MixedPriors priors;
  Family family;
  Pilot pilot;
  Response response;
  Tensor fixed;  ///< [coefficients, rows], for beta's coordinates.
  bool owns_prior;
  Tensor base;  ///< The predictor where those are 0.
  std::vector<Tensor> levels;
  std::vector<std::vector<Tensor>> columns;  ///< By term, scaled.
  std::int64_t size = 0;
};

MixedPosterior::MixedPosterior(const Backend& backend, const MixedDesign& design,
                               const MixedPriors& priors) {
  check_design(design);
  for (const auto& [name, scale] : {std::pair("intercept", priors.intercept),
                                    {"coefficient", priors.coefficient},
                                    {"sd", priors.sd},
                                    {"lkj", priors.lkj},
                                    {"dispersion", priors.dispersion}}) {
    if (!(scale > 0 && std::isfinite(scale)))
      throw ValueError(
          fmt::format("the prior \"{}\" must be positive and finite, not {}", name, scale));
  }
  model_ = std::make_shared<const Model>(backend, design, priors);
}

Tensor MixedPosterior::origin() const { return model_->backend.bk_zeros({model_->size}); }

Tensor MixedPosterior::log_density(const Tensor& coordinates) const {
  const Model& model = *model_;
  const Model::At at = model.at(coordinates);
  Tensor predictor = model.base + matmul(at.beta, model.fixed);
  for (std::size_t i = 0; i < at.terms.size(); ++i) {
    for (std::size_t c = 0; c < model.columns[i].size(); ++c)
      predictor += take(at.terms[i].effects[c], model.levels[i]) * model.columns[i][c];
  }
  const Tensor of_rows = sum(model.response.log_likelihood(predictor, at.dispersion));
  return model.owns_prior ? of_rows + at.log_prior : of_rows;
}

MixedParameters MixedPosterior::parameters(const Tensor& coordinates) const {
  const Pilot& pilot = model_->pilot;
  const Model::At at = model_->at(coordinates);
  const auto precise = [](const Tensor& x) { return astype(x, float64); };
  MixedParameters found{pilot.beta + matmul(pilot.beta_factor, precise(at.beta)),
                        {},
                        at.dispersion.has_value() ? precise(at.dispersion) : Tensor()};
  for (std::size_t i = 0; i < at.terms.size(); ++i) {
    const Model::TermAt& term = at.terms[i];
    const Tensor& to_units = pilot.terms[i].to_units;
    const Tensor factor = term.correlation_factor.has_value()
                              ? precise(term.correlation_factor)
                              : ones({1, 1}, float64, model_->backend);
    found.terms.push_back({precise(term.sds) * to_units, matmul(factor, matrix_transpose(factor)),
                           precise(stack(term.effects, 1)) * to_units});
  }
  return found;
}

}  // namespace bk::workloads

// The families' formulas, and what follows from a model's parameters for each row.

#include "response.hpp"

#include <fmt/core.h>

#include <cmath>
#include <numbers>

#include "bk/bk.hpp"
#include "bk/workloads/mixed_fit.hpp"

namespace bk::workloads {
namespace {

const double log_root_two_pi = 0.5 * std::log(2 * std::numbers::pi);

/// The standard normal's density over its distribution function.
Tensor inverse_mills_ratio(const Tensor& x) {
  return exp(-0.5 * x * x - log_root_two_pi - log_ndtr(x));
}

void require_of_rows(const Tensor& holds, const Tensor& values, std::string_view rule) {
  if (all(holds).item<bool>()) return;
  const auto row = argmin(holds).item<std::int64_t>();
  throw ValueError(fmt::format("{}, but row {} of those used has {}", rule, row + 1,
                               values[row].item<double>()));
}

void require_shape(std::string_view name, const Tensor& values, const Shape& shape) {
  if (!values.has_value() || values.shape() != shape || is_complex(values.dtype()))
    throw ValueError(fmt::format("a mixed model's {} must be real and {}, but is {}", name,
                                 to_string(shape), describe(values)));
  if (!all(isfinite(values)).item<bool>())
    throw ValueError(fmt::format("a mixed model's {} has NaN or an infinity", name));
}

Tensor is_count(const Tensor& x) { return (x >= 0) & (x == floor(x)); }

}  // namespace

void check_design(const MixedDesign& design) {
  const std::int64_t rows =
      design.fixed.has_value() && design.fixed.ndim() == 2 ? design.fixed.shape(0) : 0;
  require_shape("matrix of fixed effects", design.fixed, {rows, design.coefficients.size()});
  if (design.offset.has_value()) require_shape("offset", design.offset, {rows});
  for (const RandomTerm& term : design.terms) {
    require_shape("matrix for " + term.group, term.columns, {rows, term.coefficients.size()});
    require_shape("list of levels for " + term.group, term.level, {rows});
    if (term.coefficients.empty() || !is_integer(term.level.dtype()) ||
        any((term.level < -1) | (term.level >= term.levels.size())).item<bool>())
      throw ValueError(
          fmt::format("the term for {} needs a column, and each row's place among its {} levels",
                      term.group, term.levels.size()));
  }
}

Response::Response(const Backend& backend, const MixedDesign& design) : family_(design.family) {
  require_shape("response", design.response, {design.fixed.shape(0)});
  const Tensor y = astype(backend.bk_tensor(design.response), float64);
  y_ = backend.bk_cast(y);
  switch (family_) {
    case Family::gaussian: constant_ = -log_root_two_pi; break;
    case Family::gamma:
      require_of_rows(y > 0, y, "a gamma response must be above 0");
      constant_ = backend.bk_cast(-log(y));
      break;
    case Family::poisson:
    case Family::negative_binomial:
      require_of_rows(is_count(y), y, "a count must be a whole number of 0 or more");
      constant_ = backend.bk_cast(-lgamma(y + 1));
      if (family_ == Family::negative_binomial) {
        const auto distinct = unique(y);
        counts_ = backend.bk_cast(distinct.values);
        count_of_row_ = distinct.inverse_indices;
      }
      break;
    case Family::binomial:
    case Family::binomial_probit: {
      if (!design.trials.has_value()) {
        require_of_rows((y == 0) | (y == 1), y,
                        "a binomial response with no trials must be 0 or 1");
        break;
      }
      require_shape("list of trials", design.trials, y.shape());
      const Tensor trials = astype(backend.bk_tensor(design.trials), float64);
      require_of_rows(is_count(y), y, "the successes must be a whole number of 0 or more");
      require_of_rows(is_count(trials - y), trials - y,
                      "the failures must be a whole number of 0 or more");
      trials_ = backend.bk_cast(trials);
      constant_ = backend.bk_cast(lgamma(trials + 1) - lgamma(y + 1) - lgamma(trials - y + 1));
    }
  }
}

Tensor Response::log_likelihood(const Tensor& predictor, const Tensor& dispersion) const {
  const Tensor &eta = predictor, &shape = dispersion;
  switch (family_) {
    case Family::gaussian:
      return constant_ - log(dispersion) - 0.5 * square((y_ - eta) * (1 / dispersion));
    case Family::binomial: return constant_ + y_ * eta + trials_ * log_sigmoid(-eta);
    case Family::binomial_probit:
      return constant_ + y_ * log_ndtr(eta) + (trials_ - y_) * log_ndtr(-eta);
    case Family::poisson: return constant_ + y_ * eta - exp(eta);
    case Family::negative_binomial: {
      const Tensor log_odds = eta - log(shape);
      return constant_ + take(lgamma(counts_ + shape) - lgamma(shape), count_of_row_, -1) +
             y_ * log_odds + (y_ + shape) * log_sigmoid(-log_odds);
    }
    default:
      return constant_ + (shape * log(shape) - lgamma(shape)) -
             shape * (constant_ + eta + y_ * exp(-eta));
  }
}

Response::Slopes Response::slopes(const Tensor& predictor, const Tensor& dispersion) const {
  const Tensor &eta = predictor, &shape = dispersion;
  const auto logistic = [&](const Tensor& log_odds, const Tensor& trials) {
    const Tensor success = sigmoid(log_odds), failure = sigmoid(-log_odds);
    return Slopes{y_ * failure - (trials - y_) * success, trials * success * failure};
  };
  switch (family_) {
    case Family::gaussian: {
      const Tensor precision = 1 / square(dispersion);
      return {(y_ - eta) * precision, broadcast_to(precision, y_.shape())};
    }
    case Family::binomial: return logistic(eta, trials_);
    case Family::binomial_probit: {
      const Tensor up = inverse_mills_ratio(eta), down = inverse_mills_ratio(-eta),
                   failures = trials_ - y_;
      return {y_ * up - failures * down, y_ * up * (up + eta) + failures * down * (down - eta)};
    }
    case Family::poisson: {
      const Tensor mean = exp(eta);
      return {y_ - mean, mean};
    }
    case Family::negative_binomial: return logistic(eta - log(shape), y_ + shape);
    default: {
      const Tensor weight = shape * y_ * exp(-eta);
      return {weight - shape, weight};
    }
  }
}

Tensor Response::rough_predictor() const {
  // The probit is close to 0.6 of the logit.
  const auto logit = [&] { return log((y_ + 0.5) / (trials_ - y_ + 0.5)); };
  switch (family_) {
    case Family::gaussian: return y_;
    case Family::binomial: return logit();
    case Family::binomial_probit: return 0.6 * logit();
    case Family::gamma: return log(y_);
    default: return log(y_ + 0.5);
  }
}

Tensor linear_predictor(const Backend& backend, const MixedDesign& design,
                        const MixedParameters& parameters) {
  const auto precise = [&](const Tensor& x) { return astype(backend.bk_tensor(x), float64); };
  if (parameters.terms.size() != design.terms.size())
    throw ValueError(fmt::format("the design has {} random terms, and the parameters {}",
                                 design.terms.size(), parameters.terms.size()));
  Tensor predictor = matmul(precise(parameters.beta), matrix_transpose(precise(design.fixed)));
  if (design.offset.has_value()) predictor += precise(design.offset);
  for (std::size_t i = 0; i < design.terms.size(); ++i) {
    const Tensor level = backend.bk_tensor(design.terms[i].level);
    const Tensor effects = take(precise(parameters.terms[i].effects), level, -2);
    predictor += where(level < 0, 0, sum(effects * precise(design.terms[i].columns), -1));
  }
  return predictor;
}

Tensor inverse_link(Family family, const Tensor& predictor) {
  switch (family) {
    case Family::gaussian: return predictor;
    case Family::binomial: return sigmoid(predictor);
    case Family::binomial_probit: return 0.5 * erfc(predictor / -std::numbers::sqrt2);
    default: return exp(predictor);
  }
}

Tensor row_log_likelihoods(const Backend& backend, const MixedDesign& design,
                           const MixedParameters& parameters) {
  const Tensor dispersion = has_dispersion(design.family)
                                ? expand_dims(backend.bk_tensor(parameters.dispersion), -1)
                                : Tensor();
  return Response(Backend(backend.device(), float64), design)
      .log_likelihood(linear_predictor(backend, design, parameters), dispersion);
}

}  // namespace bk::workloads

#include "bk/workloads/glmm.hpp"

#include <cmath>
#include <numbers>

#include "bk/bk.hpp"

namespace bk::workloads {
namespace {

constexpr double prior_sd = 5;
constexpr double prior_variance = prior_sd * prior_sd;

void check(const GlmmData& data) {
  if (data.predictors.ndim() == 2 && data.response.shape() == Shape{data.predictors.shape(0)} &&
      data.group.shape() == data.response.shape() && data.groups >= 1)
    return;
  throw ValueError("glmm: the response " + describe(data.response) + ", predictors " +
                   describe(data.predictors) + " and groups " + describe(data.group) +
                   " must be [n], [n, k] and [n], with at least one group");
}

struct Theta {
  Theta(const GlmmData& data, const Tensor& theta) {
    check(data);
    const std::int64_t k = data.predictors.shape(1);
    if (theta.shape() != Shape{k + data.groups + 2})
      throw ValueError("glmm: the model has " + std::to_string(k + data.groups + 2) +
                       " parameters, not " + describe(theta));
    beta = slice(theta, {{0, k}});
    log_tau = theta[k];
    u = slice(theta, {{k + 1, -1}});
    log_sigma = theta[-1];
  }

  Tensor beta, log_tau, u, log_sigma;
};

Tensor residuals(const Backend& backend, const GlmmData& data, const Theta& theta) {
  return data.response - backend.bk_matmul(data.predictors, theta.beta) -
         backend.bk_gather(theta.u, data.group);
}

Tensor sum_of_squares(const Backend& backend, const Tensor& x) {
  return backend.bk_reduce_sum(backend.bk_square(x));
}

Tensor sum_by_group(const Backend& backend, const GlmmData& data, const Tensor& x) {
  Shape shape = x.shape();
  shape[0] = data.groups;
  return scatter_add(backend.bk_zeros(shape, x.dtype()), data.group, x);
}

/// Each rank takes an equal part of the terms that belong to no row.
Tensor own_part(const GlmmData& data, const Tensor& common) {
  return data.sharded ? common / distributed::size() : common;
}

Tensor over_all_rows(const GlmmData& data, const Tensor& total) {
  return data.sharded ? distributed::all_reduce(total) : total;
}

Tensor log_joint(const Backend& backend, const GlmmData& data, const Theta& theta) {
  const double n = data.response.size(), k = theta.beta.size(), groups = data.groups;
  const double log_root_two_pi = std::log(2 * std::numbers::pi) / 2;
  const double constant =
      std::log(2.0) - (k + 1) * std::log(prior_sd) - (k + groups + 1) * log_root_two_pi;
  const Tensor tau2 = backend.bk_exp(2 * theta.log_tau), sigma = backend.bk_exp(theta.log_sigma);
  const Tensor squares = (sum_of_squares(backend, theta.beta) + tau2) / prior_variance +
                         sum_of_squares(backend, theta.u) / tau2;
  // The 1 and the last term are the Jacobians of the logarithms.
  const Tensor prior =
      constant - 0.5 * squares - sigma + (1 - groups) * theta.log_tau + theta.log_sigma;
  return own_part(data, prior) - n * (theta.log_sigma + log_root_two_pi) -
         0.5 * sum_of_squares(backend, residuals(backend, data, theta)) / backend.bk_square(sigma);
}

GlmmData generated_rows(const Backend& backend, std::int64_t groups, bool sharded) {
  constexpr std::int64_t per_group = 12;
  if (groups < 1 || groups > INT32_MAX)
    throw ValueError("glmm: the number of groups must be from 1 to 2^31 - 1, not " +
                     std::to_string(groups));
  const Slice rows =
      sharded ? distributed::share(groups * per_group) : Slice{0, groups * per_group};
  const Tensor i = arange(*rows.start, *rows.stop, int64, backend),
               group = floor_divide(i, per_group);
  const Tensor x = 2 * backend.bk_sin(0.7 * i);
  const Tensor y = 1 + 0.8 * x + 0.9 * backend.bk_sin(2.1 * group) + 0.3 * backend.bk_cos(1.3 * i);
  return {backend.bk_cast(y), backend.bk_cast(backend.bk_stack({ones_like(x), x}, 1)), group,
          groups, sharded};
}

/// The mean and the standard deviation of each column.
std::pair<Tensor, Tensor> moments(const Backend& backend, const GlmmData& data, const Tensor& x) {
  const Tensor rows = over_all_rows(
      data, full({}, x.shape(0), is_floating(x.dtype()) ? x.dtype() : float64, backend));
  const Tensor centre = over_all_rows(data, backend.bk_reduce_sum(x, 0)) / rows;
  return {
      centre,
      sqrt(over_all_rows(data, backend.bk_reduce_sum(backend.bk_square(x - centre), 0)) / rows)};
}

}  // namespace

GlmmData glmm_generated_data(const Backend& backend, std::int64_t groups) {
  return generated_rows(backend, groups, false);
}

GlmmData glmm_generated_shard(const Backend& backend, std::int64_t groups) {
  return generated_rows(backend, groups, true);
}

Tensor glmm_test_point(const Backend& backend, const GlmmData& data) {
  const auto run = [&](std::int64_t count, double value) {
    return backend.bk_ones({count}) * value;
  };
  return backend.bk_concat({run(data.predictors.shape(1), 0.5), run(1, std::log(1.2)),
                            run(data.groups, 0.1), run(1, std::log(0.35))});
}

Tensor glmm_log_density(const Backend& backend, const GlmmData& data, const Tensor& theta) {
  return log_joint(backend, data, Theta(data, theta));
}

Tensor glmm_gradient(const Backend& backend, const GlmmData& data, const Tensor& theta) {
  const Theta at(data, theta);
  const Tensor r = residuals(backend, data, at);
  const Tensor tau2 = backend.bk_exp(2 * at.log_tau), sigma = backend.bk_exp(at.log_sigma);
  const Tensor sigma2 = backend.bk_square(sigma);
  const Tensor by_tau =
      1 - data.groups - tau2 / prior_variance + sum_of_squares(backend, at.u) / tau2;
  const Tensor by_sigma =
      own_part(data, 1 - sigma) - r.size() + sum_of_squares(backend, r) / sigma2;
  return backend.bk_concat(
      {backend.bk_matmul(r, data.predictors) / sigma2 - own_part(data, at.beta / prior_variance),
       backend.bk_expand_dims(own_part(data, by_tau)),
       sum_by_group(backend, data, r) / sigma2 - own_part(data, at.u / tau2),
       backend.bk_expand_dims(by_sigma)});
}

struct GlmmPosterior::Point {
  Theta theta;
  Tensor log_jacobian;
};

GlmmPosterior::GlmmPosterior(const Backend& backend, const GlmmData& data, GlmmPriors priors)
    : backend_(backend), data_(data) {
  check(data);
  if (priors == GlmmPriors::standardized) {
    const Tensor is_intercept = arange(data.predictors.shape(1), int64, backend) == 0;
    std::tie(response_mean_, response_sd_) = moments(backend, data, data.response);
    const auto [means, sds] = moments(backend, data, data.predictors);
    predictor_means_ = where(is_intercept, 0, means);
    predictor_sds_ = where(is_intercept, 1, sds);
    data_.response = (data.response - response_mean_) / response_sd_;
    data_.predictors = (data.predictors - predictor_means_) / predictor_sds_;
    if (!(all(isfinite(data_.predictors)) & all(isfinite(data_.response + response_sd_)))
             .item<bool>())
      throw ValueError(
          "glmm: the response or a predictor is constant or too large, so it cannot be "
          "standardised");
  }
  data_.response = backend.bk_cast(data_.response);
  data_.predictors = backend.bk_cast(data_.predictors);
  group_sizes_ = over_all_rows(data, sum_by_group(backend, data_, ones_like(data_.response)));
  group_responses_ = over_all_rows(data, sum_by_group(backend, data_, data_.response));
  group_predictors_ = over_all_rows(data, sum_by_group(backend, data_, data_.predictors));
}

Tensor GlmmPosterior::origin() const {
  return backend_.bk_zeros({data_.predictors.shape(1) + data_.groups + 2});
}

GlmmPosterior::Point GlmmPosterior::point_at(const Tensor& coordinates) const {
  Theta theta(data_, coordinates);
  const Tensor noise_precision = backend_.bk_exp(-2 * theta.log_sigma);
  const Tensor precision = group_sizes_ * noise_precision + backend_.bk_exp(-2 * theta.log_tau);
  const Tensor unexplained = group_responses_ - backend_.bk_matmul(group_predictors_, theta.beta);
  theta.u = unexplained * noise_precision / precision + theta.u / sqrt(precision);
  return {theta, -0.5 * backend_.bk_reduce_sum(backend_.bk_log(precision))};
}

Tensor GlmmPosterior::log_density(const Tensor& coordinates) const {
  const auto [theta, log_jacobian] = point_at(coordinates);
  return log_joint(backend_, data_, theta) + own_part(data_, log_jacobian);
}

Tensor GlmmPosterior::parameters(const Tensor& coordinates) const {
  const Theta theta = point_at(coordinates).theta;
  const Tensor beta = theta.beta * response_sd_ / predictor_sds_;
  const Tensor intercept =
      beta[0] + response_mean_ - backend_.bk_reduce_sum(beta * predictor_means_);
  const Tensor sds = backend_.bk_exp(backend_.bk_stack({theta.log_tau, theta.log_sigma}));
  return backend_.bk_concat({backend_.bk_expand_dims(intercept), slice(beta, {{1}}),
                             sds * response_sd_, theta.u * response_sd_});
}

}  // namespace bk::workloads

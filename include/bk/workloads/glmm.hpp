#pragma once

#include <cstdint>

#include "bk/backend.hpp"

/// A Gaussian model with a random intercept:
///
///     y[i] ~ Normal(X[i] . beta + u[group[i]], sigma)     u[j] ~ Normal(0, tau)
///     beta[k] ~ Normal(0, 5)     tau ~ HalfNormal(5)     sigma ~ Exponential(1)
namespace bk::workloads {

/// The observations.
struct GlmmData {
  Tensor response;          ///< y, [observations].
  Tensor predictors;        ///< X, [observations, coefficients]. Column 0 is all ones.
  Tensor group;             ///< Integers from 0, [observations], in any order.
  std::int64_t groups = 0;  ///< How many there are. Each entry of `group` is below this.
  /// Whether these are only this rank's rows. A density or gradient is then this rank's term, and
  /// `distributed::all_reduce` gives the whole.
  bool sharded = false;
};

/// 12 observations a group, and one predictor beside the intercept.
BK_API GlmmData glmm_generated_data(const Backend& backend, std::int64_t groups);
/// This rank's share of those rows.
BK_API GlmmData glmm_generated_shard(const Backend& backend, std::int64_t groups);

/// theta is [beta, log tau, u, log sigma]. This one has beta = 0.5, tau = 1.2, u = 0.1 and sigma =
/// 0.35.
BK_API Tensor glmm_test_point(const Backend& backend, const GlmmData& data);

/// The density of theta and y, with all of its constants.
BK_API Tensor glmm_log_density(const Backend& backend, const GlmmData& data, const Tensor& theta);

/// The gradient of that, from its formula.
BK_API Tensor glmm_gradient(const Backend& backend, const GlmmData& data, const Tensor& theta);

/// What the priors are on.
enum class GlmmPriors : std::uint8_t {
  standardized,  ///< The response and each predictor, less their mean and over their sd.
  raw,
};

/// The posterior in coordinates that suit a sampler. Given the rest, each u[j] is Gaussian, and its
/// coordinate is its distance from that mean in sds. So there is no funnel, whether the groups
/// differ much or not at all.
class BK_API GlmmPosterior {
 public:
  /// By default the priors apply to the standardised data.
  GlmmPosterior(const Backend& backend, const GlmmData& data,
                GlmmPriors priors = GlmmPriors::standardized);

  /// The coordinates that are all 0.
  Tensor origin() const;
  /// A scalar, for `mcmc::sample_nuts`. It has the Jacobian terms of these coordinates.
  Tensor log_density(const Tensor& coordinates) const;
  /// [beta, tau, sigma, u], in the data's units.
  Tensor parameters(const Tensor& coordinates) const;

 private:
  struct Point;
  Point point_at(const Tensor& coordinates) const;

  Backend backend_;
  GlmmData data_;
  Tensor response_mean_ = 0;
  Tensor response_sd_ = 1;
  Tensor predictor_means_ = 0;
  Tensor predictor_sds_ = 1;
  Tensor group_sizes_;
  Tensor group_responses_;  ///< Sums over each group.
  Tensor group_predictors_;
};

}  // namespace bk::workloads

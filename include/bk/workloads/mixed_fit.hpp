#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "bk/backend.hpp"
#include "bk/workloads/mixed_design.hpp"

/// Estimating a mixed model from its design: by likelihood, or by sampling its posterior.
/// docs/mixed-models.md has the methods.
namespace bk::workloads {

/// A model's parameters in the data's units, all float64. Leading axes, such as chains and draws,
/// are the same in each.
struct MixedParameters {
  /// The parameters of one RandomTerm.
  struct Term {
    Tensor sds;          ///< [..., coefficients]
    Tensor correlation;  ///< [..., coefficients, coefficients]
    Tensor effects;      ///< [..., levels, coefficients]
  };

  Tensor beta;              ///< [..., coefficients]
  std::vector<Term> terms;  ///< In the order of the design's.
  Tensor dispersion = {};   ///< [...], or absent if the family has none.
};

/// The left side of the model, [..., rows]. A row whose level is -1 is in a new group, and gets no
/// effect of that term. The design needs no response.
BK_API Tensor linear_predictor(const Backend& backend, const MixedDesign& design,
                               const MixedParameters& parameters);
/// The mean of the response at a linear predictor. For a binomial, the chance of a success.
BK_API Tensor inverse_link(Family family, const Tensor& predictor);
/// That of each row's response given the effects, with all constants: [..., rows].
BK_API Tensor row_log_likelihoods(const Backend& backend, const MixedDesign& design,
                                  const MixedParameters& parameters);

// By likelihood.

/// For `maximize_likelihood`.
struct LikelihoodOptions {
  /// REML, which integrates the fixed effects out too. Otherwise ML.
  bool restricted = false;
  std::int64_t iterations = 200;  ///< The most that it takes.
  /// Called after each iteration, with their number and the log-likelihood. If it throws, the fit
  /// stops.
  std::function<void(std::int64_t, double)> progress = {};
};

/// What `maximize_likelihood` gives.
struct LikelihoodFit {
  MixedParameters estimates;  ///< The effects are the conditional modes.
  Tensor covariance;          ///< Of `beta`: [coefficients, coefficients].
  /// For each term, the conditional sds of its effects: [levels, coefficients].
  std::vector<Tensor> effect_sds;
  /// Of the sds and correlations and of the dispersion, by the delta method. They are NaN for a
  /// term that is singular. It has no `effects`, and its `beta` is the root of the covariance's
  /// diagonal.
  MixedParameters standard_errors;
  double log_likelihood = 0;  ///< With all constants. By Laplace's approximation if not Gaussian.
  std::int64_t parameter_count = 0;  ///< For AIC.
  std::int64_t iterations = 0;       ///< Those that the search took.
  bool converged = false;            ///< Whether the search ended at a maximum.
  /// For each term, whether an sd is 0 or a correlation is 1 or -1, to within 1e-4.
  std::vector<bool> singular;
  /// For each term that is not, whether the likelihood hardly depends on some of its parameters.
  std::vector<bool> unidentified;
  /// Whether the likelihood keeps rising as some fixed effects go to infinity, as when a predictor
  /// separates the successes from the failures. These are their places.
  std::vector<std::int64_t> separated;
};

/// It works in float64, whatever the backend's precision. A response that the family cannot give is
/// a ValueError. The design may not be sharded.
BK_API LikelihoodFit maximize_likelihood(const Backend& backend, const MixedDesign& design,
                                         const LikelihoodOptions& options = {});

// By sampling.

/// The scales of weak priors. They apply with each predictor divided by its sd, and a Gaussian
/// response by its own. The intercept is that at the predictors' means.
struct MixedPriors {
  /// Normal. Its mean is the link of the mean response.
  double intercept = 5;
  double coefficient = 2.5;  ///< Normal, with mean 0.
  double sd = 2.5;           ///< Half-normal, for each sd of a term.
  double lkj = 2;            ///< The shape of the LKJ prior on each term's correlations.
  /// Half-normal: on the residual sd, or on 1 / sqrt(shape).
  double dispersion = 1;
};

/// The posterior in coordinates that suit a sampler.
class BK_API MixedPosterior {
 public:
  /// A prior scale that is not positive and finite is a ValueError.
  MixedPosterior(const Backend& backend, const MixedDesign& design, const MixedPriors& priors = {});

  /// Where chains should start: a vector in the backend's precision.
  Tensor origin() const;
  /// For a sharded design it is this rank's term, and the ranks' sum is the whole.
  Tensor log_density(const Tensor& coordinates) const;
  /// What the coordinates stand for, in the data's units.
  MixedParameters parameters(const Tensor& coordinates) const;

 private:
  struct Model;
  std::shared_ptr<const Model> model_;
};

}  // namespace bk::workloads

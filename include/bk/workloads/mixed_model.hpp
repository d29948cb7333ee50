#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "bk/mcmc.hpp"
#include "bk/workloads/formula.hpp"
#include "bk/workloads/mixed_fit.hpp"

/// Fitting a mixed model to a table, and reading the result. Link `bk::formula`.
namespace bk::workloads {

/// How a model is fitted: by sampling its posterior, by restricted likelihood or by likelihood.
enum class Method : std::uint8_t { nuts, reml, ml };

/// From "nuts", "reml" or "ml".
BK_API Method method_named(std::string_view name);
/// The name that `method_named` takes.
BK_API std::string method_name(Method method);

/// For `fit_mixed_model`.
struct MixedOptions {
  Method method = Method::nuts;  ///< Which of the options below apply depends on it.
  /// For `reml` and `ml`: the most iterations.
  std::int64_t iterations = LikelihoodOptions().iterations;
  /// For `reml` and `ml`: it is called after each iteration, as in LikelihoodOptions.
  std::function<void(std::int64_t, double)> progress = {};
  /// The rest are for `nuts`. The fit sets the sampler's `keep` and `combine`.
  MixedPriors priors = {};
  mcmc::NutsOptions sampler = {};  ///< Its chains, draws, seed and so on.
  /// Whether every rank makes the call, and they share out the chains. The ranks of a sharded table
  /// always make it together, and share out the rows.
  bool share_chains = false;
  /// For the warnings, as in mcmc::WarningOptions.
  std::function<std::string(const std::string&)> spell_option = {};
};

/// The `estimate` of the parameter `name`, with a 95% interval from `lower` to `upper`. Under
/// `nuts`, the estimate and its `standard_error` are the posterior's mean and sd.
struct Estimate {
  std::string name;
  double estimate = 0;
  double standard_error = 0;
  double lower = 0;
  double upper = 0;
};

/// One coefficient of a random term, in each level of its group.
struct GroupEffects {
  std::string group;
  std::string coefficient;
  std::vector<Estimate> levels;  ///< Each is named by its label.
};

/// The mean response of some rows. For a binomial, the chance of a success.
struct Predictions {
  std::vector<std::int64_t> lines;  ///< As in DesignRows.
  std::vector<double> estimate;     ///< One for each row.
  /// A 95% interval for that mean. For `reml` and `ml`, it takes the group effects as known.
  std::vector<double> lower;
  std::vector<double> upper;             ///< The other end of that interval.
  std::vector<double> linear_predictor;  ///< On the scale of the link.
};

/// For each row that was fitted. A binomial response is the share of its trials that succeed.
struct Residuals {
  std::vector<std::int64_t> lines;  ///< As in DesignRows.
  std::vector<double> observed;     ///< The response.
  std::vector<double> fitted;
  std::vector<double> residual;  ///< Observed less fitted.
  std::vector<double> pearson;   ///< That over the sd that the model gives the row.
};

/// A fitted model. If its table was sharded, the ranks call `residuals`, `log_likelihood_draws` and
/// `save_draws` together, and get the rows of all.
struct BK_API MixedModel {
  /// The model, its fit and its tables of estimates, for people to read. It has no warnings.
  std::string summary() const;
  /// The same for the group effects.
  std::string group_summary() const;

  /// A new group gets no effect. Unless it is `with_group_effects`, no group does.
  Predictions predict(const Table& table, bool with_group_effects = true) const;
  /// For rows from `design.new_rows`.
  Predictions predict(const DesignRows& rows) const;
  /// Those of the rows that were fitted.
  Residuals residuals() const;

  /// Under `nuts`, each row's log-likelihood at each draw, for LOO: [chains, draws, rows].
  Tensor log_likelihood_draws() const;
  /// Under `nuts`, writes the draws as mcmc::save_cmdstan_csv does, and if asked those too, as
  /// `log_lik`. Of a sharded table's ranks only the first writes.
  mcmc::CmdStanFiles save_draws(const std::filesystem::path& path,
                                bool log_likelihoods = false) const;

  FormulaDesign design;                      ///< The formula, and the data as numbers.
  Method method = Method::nuts;              ///< How it was fitted.
  std::vector<Estimate> fixed_effects = {};  ///< The intercept is first.
  /// Each term's sds and correlations, and then `sd_residual` or `shape` if the family has one.
  std::vector<Estimate> variance_components = {};
  std::vector<GroupEffects> group_effects = {};  ///< For each coefficient of each term.
  /// Reasons to doubt the fit, each with its remedy.
  std::vector<std::string> warnings = {};
  /// Under `nuts`, whether every R-hat is at most 1.01.
  bool converged = false;
  bool singular = false;   ///< An sd is 0, or a correlation 1 or -1. Never under `nuts`.
  bool separated = false;  ///< The data puts no bound on some fixed effects.
  double seconds = 0;      ///< Of the search or the sampling alone.
  /// The estimates as tensors. Under `nuts` they have a leading axis, for the draws of all chains.
  MixedParameters parameters = {};

  // For `reml` and `ml`. Under `nuts` they are NaN, 0 or absent.
  double log_likelihood = std::numeric_limits<double>::quiet_NaN();  ///< With all constants.
  double aic = std::numeric_limits<double>::quiet_NaN();             ///< Akaike's criterion.
  double bic = std::numeric_limits<double>::quiet_NaN();             ///< The Bayesian one.
  std::int64_t iterations = 0;  ///< Those that the search took.
  Tensor covariance = {};       ///< Of the fixed effects.

  // For `nuts`. A draw has the fixed effects, the variance components and the group effects, each
  // in the order above.
  mcmc::Samples samples = {};                 ///< The draws and their transitions.
  std::vector<mcmc::Summary> summaries = {};  ///< For each element of a draw.
  std::int64_t divergences = 0;               ///< The draws that diverged.
};

/// Throws the ValueError that `log_likelihood_draws` would for so many draws, of all chains, and
/// rows. It lets a program refuse before it samples.
BK_API void check_log_likelihood_size(std::int64_t draws, std::int64_t rows);

/// The whole job. A fit that is doubtful is still returned, with its `warnings`.
BK_API MixedModel fit_mixed_model(const Backend& backend, std::string_view formula,
                                  const Table& table, Family family = Family::gaussian,
                                  const MixedOptions& options = {});
/// The same in two steps, between which the table can be let go.
BK_API MixedModel fit_mixed_model(const FormulaDesign& design, const MixedOptions& options = {});

}  // namespace bk::workloads

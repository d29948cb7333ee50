#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "bk/tensor.hpp"

/// A generalised linear mixed model as numbers:
///
///     link(mean[i]) = offset[i] + fixed[i] . beta + sum over terms of columns[i] . b[level[i]]
///
/// Within a term, each level's effects b are Gaussian, with mean 0 and one covariance matrix.
namespace bk::workloads {

/// The distribution of the response, with its link.
enum class Family : std::uint8_t {
  gaussian,           ///< Identity. Its dispersion is the residual sd.
  binomial,           ///< Logit.
  binomial_probit,    ///< Probit.
  poisson,            ///< Log.
  negative_binomial,  ///< Log. Its dispersion is the shape: the variance is mean + mean^2 / shape.
  gamma,              ///< Log. Its dispersion is the shape: the variance is mean^2 / shape.
};

/// Whether it has a parameter for its spread, beside the mean.
constexpr bool has_dispersion(Family family) {
  return family == Family::gaussian || family == Family::negative_binomial ||
         family == Family::gamma;
}

/// Effects that vary between the levels of one factor, and may be correlated with each other.
/// `(1 + x | g)` is one term. `(1 + x || g)` is two, with the same `group` and `level`.
struct RandomTerm {
  std::string group;                      ///< "g", or "a:b".
  std::vector<std::string> levels;        ///< Their labels. Each is in some row.
  std::vector<std::string> coefficients;  ///< A name for each column.
  Tensor level;                           ///< int64 [rows]: each row's place in `levels`.
  Tensor columns;                         ///< float64 [rows, coefficients].
};

/// The data of a model, with a row for each observation.
struct MixedDesign {
  Family family = Family::gaussian;  ///< That of the response.
  Tensor response;                   ///< float64 [rows]. For a binomial, the successes.
  Tensor trials = {};  ///< float64 [rows], for a binomial. If absent, each row is one trial.
  Tensor offset = {};  ///< float64 [rows], or absent.
  /// float64 [rows, coefficients], of full rank. There may be no columns.
  Tensor fixed;
  std::vector<std::string> coefficients;  ///< A name for each column of `fixed`.
  std::vector<RandomTerm> terms = {};     ///< There may be none.
  /// Whether these are only this rank's rows. The names and the levels are those of all ranks.
  bool sharded = false;
};

}  // namespace bk::workloads

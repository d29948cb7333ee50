#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "bk/workloads/mixed_fit.hpp"
#include "effects_pattern.hpp"
#include "response.hpp"

namespace bk::workloads {

/// A design in units in which every parameter is near 1 in size, and the columns are uncorrelated:
///
///     predictor = base + gamma . fixed + sum over columns of (Lambda' random) u[effects]
///
/// The effects u are standard normal. Lambda is lower triangular, with a block for each term. Terms
/// that group the rows alike are one factor, and the factor with the most effects is first.
struct ScaledModel {
  /// The backend's precision is float64.
  ScaledModel(const Backend& backend, const MixedDesign& design);

  /// Where one of the design's terms is.
  struct Term {
    Slice columns() const { return {first_column, first_column + width}; }

    std::int64_t factor;
    std::int64_t first_column;
    std::int64_t first_effect;
    std::int64_t first_parameter;  ///< Its block of Lambda follows, row by row.
    std::int64_t width;
    std::int64_t levels;
    Tensor
        to_units;  ///< [width, width]: from effects of the scaled columns to those of the design's.
  };

  // The variance parameters are the asinh of Lambda's entries, and then the logarithm of any
  // dispersion. They have no bounds: a column of Lambda may have either sign, so a variance of 0 is
  // a smooth optimum like any other.
  Tensor lambda(const Tensor& variances) const;
  /// In scaled units, or absent.
  Tensor dispersion(const Tensor& variances) const;
  /// The factor of a term's covariance in the design's units, whose product with u gives its
  /// effects.
  Tensor covariance_factor(const Term& term, const Tensor& variances) const;
  /// A term's part of `all`, whose last axis is of effects, as [..., width, levels].
  static Tensor effects_of(const Term& term, const Tensor& all);

  Backend backend;
  Family family;
  std::int64_t rows;
  double scale = 1;  ///< Of a Gaussian response. The predictor is in units of it.
  Tensor base;
  Tensor fixed;       ///< [coefficients, rows]
  Tensor first_beta;  ///< beta = first_beta + gamma_to_beta gamma
  Tensor gamma_to_beta;
  Tensor random;            ///< [columns, rows]
  std::vector<Term> terms;  ///< In the design's order.
  std::vector<GroupingFactor> factors;
  std::int64_t effect_count = 0;
  std::int64_t variance_count = 0;
  std::optional<Response> response;

 private:
  void scale_fixed(const MixedDesign& design);
  void scale_random(const MixedDesign& design);

  /// [columns, columns]: each entry's place in the variance parameters, or -1 where Lambda is 0.
  Tensor lambda_places_;
};

}  // namespace bk::workloads

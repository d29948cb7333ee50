#pragma once

#include <vector>

#include "bk/workloads/mixed_fit.hpp"
#include "response.hpp"

namespace bk::workloads {

/// A rough fit that places and scales the sampler's coordinates. It is in float64, and is the same
/// on all ranks. Beta is `beta + beta_factor x`, for its coordinates x.
struct Pilot {
  /// A term that has one level in all rows of each level of another, as a school has for its
  /// classes.
  struct Parent {
    std::size_t term;
    Tensor level;        ///< For each of the other's levels.
    Tensor pull_slopes;  ///< [its width, the other's width, levels]: how the pull falls as its
                         ///< effects rise.
  };

  /// In the priors' units, with each column over its root mean square.
  struct Term {
    Tensor to_units;  ///< [width]: from an effect in those units to one in the data's.
    Tensor sds;
    double log_sd_error = 1;
    /// What the data tell of each level's effects: see `effects_about_their_mean`.
    Tensor information;
    Tensor pull;
    Tensor pull_slopes;  ///< [coefficients, width, levels]: how the pull falls as each x rises.
    std::vector<Parent> parents = {};
  };

  Tensor beta;
  Tensor beta_factor;
  /// Beta's distances from the priors' means, in their sds, are `prior_distance + prior_slopes x`.
  Tensor prior_distance;
  Tensor prior_slopes;
  double response_sd = 1;  ///< Of a Gaussian response.
  double spread = 1;       ///< The residual sd over that, or the root of 1 / shape.
  double log_spread_error = 1;
  std::vector<Term> terms;
  std::vector<std::size_t> order;  ///< Of the terms, with parents first.
};

Pilot run_pilot(const Backend& backend, const MixedDesign& design, const MixedPriors& priors);

}  // namespace bk::workloads

#pragma once

#include <cstdint>

#include "bk/mcmc.hpp"
#include "src/algorithms/fisher_covariance.hpp"

namespace bk::detail {

/// An inverse mass matrix. Divided by the roots of `variances`, the coordinates have the variances
/// of `axes` along those, and 1 across them.
struct Covariance {
  Vector variances;
  PrincipalAxes axes = {};
};

/// Of each element of a series of vectors, by Welford's method.
struct RunningMoments {
  explicit RunningMoments(std::size_t size) : means(size), squares(size) {}
  void add(Values values);

  double count = 0;
  Vector means;
  Vector squares;  ///< Summed, about the means.
};

/// Estimates a density's covariance from a window of a chain's draws, by the method of Seyboldt,
/// Carlson and Carpenter (2026): the linear map that brings the draws nearest to a standard
/// Gaussian in Fisher divergence, the mean square of draw + gradient.
class BK_API CovarianceWindow {
 public:
  /// It is to get `length` draws of `size`. `kind` is not `automatic`.
  CovarianceWindow(mcmc::MassMatrix kind, int max_rank, std::size_t size, std::int64_t length);

  void add(Values position, Values gradient);
  /// A coordinate of which the draws tell nothing keeps its `earlier` variance.
  Covariance estimate(Vector earlier) &&;

 private:
  /// Of the positions or of the gradients.
  struct Record : RunningMoments {
    using RunningMoments::RunningMoments;
    /// Centres the rows and multiplies them by `scales`.
    void standardize(Values scales);

    Vector rows;  ///< Some of the draws themselves.
  };

  PrincipalAxes worst_axes(Values variances);

  mcmc::MassMatrix kind_;
  std::size_t max_rank_;
  std::int64_t thinning_;
  std::int64_t count_ = 0;
  Record positions_;
  Record gradients_;
};

}  // namespace bk::detail

#pragma once

#include <cstdint>
#include <functional>
#include <utility>

#include "bk/tensor.hpp"

namespace bk::workloads {

/// Minimises minus a log-likelihood over a few parameters, by BFGS. Unlike `optimize::lbfgs` it
/// starts from a guess at their covariance, and ends with a measured one, since each evaluation may
/// be a large factorisation and the covariance is wanted too.
class QuasiNewton {
 public:
  /// It gives the value, which may be infinite, and the gradient.
  using Objective = std::function<std::pair<double, Tensor>(const Tensor&)>;

  struct Limits {
    std::int64_t iterations = 200;
    std::function<void(std::int64_t, double)> progress = {};
  };

  /// `reach` has the longest step that is safe in each coordinate.
  QuasiNewton(Objective objective, Tensor start, Tensor covariance, Tensor reach, Limits limits);

  /// The square of the distance to the optimum in standard errors, as far as is known.
  double decrement() const;
  /// Until that is below `tolerance`, no step helps, or the iterations are used up.
  void descend(double tolerance);
  /// Measures the covariance by differences of the gradient. At a saddle it also moves downhill,
  /// and gives false.
  bool measure_curvature();

  const Tensor& point() const { return point_; }
  double value() const { return value_; }
  const Tensor& covariance() const { return covariance_; }
  std::int64_t iterations() const { return iterations_; }

 private:
  bool step();

  Objective objective_;
  Limits limits_;
  Tensor reach_;
  Tensor point_;
  double value_ = 0;
  Tensor gradient_;
  Tensor covariance_;  ///< The inverse Hessian.
  std::int64_t iterations_ = 0;
};

}  // namespace bk::workloads

#pragma once

#include "bk/ops/random.hpp"
#include "src/stats/conditions.hpp"

namespace bk::stats {

/// Draws of the few distributions that the rest are made from. All are float64, of one shape, to
/// which their parameters broadcast.
struct Variates {
  /// The same source, for draws with a further last axis.
  Variates with_axis(std::int64_t size) const;

  /// Strictly between 0 and 1.
  Tensor uniform() const;
  Tensor normal() const;
  /// With the mean 1.
  Tensor exponential() const;
  /// The logarithm of a gamma variable with the rate 1, which itself underflows for a small shape.
  Tensor log_gamma(In gamma_shape) const;
  Tensor poisson(In log_rate) const;
  Tensor binomial(In trials, In logit) const;

  const RandomStream& stream;
  Shape shape;
  Device& device;
};

}  // namespace bk::stats

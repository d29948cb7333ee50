#pragma once

#include <numbers>

#include "bk/ops/elementwise.hpp"
#include "src/stats/conditions.hpp"

/// The terms of log densities, in forms that neither overflow nor cancel. They are made of ops, and
/// so have derivatives of every order.
namespace bk::stats {

inline constexpr double log_pi = 1.14472988584940017414;
inline constexpr double log_two_pi = log_pi + std::numbers::ln2;

/// log(1 + exp(x)). A fused kernel takes one exponential for it and its derivative.
inline Tensor softplus(In x) { return logaddexp(x, 0); }

/// log(1 + x^2).
Tensor log1p_square(In x);

/// a log(x), a log(1 + x) and count * logarithm, in which 0 times -inf is 0.
Tensor times_log(In a, In x);
Tensor times_log1p(In a, In x);
Tensor times(In count, In logarithm);

/// lgamma(a + k) - lgamma(a), for a and a + k above 0. Its error is in proportion to k, however
/// large `a` is.
Tensor log_rising(In a, In k);

/// The logarithms of the beta function and of the binomial coefficient.
Tensor log_beta(In a, In b);
Tensor log_choose(In n, In k);

/// Whether `x` is negative, has a fraction or is infinite. It is false for NaN.
inline Tensor is_no_count(In x) { return (x < 0) | (floor(x) < x) | isinf(x); }

}  // namespace bk::stats

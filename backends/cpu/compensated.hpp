#pragma once

#include <cmath>

/// Compensated summation, by Knuth's two-sum.
namespace bk::cpu {

/// Adds `value` to `sum`, and what that addition rounds away to `lost`.
inline void add_compensated(double& sum, double& lost, double value) {
  const double next = sum + value;
  const double taken = next - sum;
  lost += (sum - (next - taken)) + (value - taken);
  sum = next;
}

/// Once the sum is infinite, what was lost is NaN.
inline double compensated_total(double sum, double lost) {
  return std::isfinite(sum) ? sum + lost : sum;
}

}  // namespace bk::cpu

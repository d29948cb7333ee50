#pragma once

#include <optional>

#include "bk/sparse_linalg.hpp"
#include "effects_pattern.hpp"

namespace bk::workloads {

/// The factorised precision matrix of the random effects, with the names of EffectsPattern.
class EffectsPrecision {
 public:
  /// `products` is [columns, columns, rows]: what each row adds to H at its own effects, w z z'.
  EffectsPrecision(const EffectsPattern& pattern, const Tensor& products);

  /// Its first derivative by `products` is exact.
  Tensor log_determinant() const;
  /// H^-1 times each row of `sides`, which is [count, effects]. It has no derivative.
  Tensor solve(const Tensor& sides) const;

 private:
  Tensor schur_complement(const Tensor& products) const;

  const EffectsPattern& pattern_;
  Tensor lead_inverse_;  ///< A^-1, as [width, width, levels].
  Tensor lead_log_determinant_;
  Tensor cross_;       ///< B, as [width, entries].
  Tensor eliminated_;  ///< A^-1 B, likewise.
  Tensor schur_;       ///< The values of S. Only with its transpose added and halved is it right.
  Tensor dense_factor_;
  std::optional<linalg::SparseCholesky> sparse_factor_;
};

}  // namespace bk::workloads

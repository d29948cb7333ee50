#include "effects_precision.hpp"

#include <algorithm>
#include <vector>

#include "bk/bk.hpp"

namespace bk::workloads {
namespace {

/// The sums of `values` at `places` along its last axes, which become one of `count`.
Tensor sums_at(const Tensor& places, const Tensor& values, std::int64_t count) {
  Shape shape;
  for (int axis = 0; axis < values.ndim() - places.ndim(); ++axis)
    shape.push_back(values.shape(axis));
  shape.push_back(count);
  return scatter_add(zeros(shape, values.dtype(), values.device()), places, values,
                     shape.size() - 1);
}

/// The inverse of L L'. Its last rows and columns are the inverse for those of L alone, so a block
/// of columns needs only the part of L from its diagonal on, and the whole takes half the work.
Tensor inverse_from_factor(const Tensor& factor) {
  constexpr std::int64_t min_block = 192;
  const std::int64_t size = factor.shape(0),
                     blocks = std::clamp<std::int64_t>(size / min_block, 1, 6);
  std::vector<Tensor> columns;
  for (std::int64_t block = 0; block < blocks; ++block) {
    const std::int64_t first = size * block / blocks, count = size * (block + 1) / blocks - first;
    const Slice trailing{first, {}};
    columns.push_back(
        pad(linalg::cholesky_solve(slice(factor, {trailing, trailing}),
                                   eye(size - first, count, float64, factor.device())),
            {{first, 0}, {}}));
  }
  if (blocks == 1) return columns[0];
  const Tensor lower = concat(columns, 1);
  return tril(lower) + triu(matrix_transpose(lower), 1);
}

}  // namespace

EffectsPrecision::EffectsPrecision(const EffectsPattern& pattern, const Tensor& products)
    : pattern_(pattern) {
  const std::int64_t width = pattern.lead_width;
  const Slice lead{0, width}, rest{width, {}};
  const Tensor identity = eye(width, float64, products.device());
  const Tensor blocks =
      expand_dims(identity, 2) +
      sums_at(pattern.effects[0], slice(products, {lead, lead}), pattern.lead_levels);
  if (width == 1) {
    lead_inverse_ = 1 / blocks;
    lead_log_determinant_ = sum(log(blocks));
  } else {
    const Tensor factors = linalg::cholesky(moveaxis(blocks, 2, 0));
    lead_inverse_ = moveaxis(linalg::cholesky_solve(factors, identity), 0, 2);
    lead_log_determinant_ = 2 * sum(log(diagonal(factors)));
  }
  if (pattern.rest == 0) return;

  cross_ = sums_at(pattern.entry_of_row, slice(products, {lead, rest}), pattern.entry_level.size());
  eliminated_ = sum(take(lead_inverse_, pattern.entry_level, 2) * cross_, 1);
  schur_ = schur_complement(slice(products, {rest, rest}));
  if (pattern.sparse) {
    sparse_factor_.emplace(pattern.sparse->with_values(schur_));
  } else {
    dense_factor_ = linalg::cholesky(reshape(stop_gradient(schur_), {pattern.rest, pattern.rest}));
  }
}

Tensor EffectsPrecision::schur_complement(const Tensor& products) const {
  const EffectsPattern& at = pattern_;
  if (!at.pair_places.has_value()) {
    const Tensor places = astype(at.entry_level, int64) * at.rest + at.entry_effect;
    const auto dense = [&](const Tensor& entries) {
      return reshape(sums_at(places, entries, at.lead_levels * at.rest), {-1, at.rest});
    };
    return sums_at(at.row_places, products, at.value_count) +
           flatten(eye(at.rest, float64, products.device()) -
                   matmul(matrix_transpose(dense(cross_)), dense(eliminated_)));
  }
  // One triangle gets the pairs of both, since the factorisations read the mean of the two.
  const Tensor pairs =
      -2 * sum(take(cross_, at.pair_first, 1) * take(eliminated_, at.pair_second, 1), 0);
  const Tensor own = 1 - sums_at(at.entry_effect, sum(cross_ * eliminated_, 0), at.rest);
  return sums_at(at.row_places, products, at.value_count) +
         sums_at(at.diagonal_places, own, at.value_count) +
         sums_at(at.pair_places, pairs, at.value_count);
}

Tensor EffectsPrecision::log_determinant() const {
  if (pattern_.rest == 0) return lead_log_determinant_;
  if (sparse_factor_) return lead_log_determinant_ + sparse_factor_->logdet();
  // The gradient of log det S is S^-1, which takes a fraction of the work of differentiating the
  // factorisation. This term is 0, and has that gradient.
  const Tensor inverse = inverse_from_factor(dense_factor_);
  const Tensor tangent = sum(flatten(inverse) * (schur_ - stop_gradient(schur_)));
  return lead_log_determinant_ + 2 * sum(log(diagonal(dense_factor_))) + tangent;
}

Tensor EffectsPrecision::solve(const Tensor& sides) const {
  const EffectsPattern& at = pattern_;
  const std::int64_t count = sides.shape(0), lead = at.lead_width * at.lead_levels;
  // The axes are side, column of the lead and level.
  const Tensor of_lead =
      reshape(slice_axis(sides, 1, {0, lead}), {count, at.lead_width, at.lead_levels});
  const Tensor alone = sum(lead_inverse_ * expand_dims(of_lead, 1), 2);
  if (at.rest == 0) return stop_gradient(reshape(alone, {count, lead}));

  const Tensor reduced = matrix_transpose(
      slice_axis(sides, 1, {lead, {}}) -
      sums_at(at.entry_effect, sum(cross_ * take(alone, at.entry_level, 2), 1), at.rest));
  const Tensor of_rest =
      matrix_transpose(sparse_factor_ ? sparse_factor_->solve(reduced)
                                      : linalg::cholesky_solve(dense_factor_, reduced));
  const Tensor shared =
      sums_at(at.entry_level, eliminated_ * expand_dims(take(of_rest, at.entry_effect, 1), 1),
              at.lead_levels);
  return stop_gradient(concat({reshape(alone - shared, {count, lead}), of_rest}, 1));
}

}  // namespace bk::workloads

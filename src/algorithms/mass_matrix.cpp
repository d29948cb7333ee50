#include "src/algorithms/mass_matrix.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace bk::detail {
namespace {

/// A shorter window takes the Fisher estimate in place of the variance. For independent Gaussians
/// that is right from any two draws, even on the way in from the tails.
constexpr double min_draws_for_variance = 100;
constexpr std::size_t draws_for_each_axis = 4;
/// Each axis costs two passes over the coordinates at every step. Unless those are few, an axis
/// whose variance is within this factor of 1 does not repay that.
constexpr double least_correction = 1.5;

/// The draws that are kept for the low-rank part: as many as fit in 16 MB, within these bounds.
std::int64_t room_for_draws(std::size_t size) {
  return std::clamp<std::int64_t>((1 << 20) / size, 32, 256);
}

Values row_of(Values matrix, std::size_t row, std::size_t size) {
  return matrix.subspan(row * size, size);
}

/// Appends to orthonormal rows the part of `x` that is across them, unless that is only rounding.
void extend_basis(Vector& basis, Vector x) {
  const auto length = [&] {
    return std::sqrt(std::inner_product(x.begin(), x.end(), x.begin(), 0.0));
  };
  const double whole = length();
  Vector along(basis.size() / x.size());
  for (int pass = 0; pass < 2; ++pass) {
    dot_rows(along, basis, x);
    for (double& part : along) part = -part;
    add_rows(x, basis, along);
  }
  const double across = length();
  if (!(across > 1e-12 * whole)) return;
  for (const double value : x) basis.push_back(value / across);
}

/// Nearly the span of the first `rank` principal components of `rows`, by subspace iteration.
Vector leading_subspace(Values rows, std::size_t size, std::size_t rank) {
  Vector basis, loadings(rows.size() / size);
  for (std::size_t i = 0; i < rank; ++i) {
    const Values start = row_of(rows, i * loadings.size() / rank, size);
    extend_basis(basis, {start.begin(), start.end()});
  }
  for (int iteration = 0; iteration < 2; ++iteration) {
    Vector next;
    for (std::size_t i = 0; i < basis.size() / size; ++i) {
      Vector image(size);
      dot_rows(loadings, rows, row_of(basis, i, size));
      add_rows(image, rows, loadings);
      extend_basis(next, std::move(image));
    }
    basis = std::move(next);
  }
  return basis;
}

/// The coordinates of each row in `basis`.
Vector projected(Values rows, Values basis, std::size_t size) {
  const std::size_t count = rows.size() / size, rank = basis.size() / size;
  Vector coordinates(count * rank);
  for (std::size_t i = 0; i < count; ++i)
    dot_rows(std::span(coordinates).subspan(i * rank, rank), basis, row_of(rows, i, size));
  return coordinates;
}

}  // namespace

void RunningMoments::add(Values values) {
  const double share = 1 / ++count;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double gap = values[i] - means[i];
    means[i] += gap * share;
    squares[i] += gap * (values[i] - means[i]);
  }
}

void CovarianceWindow::Record::standardize(Values scales) {
  for (std::size_t start = 0; start < rows.size(); start += means.size()) {
    for (std::size_t i = 0; i < means.size(); ++i)
      rows[start + i] = (rows[start + i] - means[i]) * scales[i];
  }
}

CovarianceWindow::CovarianceWindow(mcmc::MassMatrix kind, int max_rank, std::size_t size,
                                   std::int64_t length)
    : kind_(kind),
      max_rank_(kind == mcmc::MassMatrix::low_rank && size > 1 ? max_rank : 0),
      thinning_((length - 1) / room_for_draws(size) + 1),
      positions_(size),
      gradients_(size) {}

void CovarianceWindow::add(Values position, Values gradient) {
  positions_.add(position);
  gradients_.add(gradient);
  if (count_++ % thinning_ != 0 || max_rank_ == 0) return;
  positions_.rows.insert(positions_.rows.end(), position.begin(), position.end());
  gradients_.rows.insert(gradients_.rows.end(), gradient.begin(), gradient.end());
}

Covariance CovarianceWindow::estimate(Vector earlier) && {
  const auto count = static_cast<double>(count_);
  const bool by_variance = kind_ == mcmc::MassMatrix::variance && count >= min_draws_for_variance;
  Covariance found{std::move(earlier)};
  for (std::size_t i = 0; i < found.variances.size(); ++i) {
    const double fisher = std::sqrt(positions_.squares[i] / gradients_.squares[i]);
    // A gradient may be the same throughout, as it is between the edges of a uniform density.
    const double estimate = by_variance || (std::isinf(fisher) && count >= min_draws_for_variance)
                                ? positions_.squares[i] / (count - 1)
                                : fisher;
    if (std::isnormal(estimate)) found.variances[i] = estimate;
  }
  if (max_rank_ > 0) found.axes = worst_axes(found.variances);
  return found;
}

// Along an axis of variance v, a Gaussian's draw + gradient has the variance v + 1/v - 2, which is
// also the divergence that correcting that axis removes. So the principal components of that sum
// span the axes that are most worth correcting, and within their span the solution is exact.
PrincipalAxes CovarianceWindow::worst_axes(Values variances) {
  const std::size_t size = variances.size(), count = positions_.rows.size() / size;
  Vector scales(size);
  std::ranges::transform(variances, scales.begin(), [](double v) { return std::sqrt(v); });
  gradients_.standardize(scales);
  for (double& scale : scales) scale = 1 / scale;
  positions_.standardize(scales);

  Vector residuals = positions_.rows;
  add_scaled(residuals, 1, gradients_.rows);
  const std::size_t most = std::min({size, max_rank_, count / draws_for_each_axis});
  const Vector basis = leading_subspace(residuals, size, most);
  const std::size_t rank = basis.size() / size;
  if (rank == 0) return {};
  const PrincipalAxes within = fisher_covariance(projected(positions_.rows, basis, size),
                                                 projected(gradients_.rows, basis, size), rank);

  const double least_ratio = size <= max_rank_ ? 1 : least_correction;
  PrincipalAxes kept;
  for (std::size_t i = 0; i < within.variances.size(); ++i) {
    const double variance = within.variances[i];
    if (std::max(variance, 1 / variance) < least_ratio) continue;
    kept.variances.push_back(variance);
    kept.directions.resize(kept.directions.size() + size);
    add_rows(std::span(kept.directions).last(size), basis, row_of(within.directions, i, rank));
  }
  return kept;
}

}  // namespace bk::detail

#include "src/algorithms/fisher_covariance.hpp"

#include <Eigen/Eigenvalues>

namespace bk::detail {
namespace {

using Matrix = Eigen::MatrixXd;
using Spectrum = Eigen::SelfAdjointEigenSolver<Matrix>;

/// Added to both covariances, as a share of the larger trace. It keeps the variances within the
/// square root of its inverse.
constexpr double ridge = 1e-12;

Matrix products_of_columns(Values rows, Eigen::Index size) {
  const Eigen::Map<const Matrix> transposed(rows.data(), size, std::ssize(rows) / size);
  return transposed * transposed.transpose();
}

/// Rounding can leave an eigenvalue just below 0.
Matrix root_of(const Matrix& x) {
  const Spectrum spectrum(x);
  const Matrix scaled =
      spectrum.eigenvectors() * spectrum.eigenvalues().cwiseAbs().cwiseSqrt().asDiagonal();
  return scaled * spectrum.eigenvectors().transpose();
}

}  // namespace

// With cov(gradients) = R R', the solution is the geometric mean R^-T sqrt(R' cov(draws) R) R^-1.
PrincipalAxes fisher_covariance(Values draws, Values gradients, std::size_t size) {
  Matrix of_draws = products_of_columns(draws, static_cast<Eigen::Index>(size));
  Matrix of_gradients = products_of_columns(gradients, static_cast<Eigen::Index>(size));
  const double floor = ridge * std::max(of_draws.trace(), of_gradients.trace());
  of_draws.diagonal().array() += floor;
  of_gradients.diagonal().array() += floor;

  const Spectrum steepness(of_gradients);
  const Eigen::VectorXd roots = steepness.eigenvalues().cwiseSqrt();
  const Matrix factor = steepness.eigenvectors() * roots.asDiagonal();
  const Matrix inverse = steepness.eigenvectors() * roots.cwiseInverse().asDiagonal();
  const Spectrum solution(inverse * root_of(factor.transpose() * of_draws * factor) *
                          inverse.transpose());
  const Matrix& directions = solution.eigenvectors();
  const Eigen::VectorXd& variances = solution.eigenvalues();
  if (!directions.allFinite() || !(variances.array() > 0).all()) return {};
  return {{directions.data(), directions.data() + directions.size()},
          {variances.begin(), variances.end()}};
}

}  // namespace bk::detail

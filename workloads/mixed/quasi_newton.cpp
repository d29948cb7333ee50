// The methods are those of Nocedal and Wright, "Numerical Optimization", chapters 3, 6 and 18.

#include "quasi_newton.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <vector>

#include "bk/bk.hpp"

namespace bk::workloads {
namespace {

constexpr double sufficient_decrease = 1e-4;
constexpr int max_backtracks = 12;
/// In standard errors.
constexpr double difference_step = 1e-3;
/// Curvatures in those units. Below the first, a direction counts as flat, as where an sd of 0
/// leaves a correlation with no meaning. Below the second, the point is a saddle.
constexpr double flat_curvature = 1e-5, saddle_curvature = -1e-2;

double dot(const Tensor& a, const Tensor& b) { return sum(a * b).item<double>(); }

}  // namespace

QuasiNewton::QuasiNewton(Objective objective, Tensor start, Tensor covariance, Tensor reach,
                         Limits limits)
    : objective_(std::move(objective)),
      limits_(std::move(limits)),
      reach_(std::move(reach)),
      point_(std::move(start)),
      covariance_(std::move(covariance)) {
  std::tie(value_, gradient_) = objective_(point_);
  if (!std::isfinite(value_))
    throw ValueError("the model's likelihood cannot be computed at its starting values");
}

double QuasiNewton::decrement() const { return dot(gradient_, matmul(covariance_, gradient_)); }

void QuasiNewton::descend(double tolerance) {
  while (decrement() > tolerance && iterations_ < limits_.iterations && step()) {
    ++iterations_;
    if (limits_.progress) limits_.progress(iterations_, value_);
  }
}

bool QuasiNewton::step() {
  const Tensor direction = -matmul(covariance_, gradient_);
  const double slope = dot(gradient_, direction), rounding = 1e-11 + 1e-14 * std::abs(value_);
  double length = std::min(1.0, 1 / max(abs(direction) / reach_).item<double>());
  for (int trials = 0; trials < max_backtracks; ++trials) {
    const Tensor move = length * direction;
    const auto [value, gradient] = objective_(point_ + move);
    if (!(value <= value_ + sufficient_decrease * length * slope + rounding)) {
      // The least of the parabola through what is known.
      length *= std::clamp(-0.5 * length * slope / (value - value_ - length * slope), 0.1, 0.5);
      continue;
    }
    // Powell's damping keeps the covariance positive where the curvature is not.
    const double expected = -length * length * slope;
    Tensor change = gradient - gradient_;
    if (const double met = dot(move, change); met < 0.2 * expected) {
      const double share = 0.8 * expected / (expected - met);
      change = share * change - (1 - share) * length * gradient_;
    }
    const double curvature = dot(move, change);
    const Tensor projection =
        eye(move.size(), float64, move.device()) - outer(move, change) / curvature;
    covariance_ = matmul(matmul(projection, covariance_), matrix_transpose(projection)) +
                  outer(move, move) / curvature;
    point_ = point_ + move;
    value_ = value;
    gradient_ = gradient;
    return true;
  }
  return false;
}

bool QuasiNewton::measure_curvature() {
  if (point_.size() == 0) return true;
  // One standard error along each principal axis, as far as they are known, as rows.
  const auto [variances, principal] = linalg::eigh(covariance_ / outer(reach_, reach_));
  const Tensor axes =
      matrix_transpose(principal * sqrt(clip(variances, 1e-16 * max(variances), 1))) * reach_;
  std::vector<Tensor> rows;
  for (std::int64_t i = 0; i < point_.size(); ++i) {
    const auto [value, gradient] = objective_(point_ + difference_step * axes[i]);
    if (!std::isfinite(value)) return false;
    rows.push_back(matmul(axes, gradient - gradient_) / difference_step);
  }
  const auto [curvatures, scaled] = linalg::eigh(stack(rows));
  const Tensor directions = matmul(matrix_transpose(axes), scaled);
  covariance_ =
      matmul(directions / maximum(abs(curvatures), flat_curvature), matrix_transpose(directions));
  if (curvatures[0].item<double>() > saddle_curvature) return true;

  const Tensor way = matrix_transpose(directions)[0];
  for (const double length : {0.5, 0.1, 0.02}) {
    const Tensor moved = point_ + std::copysign(length, -dot(way, gradient_)) * way;
    if (const auto [value, gradient] = objective_(moved); value < value_) {
      point_ = moved;
      value_ = value;
      gradient_ = gradient;
      return false;
    }
  }
  return true;
}

}  // namespace bk::workloads

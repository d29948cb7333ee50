#pragma once

#include <cstdint>
#include <functional>
#include <utility>

#include "bk/tensor.hpp"

namespace bk::optimize {

/// For `lbfgs` and `lbfgs_with_gradient`.
struct LbfgsOptions {
  std::int64_t iterations = 300;  ///< The most that it takes.
  /// How many of the latest steps estimate the curvature. Each keeps two tensors.
  int corrections = 10;
  /// It stops when no element of the gradient is larger.
  double gradient_tolerance = 0;
  /// Called with the iterations done and the loss, from 0 on. If it throws, the search stops.
  std::function<void(std::int64_t, double)> progress = {};
};

/// Why a search ended: it took all its iterations, met the tolerance on the gradient, or stalled.
enum class Stop : std::uint8_t {
  iterations,
  gradient,
  /// No step lowers the loss, as when it is at its least to within rounding.
  stalled,
};

/// The outcome of a search.
struct Minimum {
  Tensor point;                  ///< The best that was found, shaped like `initial`.
  double loss = 0;               ///< At that point.
  double initial_loss = 0;       ///< At the start.
  std::int64_t iterations = 0;   ///< The steps that were taken.
  std::int64_t evaluations = 0;  ///< Of the loss with its gradient.
  Stop stop = Stop::iterations;  ///< Why it ended.
};

/// Minimises by limited-memory BFGS, with a line search for the strong Wolfe conditions. `loss`
/// takes a real or complex tensor like `initial`, and is differentiated and compiled. Only scalars
/// leave the device.
BK_API Minimum lbfgs(const std::function<Tensor(const Tensor&)>& loss, const Tensor& initial,
                     const LbfgsOptions& options = {});

/// The same for a function that gives the loss and its gradient itself, and is called as it is. It
/// may read values, or exchange them with other ranks.
BK_API Minimum lbfgs_with_gradient(
    const std::function<std::pair<Tensor, Tensor>(const Tensor&)>& loss_and_gradient,
    const Tensor& initial, const LbfgsOptions& options = {});

}  // namespace bk::optimize

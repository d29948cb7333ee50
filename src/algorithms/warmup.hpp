#pragma once

#include <optional>

#include "src/algorithms/nuts_kernel.hpp"

namespace bk::detail {

/// Tunes a chain, in three stages. First, windows that double in length each estimate the
/// covariance afresh. Then the step size settles, which has followed Nesterov's dual averaging
/// throughout. Last that step is tried, and shortened wherever it proves unstable.
class Warmup {
 public:
  Warmup(NutsKernel& chain, const Point& start, const mcmc::NutsOptions& options);

  /// Takes one of the `options.warmup` transitions, and learns from it.
  void advance(Point& point);

 private:
  mcmc::Transition transition(Point& point);
  void restart(const Point& point);
  void tune_step_size(double acceptance);
  void open_window(std::int64_t length);
  void close_window();

  NutsKernel& chain_;
  const mcmc::NutsOptions& options_;
  mcmc::MassMatrix kind_;
  std::int64_t done_ = 0;
  std::int64_t windows_stop_ = 0;
  std::int64_t tuning_stop_;

  double count_ = 0;  ///< Of transitions since the restart.
  double anchor_ = 0;
  double mean_shortfall_ = 0;
  double mean_log_step_ = 0;

  std::int64_t window_length_ = 0;
  std::int64_t window_stop_ = 0;
  std::optional<CovarianceWindow> window_;
  Vector variances_;

  RunningMoments log_densities_{1};  ///< In this window.
  double earlier_log_density_ = 0;   ///< The mean of the window before.
  bool has_arrived_ = false;         ///< Whether the log density has stopped rising.
  double usual_steps_ = 0;           ///< Of recent trajectories that ran until they turned.
};

}  // namespace bk::detail

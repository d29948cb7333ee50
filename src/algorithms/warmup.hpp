#pragma once

#include "src/algorithms/nuts_kernel.hpp"

namespace bk::detail {

/// Tunes a chain. The step size follows Nesterov's dual averaging throughout. Until a
/// last stretch, windows that double in length each estimate the variances afresh.
class Warmup {
 public:
  Warmup(NutsKernel& chain, const Point& start, std::int64_t length, double target_acceptance);

  /// Call it after each of the `length` transitions.
  void learn(const Point& point, double acceptance);

 private:
  struct RunningVariance {
    void add(double value, double count);

    double mean = 0;
    double squares = 0;
  };

  void restart(const Point& point);
  void open_window(std::int64_t start, std::int64_t length);

  NutsKernel& chain_;
  std::int64_t length_;
  double target_;
  std::int64_t done_ = 0;

  double count_ = 0;  ///< Of transitions since the restart.
  double anchor_ = 0;
  double mean_shortfall_ = 0;
  double mean_log_step_ = 0;

  std::int64_t window_start_ = 0;
  std::int64_t window_stop_ = 0;
  std::int64_t last_stop_ = 0;
  std::vector<RunningVariance> positions_;
  std::vector<RunningVariance> gradients_;
};

}  // namespace bk::detail

// The constants of dual averaging are those that Stan's manual gives as its defaults.

#include "src/algorithms/warmup.hpp"

#include <algorithm>
#include <cmath>

namespace bk::detail {

namespace {

/// A shorter window takes the spread of a position over that of its gradient. For independent
/// Gaussians that is the variance from any two draws, even on the way in from the tails.
constexpr double min_draws_for_variance = 100;

}  // namespace

void Warmup::RunningVariance::add(double value, double count) {
  const double gap = value - mean;
  mean += gap / count;
  squares += gap * (value - mean);
}

Warmup::Warmup(NutsKernel& chain, const Point& start, std::int64_t length, double target_acceptance)
    : chain_(chain), length_(length), target_(target_acceptance) {
  restart(start);
  if (length < 20) return;
  // The step size needs some transitions to settle after the last window.
  last_stop_ = length - std::clamp<std::int64_t>(length / 3, 16, 50);
  open_window(0, 4);
}

void Warmup::restart(const Point& point) {
  chain_.find_step_size(point);
  anchor_ = std::log(10 * chain_.step_size);
  count_ = mean_shortfall_ = mean_log_step_ = 0;
}

void Warmup::open_window(std::int64_t start, std::int64_t length) {
  window_start_ = start;
  // It takes what is left, if the next would not fit.
  window_stop_ = start + 3 * length > last_stop_ ? last_stop_ : start + length;
  positions_.assign(chain_.inverse_masses.size(), {});
  gradients_ = positions_;
}

void Warmup::learn(const Point& point, double acceptance) {
  ++count_;
  mean_shortfall_ += (target_ - acceptance - mean_shortfall_) / (count_ + 10);
  const double log_step = anchor_ - mean_shortfall_ * std::sqrt(count_) / 0.05;
  mean_log_step_ += (log_step - mean_log_step_) * std::pow(count_, -0.75);
  chain_.step_size = std::exp(++done_ == length_ ? mean_log_step_ : log_step);
  if (done_ <= window_start_ || done_ > window_stop_) return;

  const auto seen = static_cast<double>(done_ - window_start_);
  for (std::size_t i = 0; i < positions_.size(); ++i) {
    positions_[i].add(point.position[i], seen);
    gradients_[i].add(point.gradient[i], seen);
  }
  if (done_ < window_stop_) return;
  for (std::size_t i = 0; i < positions_.size(); ++i) {
    const double estimate = seen < min_draws_for_variance
                                ? std::sqrt(positions_[i].squares / gradients_[i].squares)
                                : positions_[i].squares / (seen - 1);
    // A chain that has not moved tells nothing.
    if (std::isnormal(estimate)) chain_.inverse_masses[i] = estimate;
  }
  open_window(done_, 2 * (window_stop_ - window_start_));
  restart(point);
}

}  // namespace bk::detail

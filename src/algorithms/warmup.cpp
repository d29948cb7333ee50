// The constants are those that Stan's manual gives as its defaults.

#include "src/algorithms/warmup.hpp"

#include <cmath>

namespace bk::detail {

Warmup::Warmup(Trajectories& chain, const Place& start, std::int64_t length,
               double target_acceptance)
    : chain_(chain), length_(length), target_(target_acceptance) {
  restart(start);
  if (length < 20) return;
  const bool roomy = length >= 150;
  last_stop_ = length - (roomy ? 50 : length / 10);
  open_window(roomy ? 75 : length * 15 / 100, roomy ? 25 : length);
}

void Warmup::restart(const Place& place) {
  chain_.find_step_size(place);
  anchor_ = std::log(10 * chain_.step_size);
  count_ = mean_shortfall_ = mean_log_step_ = 0;
}

void Warmup::open_window(std::int64_t start, std::int64_t length) {
  window_start_ = start;
  // It takes what is left, if the next would not fit.
  window_stop_ = start + 3 * length > last_stop_ ? last_stop_ : start + length;
  means_.assign(chain_.variances.size(), 0);
  squares_ = means_;
}

void Warmup::learn(const Place& place, double acceptance) {
  ++count_;
  mean_shortfall_ += (target_ - acceptance - mean_shortfall_) / (count_ + 10);
  const double log_step = anchor_ - mean_shortfall_ * std::sqrt(count_) / 0.05;
  mean_log_step_ += (log_step - mean_log_step_) * std::pow(count_, -0.75);
  chain_.step_size = std::exp(++done_ == length_ ? mean_log_step_ : log_step);
  if (done_ <= window_start_ || done_ > window_stop_) return;

  const auto seen = static_cast<double>(done_ - window_start_);
  for (std::size_t i = 0; i < means_.size(); ++i) {
    const double gap = place.position[i] - means_[i];
    means_[i] += gap / seen;
    squares_[i] += gap * (place.position[i] - means_[i]);
  }
  if (done_ < window_stop_) return;
  // Five imagined draws of a small variance keep each estimate above 0.
  for (std::size_t i = 0; i < means_.size(); ++i)
    chain_.variances[i] = (squares_[i] / (seen - 1) * seen + 5e-3) / (seen + 5);
  open_window(done_, 2 * (window_stop_ - window_start_));
  restart(place);
}

}  // namespace bk::detail

// The constants of dual averaging are those that Stan's manual gives as its defaults.

#include "src/algorithms/warmup.hpp"

#include <algorithm>
#include <cmath>

namespace bk::detail {

namespace {

constexpr std::size_t max_size_for_low_rank = 2000;
/// The step size needs this many transitions to settle after the last window.
constexpr std::int64_t settling = 50;
/// Before any scale is known, trajectories would be of the greatest length.
constexpr std::int64_t first_window = 4;
constexpr int first_depth = 4;
/// Shorter windows are too rough to be trusted, or to tell that the chain has arrived.
constexpr std::int64_t min_trusted_window = 16;
/// Of a chain that has arrived, one trajectory in this many runs until it turns.
constexpr std::int64_t whole_every = 8;

// A step that suits the bulk of a density may be unstable in its tails, and the more so the better
// the mass matrix fits the bulk. An energy error like this is the start of a divergence, and is
// seen much more often than a whole one.
constexpr double unstable_energy_error = 8;
constexpr double shortening = 0.85;
/// No step is short enough for a density with an edge.
constexpr double most_shortening = 0.4;

mcmc::MassMatrix chosen(mcmc::MassMatrix kind, std::size_t size) {
  using enum mcmc::MassMatrix;
  if (kind != automatic) return kind;
  return size <= max_size_for_low_rank ? low_rank : diagonal;
}

}  // namespace

Warmup::Warmup(NutsKernel& chain, const Point& start, const mcmc::NutsOptions& options)
    : chain_(chain),
      options_(options),
      kind_(chosen(options.mass_matrix, start.position.size())),
      tuning_stop_(options.warmup),
      variances_(start.position.size(), 1.0) {
  restart(start);
  if (options.warmup < 20) return;
  if (kind_ != mcmc::MassMatrix::variance && options.warmup >= 2 * settling)
    tuning_stop_ -= options.warmup / 5;
  windows_stop_ = tuning_stop_ - std::clamp<std::int64_t>(options.warmup / 3, 16, settling);
  open_window(first_window);
}

void Warmup::restart(const Point& point) {
  chain_.find_step_size(point);
  anchor_ = std::log(10 * chain_.step_size);
  count_ = mean_shortfall_ = mean_log_step_ = usual_steps_ = 0;
}

void Warmup::open_window(std::int64_t length) {
  // It takes what is left, if the next would not fit.
  window_length_ = done_ + 3 * length > windows_stop_ ? windows_stop_ - done_ : length;
  window_stop_ = done_ + window_length_;
  window_.reset();
  if (window_length_ > 0)
    window_.emplace(kind_, options_.max_rank, variances_.size(), window_length_);
  log_densities_ = RunningMoments(1);
}

void Warmup::close_window() {
  Covariance covariance = std::move(*window_).estimate(std::move(variances_));
  const bool is_trusted =
      kind_ != mcmc::MassMatrix::variance && window_length_ >= min_trusted_window;
  chain_.set_covariance(covariance, is_trusted);
  variances_ = std::move(covariance.variances);

  const double mean = log_densities_.means[0];
  const double sd = std::sqrt(log_densities_.squares[0] / log_densities_.count);
  has_arrived_ = is_trusted && std::abs(mean - earlier_log_density_) < sd;
  earlier_log_density_ = mean;
}

// The Fisher estimate is exact for a Gaussian from any draws, however alike, so it has no need of
// long trajectories. Once the chain has arrived, a few find their natural length, and the rest stop
// at about a third of that.
mcmc::Transition Warmup::transition(Point& point) {
  if (kind_ != mcmc::MassMatrix::variance && done_ < std::min(first_window, windows_stop_))
    return chain_.advance(point, std::min(first_depth, options_.max_depth));
  if (has_arrived_ && window_ && usual_steps_ > 0 && done_ % whole_every != 0) {
    const double depth = std::log2(usual_steps_ + 1) - 1.5;
    return chain_.advance(point, std::clamp<int>(std::lround(depth), 1, options_.max_depth));
  }
  const mcmc::Transition whole = chain_.advance(point, options_.max_depth);
  usual_steps_ += (whole.steps - usual_steps_) * (usual_steps_ == 0 ? 1 : 0.25);
  return whole;
}

void Warmup::tune_step_size(double acceptance) {
  ++count_;
  mean_shortfall_ += (options_.target_acceptance - acceptance - mean_shortfall_) / (count_ + 10);
  // Where the step is at its limit, a surplus of acceptance is not saved up.
  const double gain = std::sqrt(count_) / 0.05;
  mean_shortfall_ = std::max(mean_shortfall_, (anchor_ - std::log(chain_.max_step_size())) / gain);
  const double log_step = anchor_ - mean_shortfall_ * gain;
  mean_log_step_ += (log_step - mean_log_step_) * std::pow(count_, -0.75);
  chain_.step_size = std::exp(done_ == tuning_stop_ ? mean_log_step_ : log_step);
}

void Warmup::advance(Point& point) {
  const double acceptance = transition(point).acceptance;
  if (++done_ > tuning_stop_) {
    if (chain_.largest_energy_error() > unstable_energy_error)
      chain_.step_size =
          std::max(chain_.step_size * shortening, std::exp(mean_log_step_) * most_shortening);
    return;
  }
  tune_step_size(acceptance);
  if (!window_) return;
  window_->add(point.position, point.gradient);
  log_densities_.add({&point.log_density, 1});
  if (done_ < window_stop_) return;
  close_window();
  open_window(2 * window_length_);
  restart(point);
}

}  // namespace bk::detail

// The figures of Vehtari, Gelman, Simpson, Carpenter and Buerkner (2021), "Rank-normalization,
// folding, and localization".

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>

#include "bk/bk.hpp"
#include "src/algorithms/vector_loops.hpp"
#include "src/core/fail.hpp"

namespace bk::mcmc {
namespace {

using detail::Values;
using detail::Vector;
/// Values with their places, in ascending order.
using Order = std::vector<std::pair<double, std::size_t>>;

/// Chains that mix well need only a few lags, which are quicker one by one than by an FFT.
constexpr std::int64_t max_direct_lags = 64;

double mean_of(Values x) { return std::reduce(x.begin(), x.end()) / static_cast<double>(x.size()); }

double variance_of(Values x) {
  const double centre = mean_of(x);
  double squares = 0;
  for (const double value : x) squares += (value - centre) * (value - centre);
  return squares / static_cast<double>(x.size() - 1);
}

double quantile(Values sorted, double share) {
  const double at = share * static_cast<double>(sorted.size() - 1);
  return std::lerp(sorted[static_cast<std::size_t>(at)],
                   sorted[static_cast<std::size_t>(std::ceil(at))], at - std::floor(at));
}

Vector sorted(Vector x) {
  std::ranges::sort(x);
  return x;
}

Order order_of(Values x) {
  Order order(x.size());
  for (std::size_t i = 0; i < x.size(); ++i) order[i] = {x[i], i};
  std::ranges::sort(order, {}, &Order::value_type::first);
  return order;
}

/// That of the distances from `middle`.
Order folded_about(Order order, double middle) {
  const auto above = std::ranges::lower_bound(order, middle, {}, &Order::value_type::first);
  for (auto& [value, place] : order) value = std::abs(value - middle);
  std::reverse(order.begin(), above);
  std::ranges::inplace_merge(order, above, {}, &Order::value_type::first);
  return order;
}

/// By Newton's method, which closes in from 0 on one side since the curve bends one way.
double normal_quantile(double share) {
  double z = 0;
  for (double step = 1; std::abs(step) > 1e-9; z -= step) {
    const double density = std::exp(-z * z / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
    step = (std::erfc(-z / std::numbers::sqrt2) / 2 - std::min(share, 1 - share)) / density;
  }
  return share < 0.5 ? z : -z;
}

/// Figures of draws that are `chains` runs of `length`.
class Chains {
 public:
  Chains(std::int64_t chains, std::int64_t length, Device& device)
      : chains_(chains), length_(length), device_(device) {
    // Ties have half-integer ranks.
    for (std::int64_t twice = 2; twice <= 2 * chains * length; ++twice)
      scores_.push_back(
          normal_quantile((twice / 2.0 - 0.375) / (static_cast<double>(chains * length) + 0.25)));
  }

  Vector normal_scores(const Order& order) const {
    Vector scores(order.size());
    for (std::size_t first = 0, stop = 0; first < order.size(); first = stop) {
      while (stop < order.size() && order[stop].first == order[first].first) ++stop;
      for (std::size_t i = first; i < stop; ++i)
        scores[order[i].second] = scores_[first + stop - 1];
    }
    return scores;
  }

  double r_hat(Values x) const {
    const auto [within, total] = variances(x);
    return std::sqrt(total / within);
  }

  double effective_size(Values x) const {
    const auto [within, total] = variances(x);
    if (!(total > 0)) return static_cast<double>(x.size());
    const Vector centred = about_chain_means(x);
    Vector covariances;
    const auto correlation = [&, w = within, t = total](std::int64_t lag) {
      while (std::ssize(covariances) <= std::min(lag, max_direct_lags))
        covariances.push_back(autocovariance(centred, std::ssize(covariances)));
      if (std::ssize(covariances) <= lag) covariances = autocovariances(centred);
      return lag == 0 ? 1 : 1 - (w - covariances[lag]) / t;
    };
    // Geyer's rule: sums of neighbouring pairs count while they are positive, and may not rise.
    double time = -1, ceiling = HUGE_VAL;
    std::int64_t lag = 0;
    for (; lag + 4 < length_ && correlation(lag) + correlation(lag + 1) > 0; lag += 2) {
      ceiling = std::min(ceiling, correlation(lag) + correlation(lag + 1));
      time += 2 * ceiling;
    }
    if (correlation(lag) > 0 || correlation(lag) + correlation(lag + 1) >= 0)
      time += correlation(lag);
    const auto count = static_cast<double>(x.size());
    return count / std::max(time, 1 / std::log10(count));
  }

 private:
  /// That within chains, and the estimate of the whole.
  std::pair<double, double> variances(Values x) const {
    Vector means, spreads;
    for (std::int64_t chain = 0; chain < chains_; ++chain) {
      means.push_back(mean_of(x.subspan(chain * length_, length_)));
      spreads.push_back(variance_of(x.subspan(chain * length_, length_)));
    }
    const double within = mean_of(spreads);
    return {within, within * (1 - 1.0 / length_) + variance_of(means)};
  }

  Vector about_chain_means(Values x) const {
    Vector centred;
    for (std::int64_t chain = 0; chain < chains_; ++chain) {
      const Values own = x.subspan(chain * length_, length_);
      const double centre = mean_of(own);
      for (const double value : own) centred.push_back(value - centre);
    }
    return centred;
  }

  /// The mean over the chains.
  double autocovariance(Values centred, std::int64_t lag) const {
    double sum = 0;
    for (std::int64_t chain = 0; chain < chains_; ++chain) {
      const Values own = centred.subspan(chain * length_, length_);
      sum += std::transform_reduce(own.begin() + lag, own.end(), own.begin(), 0.0);
    }
    return sum / static_cast<double>(centred.size());
  }

  /// That at each lag.
  Vector autocovariances(Values centred) const {
    const Tensor rows = wrap(centred, {chains_, length_}, device_);
    const auto padded =
        static_cast<std::int64_t>(std::bit_ceil(2 * static_cast<std::uint64_t>(length_)));
    const Tensor power = mean(abs_squared(fft::rfft(rows, {.length = padded})), 0);
    return (fft::irfft(power) / length_).to_vector<double>();
  }

  std::int64_t chains_;
  std::int64_t length_;
  Device& device_;
  Vector scores_;
};

template <class Function>
Vector mapped(Vector x, Function function) {
  std::ranges::transform(x, x.begin(), function);
  return x;
}

/// `halves` has the draws of `split`, and is empty if there are too few.
Summary summary_of(const Vector& all, const Vector& halves, const Chains& split) {
  Summary summary{mean_of(all), std::sqrt(variance_of(all)), NAN, NAN, NAN, NAN, NAN, NAN};
  if (!std::isfinite(summary.mean)) return summary;
  const Order order = order_of(halves);
  Vector ordered_halves;
  for (const auto& [value, place] : order) ordered_halves.push_back(value);
  const Vector ordered = halves.size() == all.size() ? ordered_halves : sorted(all);
  summary.q5 = quantile(ordered, 0.05);
  summary.median = quantile(ordered, 0.5);
  summary.q95 = quantile(ordered, 0.95);
  if (halves.empty() || ordered.front() == ordered.back()) return summary;

  const Vector scores = split.normal_scores(order);
  const Vector folded = split.normal_scores(folded_about(order, quantile(ordered_halves, 0.5)));
  summary.r_hat = std::fmax(split.r_hat(scores), split.r_hat(folded));
  summary.ess_bulk = split.effective_size(scores);
  const auto below = [&](double bound) {
    return split.effective_size(mapped(halves, [&](double x) { return x <= bound ? 1 : 0; }));
  };
  summary.ess_tail = std::min(below(summary.q5), below(summary.q95));
  return summary;
}

}  // namespace

std::vector<Summary> summarize(const Tensor& draws) {
  if (draws.ndim() < 2 || draws.shape(0) == 0 || draws.shape(1) == 0)
    detail::fail<ValueError>(
        "summarize: the draws must be [chains, draws, ...] and not empty, not {}", describe(draws));
  const std::int64_t chains = draws.shape(0), length = draws.shape(1),
                     half = length < 4 ? 0 : length / 2;
  const Tensor series = moveaxis(reshape(draws, {chains, length, -1}), 2, 0);
  const Chains split(2 * chains, half, draws.device());
  std::vector<Summary> summaries;
  for (std::int64_t i = 0; i < series.shape(0); ++i) {
    const Vector all = series[i].to_vector<double>();
    Vector halves;
    for (auto chain = all.begin(); chain != all.end(); chain += length) {
      halves.insert(halves.end(), chain, chain + half);
      halves.insert(halves.end(), chain + length - half, chain + length);
    }
    summaries.push_back(summary_of(all, halves, split));
  }
  return summaries;
}

}  // namespace bk::mcmc

// Powers here are in units of one channel's mean noise.

#include "false_alarms.hpp"

#include <cmath>
#include <functional>
#include <utility>
#include <vector>

namespace bk::workloads {
namespace {

/// The positive x at which `is_past(x)` turns true, by bisection of its logarithm.
double turning_point(const std::function<bool(double)>& is_past) {
  double low = -100, high = 100;
  while (high - low > 1e-9) {
    const double middle = (low + high) / 2;
    (is_past(std::exp(middle)) ? high : low) = middle;
  }
  return std::exp(high);
}

/// log(x^count exp(-x) / count!).
double log_poisson(double count, double x) {
  return count * std::log(x) - x - std::lgamma(count + 1);
}

struct Tails {
  double below;
  double above;
};

/// The chances that a cell of noise is below and above `x`. They are those that a Poisson count
/// with the mean `x` does and does not reach `channels`. The smaller is summed, to keep its digits.
Tails noise_tails(std::int64_t channels, double x) {
  const bool upwards = x < static_cast<double>(channels);
  auto count = static_cast<double>(upwards ? channels : channels - 1);
  double total = 0;
  for (double term = std::exp(log_poisson(count, x)); term > 1e-17 * total;) {
    total += term;
    term *= upwards ? x / ++count : count-- / x;
  }
  return upwards ? Tails{total, 1 - total} : Tails{1 - total, total};
}

double level_above(double share, std::int64_t channels) {
  return turning_point([&](double x) { return noise_tails(channels, x).below >= share; });
}

}  // namespace

double averaging_factor(double rate, std::int64_t channels, double cells) {
  // With m = cells channels and t = factor / cells, the rate is the sum over j < channels of
  // binomial(m + j - 1, j) t^j / (1 + t)^(m + j).
  const double m = cells * static_cast<double>(channels);
  return turning_point([&](double factor) {
    const double t = factor / cells;
    double total = 0;
    for (double j = 0; j < static_cast<double>(channels); ++j) {
      total += std::exp(std::lgamma(m + j) - std::lgamma(m) - std::lgamma(j + 1) + j * std::log(t) -
                        (m + j) * std::log1p(t));
    }
    return total <= rate;
  });
}

double ordered_factor(double rate, std::int64_t channels, double cells, double rank) {
  // The rate is the mean of above(factor y) over the ordered statistic y, whose density is
  // below(y)^(rank - 1) above(y)^(cells - rank) density(y) / beta(rank, cells - rank + 1).
  // The trapezoid rule takes it over log y, where it is smooth and dies away at both ends.
  constexpr int steps = 4000;
  const double first = std::log(level_above(1e-6 * rate / cells, channels));
  const double step = (std::log(level_above(1 - 1e-14, channels)) - first) / steps;
  const double log_beta =
      std::lgamma(rank) + std::lgamma(cells - rank + 1) - std::lgamma(cells + 1);
  std::vector<std::pair<double, double>> nodes;
  for (int i = 0; i <= steps; ++i) {
    const double y = std::exp(first + i * step);
    const auto [below, above] = noise_tails(channels, y);
    const double weight = step * y *
                          std::exp((rank - 1) * std::log(below) + (cells - rank) * std::log(above) +
                                   log_poisson(static_cast<double>(channels - 1), y) - log_beta);
    if (weight > 1e-9 * rate) nodes.emplace_back(y, weight);
  }
  return turning_point([&](double factor) {
    double total = 0;
    for (const auto& [y, weight] : nodes) total += weight * noise_tails(channels, factor * y).above;
    return total <= rate;
  });
}

double noise_quantile(double share, std::int64_t channels) {
  return level_above(share, channels) / static_cast<double>(channels);
}

}  // namespace bk::workloads

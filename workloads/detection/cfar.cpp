// Detection at a constant false-alarm rate. Ordered-statistic CFAR is from H. Rohling, "Radar CFAR
// thresholding in clutter and multiple target situations" (1983).

#include "cfar.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "../taper.hpp"
#include "bk/bk.hpp"
#include "false_alarms.hpp"

namespace bk::workloads {
namespace {

constexpr std::size_t max_training_cells = 1024;
constexpr double min_false_alarm_rate = 1e-20;

/// The offsets along one axis at which training cells may lie. Cells that the window correlates
/// tell little more of the noise than one of them, so these are far enough apart to be nearly
/// independent: every second bin, under Hann's window.
std::vector<std::int64_t> training_steps(const std::vector<double>& correlation,
                                         std::int64_t reach) {
  constexpr double negligible = 0.05;
  const std::int64_t length = std::ssize(correlation);
  std::int64_t spacing = 1;
  while (spacing < length && correlation[spacing] > negligible) ++spacing;
  // On a short axis, the two ends must not meet around the back.
  const std::int64_t count = std::min(reach, (length - spacing) / 2) / spacing;
  std::vector<std::int64_t> steps;
  for (std::int64_t i = -count; i <= count; ++i) steps.push_back(i * spacing);
  return steps;
}

/// The sum of a training cell's correlations with the others, on average. The variance of the
/// cells' mean is greater by this share than if they were independent.
double shared_noise(const std::vector<CellOffset>& cells, const std::vector<double>& over_doppler,
                    const std::vector<double>& over_range) {
  double total = 0;
  for (const CellOffset& a : cells) {
    for (const CellOffset& b : cells)
      total +=
          over_doppler[std::abs(a.doppler - b.doppler)] * over_range[std::abs(a.range - b.range)];
  }
  return total / static_cast<double>(cells.size()) - 1;
}

}  // namespace

void check_cfar_options(const CfarOptions& options) {
  if (!(options.false_alarm_rate >= min_false_alarm_rate && options.false_alarm_rate <= 0.5)) {
    throw ValueError(fmt::format("cfar: the false-alarm rate must be from {} to 0.5, not {}",
                                 min_false_alarm_rate, options.false_alarm_rate));
  }
  if (!(options.rank > 0 && options.rank <= 1))
    throw ValueError(
        fmt::format("cfar: the rank must be above 0 and at most 1, not {}", options.rank));
  for (const auto& [name, reach] :
       {std::pair("guard", options.guard), {"training", options.training}}) {
    if (reach.range < 0 || reach.doppler < 0)
      throw ValueError(fmt::format("cfar: the {} of {} x {} bins is negative", name, reach.range,
                                   reach.doppler));
  }
}

CfarTest::CfarTest(const Backend& backend, const Tensor& power, std::int64_t channels,
                   const CfarOptions& options, const signal::Window& window)
    : kind_(options.kind) {
  check_cfar_options(options);
  if (channels < 1 || channels > max_radar_channels)
    throw ValueError(
        fmt::format("cfar: there must be 1 to {} channels, not {}", max_radar_channels, channels));
  const std::vector<double> over_doppler = noise_correlation(backend, window, power.shape(-2));
  const std::vector<double> over_range = noise_correlation(backend, window, power.shape(-1));
  const CfarReach guard = options.guard, training = options.training;
  const auto ranges = training_steps(over_range, std::int64_t{guard.range} + training.range);
  for (const auto doppler :
       training_steps(over_doppler, std::int64_t{guard.doppler} + training.doppler)) {
    for (const std::int64_t range : ranges) {
      const bool guarded = std::abs(doppler) <= guard.doppler && std::abs(range) <= guard.range;
      // A cell that shares the tested cell's noise would raise the threshold along with it.
      const bool tied = over_doppler[std::abs(doppler)] * over_range[std::abs(range)] > 0.005;
      if (!guarded && !tied) training_.push_back({doppler, range});
    }
    if (training_.size() > max_training_cells)
      throw ValueError(
          fmt::format("cfar: training over {} x {} bins takes more than the limit of {} cells",
                      training.range, training.doppler, max_training_cells));
  }
  if (training_.empty()) {
    throw ValueError(
        fmt::format("cfar: a map of {} range and {} Doppler bins has no training cells within {} x "
                    "{} bins beyond a guard of {} x {}",
                    power.shape(-1), power.shape(-2), training.range, training.doppler, guard.range,
                    guard.doppler));
  }

  const auto count = static_cast<double>(training_.size());
  const double shared = shared_noise(training_, over_doppler, over_range);
  if (kind_ == CfarKind::cell_averaging) {
    factor_ = averaging_factor(options.false_alarm_rate, channels, count / (1 + shared));
    return;
  }
  rank_ = std::max<std::int64_t>(std::llround(options.rank * count), 1);
  // An ordered statistic depends only on which cells are below it. Near the usual ranks, those
  // events have about 0.6 of the correlation that the cells' powers have.
  const double independent = count / (1 + 0.6 * shared),
               share = static_cast<double>(rank_) / (count + 1);
  factor_ =
      ordered_factor(options.false_alarm_rate, channels, independent, share * (independent + 1));
  bias_ = noise_quantile(share, channels);
}

Tensor CfarTest::exceeds(const Tensor& power) const {
  const Tensor level = power * (1 / factor_);
  Tensor total = 0;
  if (kind_ == CfarKind::cell_averaging) {
    for (const Tensor& cell : shifted_maps(power, training_)) total = total + cell;
    return total < level * training_.size();
  }
  // The k-th smallest is below a level exactly when k of them are, so nothing is sorted.
  for (const Tensor& cell : shifted_maps(power, training_))
    total = total + astype(cell < level, int32);
  return total >= rank_;
}

CfarTest::Levels CfarTest::levels_at(const Tensor& power, const Tensor& cells) const {
  const Tensor training = matrix_transpose(values_around(power, cells, training_));
  const Tensor statistic =
      kind_ == CfarKind::cell_averaging ? mean(training, 0) : sort(training, 0)[rank_ - 1];
  return {statistic / bias_, statistic * factor_};
}

Tensor cfar(const Backend& backend, const Tensor& power, std::int64_t channels,
            const CfarOptions& options, const signal::Window& window) {
  if (power.ndim() < 2 || power.size() == 0)
    throw ValueError(
        "cfar: the power must be [..., Doppler bins, range bins] and not empty, but is " +
        describe(power));
  if (backend.bk_is_complex(power))
    throw TypeError("cfar: the power must be real, but is " + describe(power));
  return CfarTest(backend, power, channels, options, window).exceeds(backend.bk_cast(power));
}

}  // namespace bk::workloads

#pragma once

#include <cstdint>
#include <vector>

#include "bk/workloads/detection.hpp"
#include "neighbours.hpp"

namespace bk::workloads {

/// More than any array has. The time to find a threshold, and to find angles, grows with them.
inline constexpr std::int64_t max_radar_channels = 1024;

/// Refuses options that suit no map.
void check_cfar_options(const CfarOptions& options);

/// CFAR for maps of one size: which cells train it, and the factor that gives its false-alarm rate.
class CfarTest {
 public:
  /// The last two axes of `power` give the size.
  CfarTest(const Backend& backend, const Tensor& power, std::int64_t channels,
           const CfarOptions& options, const signal::Window& window);

  /// Whether each cell is above its threshold.
  Tensor exceeds(const Tensor& power) const;

  struct Levels {
    Tensor noise;  ///< The estimate of its mean power.
    Tensor threshold;
  };

  /// Those at some `cells` of one map, which are numbered row by row.
  Levels levels_at(const Tensor& power, const Tensor& cells) const;

 private:
  CfarKind kind_;
  std::vector<CellOffset> training_;
  std::int64_t rank_ = 0;  ///< Of the ordered statistic, from 1.
  double factor_ = 0;      ///< The threshold, over the training cells' statistic.
  double bias_ = 1;        ///< That statistic, over the mean noise.
};

}  // namespace bk::workloads

#pragma once

#include <cstdint>

/// The factors that give CFAR a chosen false-alarm rate. White noise's power, summed over
/// `channels`, has a gamma distribution of that shape. The counts of training cells need not be
/// whole, since correlated cells count as fewer independent ones.
namespace bk::workloads {

/// The factor on the mean of `cells` training cells that noise exceeds at this `rate`.
double averaging_factor(double rate, std::int64_t channels, double cells);

/// The same for the `rank`-th smallest of them.
double ordered_factor(double rate, std::int64_t channels, double cells, double rank);

/// The level that this `share` of the noise's cells lie below, in units of their mean.
double noise_quantile(double share, std::int64_t channels);

}  // namespace bk::workloads

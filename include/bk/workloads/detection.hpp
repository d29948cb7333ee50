#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "bk/backend.hpp"
#include "bk/signal.hpp"

/// Detecting targets with a chirp-sequence (FMCW) radar. A frame is complex [chirps, channels,
/// samples], and the channels are a line at half a wavelength. docs/radar-detection.md has the
/// formulas.
namespace bk::workloads {

/// The settings that turn bins into metres and metres a second.
struct FmcwRadar {
  double carrier = 0;       ///< In Hz.
  double slope = 0;         ///< Of a chirp's frequency, in Hz a second.
  double sample_rate = 0;   ///< Complex samples a second.
  double chirp_period = 0;  ///< The seconds from a chirp to the next of the same transmitter.
  /// They take even turns within a period, and each has the next equal share of the channels.
  int transmitters = 1;
};

/// The metres from one range bin to the next.
BK_API double range_bin(const FmcwRadar& radar, std::int64_t samples);
/// The metres a second from one Doppler bin to the next.
BK_API double velocity_bin(const FmcwRadar& radar, std::int64_t chirps);

// The stages. Each takes leading axes as a batch, and works under `compile` and `vmap`.

/// The bins are in the order of `fft`, so those of approaching targets are the second half.
struct RangeDoppler {
  Tensor spectrum;  ///< [..., channels, Doppler bins, range bins].
  Tensor power;     ///< Summed over the channels: [..., Doppler bins, range bins].
};

/// Unscaled FFTs over the samples and the chirps, each under the symmetric `window`.
BK_API RangeDoppler range_doppler(const Backend& backend, const Tensor& frames,
                                  const signal::Window& window = "hann");

/// How the noise at a cell is judged from its training cells.
enum class CfarKind : std::uint8_t {
  cell_averaging,     ///< By their mean.
  ordered_statistic,  ///< By one of a given rank, which a few other targets among them hardly move.
};

/// The number of bins on each side of a cell, along `range` and along `doppler`.
struct CfarReach {
  int range = 0;
  int doppler = 0;
};

/// For `cfar`, the detector with a constant false-alarm rate.
struct CfarOptions {
  CfarKind kind = CfarKind::ordered_statistic;  ///< How the noise is judged.
  /// The chance that a cell of white noise exceeds its threshold.
  double false_alarm_rate = 1e-8;
  CfarReach guard = {2, 2};     ///< Left out, since a target spills into them.
  CfarReach training = {4, 4};  ///< Beyond the guard.
  double rank = 0.75;           ///< Of the ordered statistic, as a share of the training cells.
};

/// Whether each cell of `power` exceeds its threshold. The threshold depends on the number of
/// `channels` that were summed, and on the `window`, which correlates neighbouring cells. Both axes
/// wrap around.
BK_API Tensor cfar(const Backend& backend, const Tensor& power, std::int64_t channels,
                   const CfarOptions& options = {}, const signal::Window& window = "hann");

/// The three angle spectra take one cell's values, [..., channels], and a vector of `angles` in
/// degrees from broadside. They give [..., angles].
///
/// The power of a beam that is steered to each angle. A lone wave of amplitude a peaks at |a|^2.
BK_API Tensor beam_spectrum(const Backend& backend, const Tensor& cells, const Tensor& angles);
/// Capon's estimate of that power, from the covariance of overlapping subarrays.
BK_API Tensor mvdr_spectrum(const Backend& backend, const Tensor& cells, const Tensor& angles);
/// From the same covariance, for 1 to channels / 2 `sources`. Its peaks' heights are not powers.
BK_API Tensor music_spectrum(const Backend& backend, const Tensor& cells, const Tensor& angles,
                             int sources);

// The whole chain.

/// How the angles in a cell are found: by `beam_spectrum`, `mvdr_spectrum` or `music_spectrum`.
enum class AngleMethod : std::uint8_t {
  beam,  ///< Scans a beam, takes out the wave that it finds, and scans again.
  mvdr,
  music,
};

/// For `Detector` and `detect`.
struct DetectionOptions {
  signal::Window window = "hann";          ///< Over the samples and the chirps.
  CfarOptions cfar = {};                   ///< Which cells hold targets.
  AngleMethod angles = AngleMethod::beam;  ///< How their angles are found.
  /// The most targets in one cell, up to 8. There are never more than half as many as channels.
  int targets_per_cell = 3;
  /// The most decibels that a target may lie below the strongest in its cell. An array whose
  /// channels are poorly matched needs fewer, or their errors pass for targets.
  double dynamic_range = 15;
};

/// One target.
struct Detection {
  double range = 0;     ///< In metres.
  double velocity = 0;  ///< In metres a second, and positive for a target that recedes.
  double angle = 0;     ///< In degrees from broadside. It is NaN if there is only one channel.
  double snr_db = 0;    ///< `power_db` less the noise that CFAR finds around the cell.
  double power_db = 0;  ///< The target's share of its cell's power.
};

/// What a Detector finds in one frame.
struct DetectedFrame {
  std::vector<Detection> detections;  ///< The strongest first.
  Tensor power;                       ///< As in RangeDoppler.
};

/// Compiles the chain at the first frame of each shape, and so suits a recording. Any thread may
/// call it.
class BK_API Detector {
 public:
  /// It keeps these for all frames.
  Detector(const Backend& backend, const FmcwRadar& radar, const DetectionOptions& options = {});

  /// It reads its results, so it cannot be traced. A sample that is not finite is a ValueError.
  DetectedFrame operator()(const Tensor& frame) const { return detect_(frame); }

 private:
  std::function<DetectedFrame(const Tensor&)> detect_;
};

/// The targets in one frame, the strongest first.
BK_API std::vector<Detection> detect(const Backend& backend, const Tensor& frame,
                                     const FmcwRadar& radar, const DetectionOptions& options = {});

}  // namespace bk::workloads

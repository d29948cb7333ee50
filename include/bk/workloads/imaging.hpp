#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <vector>

#include "bk/backend.hpp"
#include "bk/signal.hpp"

/// Images from a synthetic-aperture radar, by backprojection. docs/radar-imaging.md has the
/// formulas. Lengths are in metres, from the scene's centre.
namespace bk::workloads {

/// The echoes of a flight, as spectra.
struct PhaseHistory {
  Tensor samples;           ///< Complex [pulses, frequencies].
  Tensor frequencies;       ///< [frequencies], in Hz, evenly spaced.
  Tensor positions;         ///< [pulses, 3]: the antenna's x, y and z.
  Tensor reference_ranges;  ///< [pulses]: the range at which an echo has no delay.
};

/// Joins the pulses of .npz files that have those four members, or of Gotcha's .mat files. Each is
/// checked as by `check_phase_history`.
BK_API PhaseHistory load_phase_history(const Backend& backend,
                                       const std::vector<std::filesystem::path>& files);

/// Throws an Error that names what is wrong with the shapes, the dtypes or the values.
BK_API void check_phase_history(const PhaseHistory& history);

/// The echoes of a made scene of point reflectors, 80 m across, which outline three aircraft.
BK_API PhaseHistory made_phase_history(const Backend& backend);

/// Pixel [row, column] lies on the ground at x = (column - size / 2) * spacing, and likewise y.
struct ImageGrid {
  static constexpr std::int64_t max_size = 16384;  ///< The most pixels on a side.

  std::int64_t size = 512;
  double spacing = 0.2;
};

/// The complex image: the mean over pulses p and frequencies k of
///
///     samples[p, k] exp(i phases[p]) exp(4 pi i frequencies[k] (range from p -
///     reference_ranges[p]) / c)
///
/// with each term right to 1%. It checks shapes and dtypes but reads no values, so `compile`,
/// `grad` and `vmap` take it. Compile it: run eagerly, it stores arrays of [pulses, size, size].
BK_API Tensor backproject(const Backend& backend, const PhaseHistory& history,
                          const ImageGrid& grid = {}, const Tensor& phases = {});

/// -sum(q log q), where q is each pixel's share of the power. It falls as an image comes into
/// focus. It is a float64.
BK_API Tensor image_entropy(const Backend& backend, const Tensor& image);

/// For `form_image`.
struct ImagingOptions {
  ImageGrid grid = {};  ///< Where the pixels lie.
  /// Tapers the frequencies and the pulses, which lowers sidelobes and widens peaks.
  std::optional<signal::Window> window = {};
  /// Whether to look for the phase of each pulse that makes the entropy least.
  bool autofocus = false;
  std::int64_t iterations = 100;  ///< The most that autofocus takes.
  /// Whether the ranks of a job share the pulses. All must then call with the same arguments.
  bool share_pulses = false;
  /// Called often, with the share of the work that is done. Under autofocus it also gets the
  /// entropy so far, and otherwise NaN. If it throws, the work stops.
  std::function<void(double, double)> progress = {};
};

/// What `form_image` gives.
struct RadarImage {
  Tensor image;                ///< Complex [size, size], in the working precision.
  double entropy = 0;          ///< As `image_entropy` gives it.
  double initial_entropy = 0;  ///< Before autofocus.
  Tensor phases;  ///< [pulses], in radians: what autofocus added to each pulse, or else 0.
  std::int64_t iterations = 0;  ///< Those that autofocus took.
};

/// Checks the history, and runs `backproject` compiled, on some of the pulses at a time.
BK_API RadarImage form_image(const Backend& backend, const PhaseHistory& history,
                             const ImagingOptions& options = {});

}  // namespace bk::workloads

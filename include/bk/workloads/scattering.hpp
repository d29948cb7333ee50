#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "bk/backend.hpp"

/// The scattering covariance of images, and new images that share it. docs/scattering.md has the
/// formulas.
namespace bk::workloads {

/// The wavelet that the two factors of S4 have in common.
enum class SharedWavelet : std::uint8_t { first, second };

/// For `scattering` and `scattering_loss`.
struct ScatteringOptions {
  int orientations = 4;  ///< The directions of the wavelets, up to 64.
  /// By default, as many as the image's size suits.
  std::optional<int> scales = {};
  /// Whether the outer two pixels are left out of the means at each scale.
  bool edge = true;
  SharedWavelet shared = SharedWavelet::first;  ///< Which form S4 takes.
  /// Weights of 0 or more, [H, W] or [masks, H, W]. Each mask gets statistics of its own.
  Tensor mask = {};
};

/// S0 to S4, each with the axes [images, masks, ...].
using Coefficients = std::array<Tensor, 5>;

/// The statistics as `values`, with the `errors` that weigh them in a loss.
struct Scattering {
  Coefficients values;
  Coefficients errors;
};

/// The default number of scales. It is 0 for an image with a side of less than 9.
BK_API int scattering_scales(std::int64_t height, std::int64_t width, bool edge = true);

/// `images` is [H, W] or [images, H, W]. A pixel that is not finite spoils only the statistics of
/// masks that give it weight.
BK_API Scattering scattering(const Backend& backend, const Tensor& images,
                             const ScatteringOptions& options = {});

/// The mean squared distance of the statistics of `images` from those of `target`, in units of the
/// target's errors. An entry whose error is 0 adds nothing.
BK_API Tensor scattering_loss(const Backend& backend, const Tensor& images,
                              const Scattering& target, const ScatteringOptions& options = {});

/// One resolution of a synthesis, so far.
struct SynthesisLevel {
  Shape size;                   ///< Its height and width.
  std::int64_t iterations = 0;  ///< Those that are done.
  double initial_loss = 0;      ///< Before the first.
  double loss = 0;              ///< After the latest.
};

/// For `synthesize`. `orientations`, `shared` and `edge` are as in ScatteringOptions.
struct SynthesisOptions {
  int orientations = 4;
  SharedWavelet shared = SharedWavelet::first;
  bool edge = true;
  /// The most resolutions. Those that would be too small for one scale are left out.
  int levels = 4;
  std::int64_t iterations = 300;  ///< At each level.
  /// Called after each iteration, with the share of the work that is done.
  std::function<void(const SynthesisLevel&, double)> progress = {};
};

/// What `synthesize` gives.
struct Synthesis {
  Tensor image;  ///< In the working precision, or in the target's if that is wider.
  std::vector<SynthesisLevel> levels;  ///< The coarsest first.
  /// That of Gaussian noise at the full size, with the target's mean and sd.
  double noise_loss = 0;
};

/// A new image with the statistics of `target`, which is [H, W]. It starts from noise, which is
/// drawn from the backend's stream.
BK_API Synthesis synthesize(const Backend& backend, const Tensor& target,
                            const SynthesisOptions& options = {});

}  // namespace bk::workloads

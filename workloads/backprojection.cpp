// Backprojection, and the entropy of its image.

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "bk/bk.hpp"
#include "phase_history.hpp"
#include "speed_of_light.hpp"

namespace bk::workloads {
namespace {

/// The bins of a range profile for each frequency. With this many, reading between them linearly
/// puts an error of under 1% into every frequency.
constexpr double min_oversampling = 9.2;

/// Each pulse's echo as a function of range, about the middle frequency: [pulses, 1, bins + 1]. It
/// is periodic, and the first bin comes again at the end.
Tensor range_profiles(const Backend& backend, const Tensor& samples, std::int64_t bins) {
  const std::int64_t count = samples.shape(1);
  // Reading linearly weakens a frequency by sinc squared on average, so that is made up for here.
  const Tensor angle = (arange(count, backend.all_bk_type(), backend) - count / 2) *
                       (std::numbers::pi / static_cast<double>(bins));
  const Tensor gain = 1 + angle * angle / 3;
  const Tensor spectra = roll(pad(samples * gain, {{}, {.after = bins - count}}), -(count / 2), 1);
  const Tensor profiles = fft::ifft(spectra, {.norm = fft::Norm::forward});
  return expand_dims(pad(profiles, {{}, {.after = 1}}, Boundary::wrap), 1);
}

/// What is left of `turns` beyond a whole number, from 0 to 1. Ranges of kilometres at a wavelength
/// of centimetres need float64 up to here, and no longer after.
Tensor part_of_turn(const Backend& backend, const Tensor& turns) {
  return backend.bk_cast(turns - floor(turns));
}

/// `profiles` at `place`, which is from 0 to the number of bins, a power of two. The last place is
/// the first again.
Tensor interpolated(const Tensor& profiles, const Tensor& place) {
  const Tensor bin = astype(place, int64) & (profiles.shape(-1) - 2);
  const Tensor here = take_along_axis(slice(profiles, {{}, {}, {.stop = -1}}), bin, -1);
  const Tensor next = take_along_axis(slice(profiles, {{}, {}, {.start = 1}}), bin, -1);
  return here + (next - here) * (place - floor(place));
}

}  // namespace

void check_grid(const ImageGrid& grid) {
  if (grid.size < 1 || grid.size > ImageGrid::max_size ||
      !(grid.spacing > 0 && std::isfinite(grid.spacing)))
    throw ValueError(
        fmt::format("an image needs a size from 1 to {} and a spacing above 0, not {} and {}",
                    ImageGrid::max_size, grid.size, grid.spacing));
}

Tensor backproject(const Backend& backend, const PhaseHistory& history, const ImageGrid& grid,
                   const Tensor& phases) {
  check_layout(history);
  check_grid(grid);
  const auto [samples, frequencies, positions, reference_ranges] = moved_to(backend, history);
  const std::int64_t pulses = samples.shape(0), count = samples.shape(1), middle = count / 2;
  if (phases.has_value() && (phases.shape() != Shape{pulses} || is_complex(phases.dtype())))
    throw ValueError(fmt::format("phases must be real, one for each of the {} pulses, but is {}",
                                 pulses, describe(phases)));
  const auto bins = static_cast<std::int64_t>(std::bit_ceil(
      static_cast<std::uint64_t>(std::ceil(min_oversampling * static_cast<double>(count)))));
  const Tensor step = (frequencies[-1] - frequencies[0]) / std::max<std::int64_t>(count - 1, 1);
  const Tensor carrier = frequencies[0] + middle * step;

  // The axes are pulse, row and column.
  const auto by_pulse = [&](const Tensor& values) { return reshape(values, {pulses, 1, 1}); };
  const Tensor x = (arange(grid.size, float64, backend) - grid.size / 2) * grid.spacing,
               y = expand_dims(x, 1);
  const Tensor antenna = permute_dims(positions);
  const Tensor dx = by_pulse(antenna[0]) - x, dy = by_pulse(antenna[1]) - y,
               dz = by_pulse(antenna[2]);
  const Tensor range = sqrt(dx * dx + (dy * dy + dz * dz)) - by_pulse(reference_ranges);

  const Tensor echo =
      interpolated(range_profiles(backend, samples / samples.size(), bins),
                   bins * part_of_turn(backend, range * (2 * step / speed_of_light)));
  Tensor turns = range * (2 * carrier / speed_of_light);
  if (phases.has_value())
    turns += by_pulse(astype(backend.bk_tensor(phases), float64) * (0.5 / std::numbers::pi));
  const Tensor phase = 2 * std::numbers::pi * part_of_turn(backend, turns);
  return backend.bk_reduce_sum(echo * backend.bk_complex(cos(phase), sin(phase)), 0);
}

Tensor image_entropy(const Backend& backend, const Tensor& image) {
  const Tensor pixels = backend.bk_tensor(image);
  const Tensor power = abs_squared(astype(pixels, promote_types(pixels.dtype(), float64)));
  const Tensor share = power / backend.bk_reduce_sum(power);
  return -backend.bk_reduce_sum(share * backend.bk_log(where(share == 0, 1, share)));
}

}  // namespace bk::workloads

// Each method proposes directions. A least-squares fit of their waves then shows which are targets,
// since a sidelobe or a stray peak gets no amplitude in it.

#include "directions.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "angle_spectra.hpp"
#include "bk/bk.hpp"
#include "peaks.hpp"

namespace bk::workloads {
namespace {

/// A scan has `count` steps, from the sine 0 up to 1 and then from -1, as the bins of an FFT do.
Tensor sine_of_step(const Tensor& step, std::int64_t count) {
  return (step * (2.0 / static_cast<double>(count)) + 1) % 2 - 1;
}

/// The directions of the peaks of `scanned` that are at `steps`, refined between steps.
Tensor refined_sines(const Tensor& scanned, const Tensor& steps) {
  const std::int64_t count = scanned.shape(-1);
  const auto at = [&](int offset) { return take_along_axis(scanned, (steps + offset) % count); };
  return sine_of_step(astype(steps, scanned.dtype()) + parabola_top(at(-1), at(0), at(1)), count);
}

/// One target of each cell.
struct PlaneWave {
  Tensor sine;    ///< [cells, 1].
  Tensor found;   ///< [cells, 1].
  Tensor values;  ///< [cells, channels]. They are 0 where none is found.
  BK_FIELDS(sine, found, values)
};
using PlaneWaves = std::vector<PlaneWave>;

/// The wave that best fits what the others leave of `cells`, in place of the one at `place`.
PlaneWave refitted(const Backend& backend, Tensor cells, const PlaneWaves& waves,
                   std::size_t place) {
  for (std::size_t other = 0; other < waves.size(); ++other) {
    if (other != place) cells = cells - waves[other].values;
  }
  constexpr std::int64_t steps_in_a_beam = 16;
  const std::int64_t channels = cells.shape(1);
  const Tensor beams = backend.bk_distcomp(fft::fft(cells, {.length = steps_in_a_beam * channels}));
  const Tensor sine = refined_sines(beams, argmax(beams, 1, {.keepdims = true}));
  const Tensor unit = steering(backend, squeeze(sine, 1), channels);
  const Tensor amplitude = mean(conj(unit) * cells, 1, {.keepdims = true});
  return {sine, waves[place].found, where(waves[place].found, amplitude * unit, 0)};
}

/// Adds one wave at a time, and after each refits them all in turn. This is RELAX, from J. Li and
/// P. Stoica, "Efficient mixed-spectrum estimation with applications to target feature extraction"
/// (1996).
Directions by_beams(const Backend& backend, const Tensor& cells, const Tensor& floor,
                    std::int64_t most, double least_share) {
  constexpr int rounds = 6;
  const auto power_of = [&](const PlaneWave& wave) {
    return sum(backend.bk_distcomp(wave.values), 1, {.keepdims = true});
  };
  const auto refit_all = [&](const Tensor& /*round*/, PlaneWaves waves) {
    for (std::size_t place = 0; place < waves.size(); ++place)
      waves[place] = refitted(backend, cells, waves, place);
    return waves;
  };
  PlaneWaves waves;
  for (std::int64_t place = 0; place < most; ++place) {
    waves.push_back({.sine = {}, .found = ones(floor.shape(), bool_, backend), .values = {}});
    PlaneWave& added = waves.back();
    added = refitted(backend, cells, waves, place);
    if (place == 0) continue;
    // Until they are refitted, the earlier waves hold part of a new one. Hence the half.
    added.found = power_of(added) > maximum(floor, least_share * power_of(waves[0])) / 2;
    added.values = where(added.found, added.values, 0);
    waves = cond(
        any(added.found),
        [&](const PlaneWaves& rough) { return fori_loop(0, rounds, refit_all, rough); },
        [](const PlaneWaves& settled) { return settled; }, waves);
  }
  std::vector<Tensor> sines, found;
  for (const PlaneWave& wave : waves) {
    sines.push_back(wave.sine);
    found.push_back(wave.found);
  }
  return {concat(sines, 1), concat(found, 1)};
}

/// The highest peaks of the MVDR or the MUSIC spectrum.
Directions by_covariance(const Backend& backend, const Tensor& cells, const Tensor& floor,
                         std::int64_t most, AngleMethod method) {
  constexpr std::int64_t steps_in_a_beam = 32;
  const std::int64_t count = steps_in_a_beam * cells.shape(1);
  const Tensor sines = sine_of_step(arange(count, backend.all_bk_type(), backend), count);
  const Tensor covariance = smoothed_covariance(backend, cells);
  Tensor scanned;
  if (method == AngleMethod::mvdr) {
    scanned = -mvdr_reciprocal(backend, covariance, sines);
  } else {
    // Close targets have a small second eigenvalue, so the count errs towards too many.
    const auto [values, vectors] = linalg::eigh(covariance);
    const Tensor sources = clip(sum(values > maximum(floor / 8, 1e-5), 1), 1, most);
    scanned = -music_reciprocal(backend, vectors, sines, sources);
  }
  const Tensor is_peak = (scanned >= roll(scanned, 1, 1)) & (scanned >= roll(scanned, -1, 1));
  const auto [heights, steps] =
      top_k(where(is_peak, scanned, -std::numeric_limits<double>::infinity()), most);
  return {refined_sines(scanned, steps), isfinite(heights)};
}

/// The pseudo-inverse of the waves, [cells, channels, targets], which turns values into amplitudes.
Tensor unmixing(const Backend& backend, const Directions& directions, std::int64_t channels) {
  const Tensor found = expand_dims(directions.found, 2);
  const Tensor waves = where(found, steering(backend, directions.sines, channels), 0);
  // The ridge keeps it finite for empty places, and for directions that coincide.
  const Tensor ridge =
      eye(waves.shape(1), backend.all_bk_type(), backend) * (1e-5 * static_cast<double>(channels));
  const Tensor gram = backend.bk_matmul(conj(waves), matrix_transpose(waves));
  return matrix_transpose(linalg::solve(gram + ridge, conj(waves)));
}

}  // namespace

Directions find_directions(const Backend& backend, const Tensor& cells, const Tensor& floor,
                           const DetectionOptions& options) {
  const std::int64_t channels = cells.shape(1);
  const Tensor floors = expand_dims(floor, 1);
  if (channels == 1) return {zeros_like(floors), ones(floors.shape(), bool_, backend)};
  const std::int64_t most = std::min<std::int64_t>(options.targets_per_cell, channels / 2);
  const double least_share = std::pow(10, -options.dynamic_range / 10);
  const Directions proposed = options.angles == AngleMethod::beam
                                  ? by_beams(backend, cells, floors, most, least_share)
                                  : by_covariance(backend, cells, floors, most, options.angles);

  // The fit magnifies the noise in the amplitudes of waves that are close together.
  const Tensor weights = unmixing(backend, proposed, channels);
  const Tensor powers =
      backend.bk_distcomp(backend.bk_reduce_sum(expand_dims(cells, 2) * weights, 1));
  const Tensor noise_gain = backend.bk_reduce_sum(backend.bk_distcomp(weights), 1);
  const Tensor stands_out =
      powers > maximum(floors * noise_gain, least_share * max(powers, 1, {.keepdims = true}));
  const Tensor is_strongest = arange(most, int64, backend) == argmax(powers, 1, {.keepdims = true});
  return {proposed.sines, stands_out | is_strongest};
}

Tensor wave_powers(const Backend& backend, const Directions& directions, const Tensor& values) {
  return backend.bk_distcomp(
      backend.bk_matmul(values, unmixing(backend, directions, values.shape(2))));
}

}  // namespace bk::workloads

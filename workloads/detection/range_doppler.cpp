// From frames to range-Doppler maps, and the sizes of their bins.

#include <utility>

#include "../speed_of_light.hpp"
#include "../taper.hpp"
#include "bk/bk.hpp"
#include "bk/workloads/detection.hpp"

namespace bk::workloads {

double range_bin(const FmcwRadar& radar, std::int64_t samples) {
  return speed_of_light * radar.sample_rate / (2 * radar.slope * static_cast<double>(samples));
}

double velocity_bin(const FmcwRadar& radar, std::int64_t chirps) {
  return speed_of_light / (2 * radar.carrier * radar.chirp_period * static_cast<double>(chirps));
}

RangeDoppler range_doppler(const Backend& backend, const Tensor& frames,
                           const signal::Window& window) {
  if (frames.ndim() < 3 || frames.size() == 0) {
    throw ValueError(
        "range_doppler: the frames must be [..., chirps, channels, samples] and not "
        "empty, but are " +
        describe(frames));
  }
  if (!backend.bk_is_complex(frames)) {
    throw TypeError("range_doppler: the samples must be complex (I + iQ), but are " +
                    describe(frames));
  }
  const Tensor over_chirps = backend.bk_expand_dims(taper(backend, window, frames.shape(-3)), 1);
  const Tensor over_samples = taper(backend, window, frames.shape(-1));
  const Tensor channels = moveaxis(backend.bk_cast(frames), -2, 0);
  // One channel at a time stays in the cache from its window to its power.
  const auto add_channel = [&](const Tensor& power, const Tensor& channel) {
    const Tensor spectrum = backend.bk_fftn(channel * over_chirps * over_samples, {-2, -1});
    return std::pair(power + backend.bk_distcomp(spectrum), spectrum);
  };
  const auto [power, spectra] = scan(add_channel, backend.bk_zeros(channels[0].shape()), channels);
  return {moveaxis(spectra, 0, -3), power};
}

}  // namespace bk::workloads

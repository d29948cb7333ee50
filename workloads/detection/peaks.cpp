#include "peaks.hpp"

#include <limits>

#include "../taper.hpp"
#include "bk/bk.hpp"
#include "neighbours.hpp"

namespace bk::workloads {
namespace {

/// The part of `sidelobes_at` from one axis. `lines` is [cells, bins], and `places` the cells'
/// bins.
Tensor sidelobes_along(const Backend& backend, const Tensor& lines, const Tensor& places,
                       const Tensor& threshold, const signal::Window& window) {
  const std::int64_t length = lines.shape(1);
  std::vector<double> envelope = sidelobe_envelope(backend, window, length);
  envelope[0] = 0;  // A cell is no sidelobe of itself.
  const Tensor distance = abs(arange(length, int64, backend) - expand_dims(places, 1));
  const Tensor is_target = (lines > expand_dims(threshold, 1)) & (lines > roll(lines, 1, 1)) &
                           (lines >= roll(lines, -1, 1));
  const Tensor share = take(backend.bk_cast(asarray(envelope, backend)), distance);
  return backend.bk_reduce_sum(where(is_target, share * sqrt(lines), 0), 1);
}

}  // namespace

Tensor local_peaks(const Tensor& power) {
  // Half of the neighbours, each followed by its opposite. A lone bin is not its own neighbour.
  std::vector<CellOffset> offsets;
  for (const auto& [doppler, range] : {CellOffset{0, 1}, {1, -1}, {1, 0}, {1, 1}}) {
    if ((doppler != 0 && power.shape(-2) == 1) || (range != 0 && power.shape(-1) == 1)) continue;
    offsets.insert(offsets.end(), {{doppler, range}, {-doppler, -range}});
  }
  const std::vector<Tensor> around = shifted_maps(power, offsets);
  Tensor is_peak = true;
  for (std::size_t i = 0; i < around.size(); i += 2)
    is_peak = is_peak & (power >= around[i]) & (power > around[i + 1]);
  return is_peak;
}

Tensor parabola_top(const Tensor& before, const Tensor& middle, const Tensor& after) {
  const Tensor bend = (middle - before) + (middle - after);
  return where(bend > 0, clip((after - before) / (2 * bend), -1, 1), 0);
}

Tensor lobe_top(const Tensor& before, const Tensor& middle, const Tensor& after) {
  const auto level = [](const Tensor& power) {
    return log(power + std::numeric_limits<float>::min());
  };
  return parabola_top(level(before), level(middle), level(after));
}

Tensor sidelobes_at(const Backend& backend, const Tensor& power, const Tensor& cells,
                    const Tensor& threshold, const signal::Window& window) {
  const Tensor row = floor_divide(cells, power.shape(1)), column = cells % power.shape(1);
  return sidelobes_along(backend, take(power, row), column, threshold, window) +
         sidelobes_along(backend, take(matrix_transpose(power), column), row, threshold, window);
}

}  // namespace bk::workloads

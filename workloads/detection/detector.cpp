// The whole chain, as two compiled functions. The first marks the cells of a frame that may hold
// targets. Their number varies, so the second measures them in batches of one size.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>
#include <numbers>

#include "bk/bk.hpp"
#include "bk/workloads/detection.hpp"
#include "cfar.hpp"
#include "directions.hpp"
#include "neighbours.hpp"
#include "peaks.hpp"

namespace bk::workloads {
namespace {

constexpr std::int64_t cells_in_a_batch = 16;
constexpr int max_targets_per_cell = 8;
/// Of a map's greatest power. Below it lies the rounding of float32, which is not white, and which
/// in made data with no noise would pass for targets.
constexpr double rounding_share = 1e-13;

struct MarkedFrame {
  Tensor spectrum, power;
  Tensor greatest;  ///< Of the power.
  Tensor marks;     ///< The local peaks that pass CFAR.
  BK_FIELDS(spectrum, power, greatest, marks)
};

/// The members of Detection, and whether each place holds one: all [cells, targets].
struct MeasuredCells {
  Tensor found, range, velocity, angle, snr_db, power_db;
  BK_FIELDS(found, range, velocity, angle, snr_db, power_db)
};

struct DetectionChain {
  Backend backend;
  FmcwRadar radar;
  DetectionOptions options;

  MarkedFrame mark(const Tensor& frame) const {
    const auto [spectrum, power] = range_doppler(backend, frame, options.window);
    const Tensor greatest = backend.bk_reduce_max(power);
    return {spectrum, power, greatest,
            cfar(backend, power, frame.shape(1), options.cfar, options.window) &
                local_peaks(power) & (power > rounding_share * greatest)};
  }

  /// A Doppler bin, which need not be whole, as turns of phase from chirp to chirp: -1/2 to 1/2.
  static Tensor turns_of(const Tensor& bin, std::int64_t chirps) {
    return (bin / chirps + 0.5) % 1 - 0.5;
  }

  /// [cells, channels]: the factors that take out the phase that a moving target gains while each
  /// transmitter waits for its turn.
  Tensor motion_correction(const Tensor& turns, std::int64_t channels) const {
    const Tensor transmitter =
        floor_divide(arange(channels, int64, backend), channels / radar.transmitters);
    const Tensor wait = backend.bk_cast(transmitter) / radar.transmitters;
    return backend.bk_exp(std::complex(0.0, -2 * std::numbers::pi) * (turns * wait));
  }

  MeasuredCells measure(const MarkedFrame& frame, const Tensor& cells) const {
    const std::int64_t channels = frame.spectrum.shape(0), chirps = frame.power.shape(0),
                       samples = frame.power.shape(1);
    // The cell, its neighbours in range, and its neighbours in Doppler.
    const std::vector<CellOffset> cross{{0, 0}, {0, -1}, {0, 1}, {-1, 0}, {1, 0}};
    const Tensor around = matrix_transpose(values_around(frame.power, cells, cross));
    const Tensor row = backend.bk_cast(floor_divide(cells, samples)),
                 column = backend.bk_cast(cells % samples);
    const Tensor power = maximum(around[0], std::numeric_limits<float>::min());

    const auto levels = CfarTest(backend, frame.power, channels, options.cfar, options.window)
                            .levels_at(frame.power, cells);
    const Tensor noise = maximum(levels.noise, rounding_share * frame.greatest);
    const Tensor sidelobes =
        sidelobes_at(backend, frame.power, cells, levels.threshold, options.window);
    const Tensor is_no_sidelobe = sqrt(power) >= sqrt(levels.threshold) + sidelobes;

    const Tensor turns =
        expand_dims(turns_of(row + lobe_top(around[3], around[0], around[4]), chirps), 1);
    const Tensor scale = motion_correction(turns, channels) / expand_dims(sqrt(power), 1);
    const Tensor values =
        moveaxis(values_around(frame.spectrum, cells, cross), 0, 2) * expand_dims(scale, 1);
    // A beam's noise exceeds t times its mean with the chance exp(-t), and a scan amounts to about
    // four tries for each channel.
    const double margin =
        std::log(4 * static_cast<double>(channels) / options.cfar.false_alarm_rate);
    const Tensor floor = square(sqrt(margin * noise / channels) + sidelobes) / power;
    const Directions directions =
        find_directions(backend, moveaxis(values, 1, 0)[0], floor, options);

    // Each target is placed between the bins by its own power in the five cells.
    const Tensor own = moveaxis(wave_powers(backend, directions, values), 1, 0);
    const Tensor range = expand_dims(column, 1) + lobe_top(own[1], own[0], own[2]);
    const Tensor doppler = expand_dims(row, 1) + lobe_top(own[3], own[0], own[4]);
    const Tensor power_db =
        10 * log10(own[0] / sum(own[0], 1, {.keepdims = true}) * expand_dims(power, 1));
    return {.found = directions.found & expand_dims(is_no_sidelobe, 1),
            .range = where(range < -0.25, range + samples, maximum(range, 0)) *
                     range_bin(radar, samples),
            .velocity = turns_of(doppler, chirps) *
                        (static_cast<double>(chirps) * velocity_bin(radar, chirps)),
            .angle = channels == 1 ? full_like(range, std::numeric_limits<double>::quiet_NaN())
                                   : asin(directions.sines) * (180 / std::numbers::pi),
            .snr_db = power_db - 10 * log10(expand_dims(noise, 1)),
            .power_db = power_db};
  }
};

void check_detector(const FmcwRadar& radar, const DetectionOptions& options) {
  for (const auto& [name, value] : {std::pair("carrier", radar.carrier),
                                    {"slope", radar.slope},
                                    {"sample rate", radar.sample_rate},
                                    {"chirp period", radar.chirp_period},
                                    {"number of transmitters", radar.transmitters},
                                    {"dynamic range", options.dynamic_range}}) {
    if (!(value > 0 && std::isfinite(value)))
      throw ValueError(
          fmt::format("detect: the {} must be positive and finite, not {}", name, value));
  }
  for (const double extent : {range_bin(radar, 1), velocity_bin(radar, 1)}) {
    if (!(extent > 1e-12 && extent < 1e18))
      throw ValueError(
          fmt::format("detect: the radar's ranges span {:g} m and its velocities {:g} m/s: are its "
                      "settings in Hz and seconds?",
                      range_bin(radar, 1), velocity_bin(radar, 1)));
  }
  if (options.targets_per_cell < 1 || options.targets_per_cell > max_targets_per_cell) {
    throw ValueError(fmt::format("detect: the targets per cell must be from 1 to {}, not {}",
                                 max_targets_per_cell, options.targets_per_cell));
  }
  check_cfar_options(options.cfar);
}

void check_frame(const Tensor& frame, const FmcwRadar& radar) {
  if (frame.ndim() != 3 || frame.size() == 0)
    throw ValueError("detect: a frame must be [chirps, channels, samples] and not empty, but is " +
                     describe(frame));
  if (!is_complex(frame.dtype()))
    throw TypeError("detect: the samples must be complex (I + iQ), but are real: " +
                    describe(frame));
  if (frame.shape(1) % radar.transmitters != 0) {
    throw ValueError(
        fmt::format("detect: {} transmitters cannot share the {} channels of {} equally",
                    radar.transmitters, frame.shape(1), describe(frame)));
  }
}

/// Any sample that is not finite spreads over the whole map, so the frame is searched only if the
/// `greatest` power is amiss.
void check_samples(const Tensor& frame, const Tensor& greatest) {
  const auto power = greatest.item<double>();
  if (std::isfinite(power) && power * rounding_share > std::numeric_limits<float>::min()) return;
  const Tensor bad = flatten(!isfinite(frame));
  if (any(bad).item<bool>()) {
    const auto place = argmax(bad).item<std::int64_t>(), line = place / frame.shape(2);
    throw ValueError(fmt::format("detect: sample {} of chirp {}, channel {} is {}",
                                 place % frame.shape(2), line / frame.shape(1),
                                 line % frame.shape(1),
                                 isnan(flatten(frame)[place]).item<bool>() ? "NaN" : "infinite"));
  }
  const auto largest = max(abs(frame)).item<double>();
  if (largest == 0) return;
  throw ValueError(fmt::format(
      "detect: samples of up to {:g} are too {}: scale them", largest,
      std::isfinite(power) ? "faint" : fmt::format("strong for {}", name(greatest.dtype()))));
}

/// The numbers of the marked cells.
std::vector<std::int64_t> marked_cells(const Tensor& marks) {
  std::string bytes(marks.size(), 0);
  marks.copy_bytes_to(std::as_writable_bytes(std::span(bytes)));
  std::vector<std::int64_t> cells;
  for (std::size_t at = bytes.find(1); at != std::string::npos; at = bytes.find(1, at + 1))
    cells.push_back(at);
  return cells;
}

/// Adds the targets of the first `count` cells.
void append_targets(const MeasuredCells& measured, std::int64_t count,
                    std::vector<Detection>& detections) {
  const auto found = measured.found.to_vector<bool>();
  const auto range = measured.range.to_vector<double>(),
             velocity = measured.velocity.to_vector<double>(),
             angle = measured.angle.to_vector<double>(),
             snr_db = measured.snr_db.to_vector<double>(),
             power_db = measured.power_db.to_vector<double>();
  for (std::int64_t i = 0; i < count * measured.found.shape(1); ++i) {
    if (found[i]) detections.push_back({range[i], velocity[i], angle[i], snr_db[i], power_db[i]});
  }
}

}  // namespace

Detector::Detector(const Backend& backend, const FmcwRadar& radar,
                   const DetectionOptions& options) {
  check_detector(radar, options);
  const DetectionChain chain{backend, radar, options};
  const auto mark = compile([chain](const Tensor& frame) { return chain.mark(frame); });
  const auto measure = compile([chain](const MarkedFrame& frame, const Tensor& cells) {
    return chain.measure(frame, cells);
  });
  detect_ = [backend, radar, mark, measure](const Tensor& frame) {
    check_frame(frame, radar);
    const MarkedFrame marked = mark(backend.bk_tensor(frame));
    check_samples(frame, marked.greatest);
    std::vector<std::int64_t> cells = marked_cells(marked.marks);
    const std::int64_t count = std::ssize(cells);
    // The last batch is filled up with its last cell. A frame with none gets a batch too, so that
    // compiling never waits for a later frame.
    const std::int64_t batches = std::max<std::int64_t>(count - 1, 0) / cells_in_a_batch + 1;
    cells.resize(batches * cells_in_a_batch, cells.empty() ? 0 : cells.back());
    DetectedFrame result{{}, marked.power};
    for (std::int64_t first = 0; first < std::ssize(cells); first += cells_in_a_batch) {
      const Tensor batch = asarray(std::span(cells).subspan(first, cells_in_a_batch), backend);
      append_targets(measure(marked, batch), std::min(count - first, cells_in_a_batch),
                     result.detections);
    }
    std::ranges::stable_sort(result.detections, std::greater(), &Detection::power_db);
    return result;
  };
}

std::vector<Detection> detect(const Backend& backend, const Tensor& frame, const FmcwRadar& radar,
                              const DetectionOptions& options) {
  return Detector(backend, radar, options)(frame).detections;
}

}  // namespace bk::workloads

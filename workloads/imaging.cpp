// The whole job of forming an image: tapering, batches of pulses, ranks and autofocus.

#include <algorithm>
#include <cmath>

#include "bk/bk.hpp"
#include "phase_history.hpp"
#include "taper.hpp"

namespace bk::workloads {
namespace {

/// A batch has about this many pairs of a pulse and a pixel, which take a fraction of a second.
constexpr std::int64_t pairs_in_batch = std::int64_t{1} << 27;
/// With fewer pulses, adding up the batches' images would show in the time. More would only make
/// the range profiles take memory.
constexpr std::int64_t min_batch_pulses = 8, max_batch_pulses = 128;
/// Autofocus ends when turning every pulse by a radian could not change the entropy by more, to
/// first order.
constexpr double entropy_tolerance = 0.02;

/// A window follows the order of the pulses, so the antenna must not leap back, as it does between
/// files that are given out of order.
void check_flight_order(const Tensor& positions) {
  if (positions.shape(0) < 3) return;
  const Tensor steps = slice(positions, {{1, {}}}) - slice(positions, {{0, -1}}),
               lengths = linalg::vector_norm(steps, 1);
  const Tensor turns_back = sum(slice(steps, {{1, {}}}) * slice(steps, {{0, -1}}), 1) < 0;
  const Tensor leaps_back = turns_back & (slice(lengths, {{1, {}}}) > 10 * median(lengths));
  if (!any(leaps_back).item<bool>()) return;
  throw ValueError(
      "a window needs the pulses in the order of the flight, but the antenna leaps back at pulse " +
      std::to_string(argmax(leaps_back).item<std::int64_t>() + 2) + ". Are the files in order?");
}

/// The image as a function of the pulses' phases, a batch at a time.
class Aperture {
 public:
  /// `on_batch` gets the share of a pass over the pulses that is done.
  Aperture(const Backend& backend, PhaseHistory history, const ImagingOptions& options,
           std::function<void(double)> on_batch)
      : backend_(backend),
        history_(std::move(history)),
        pulses_(history_.samples.shape(0)),
        size_(options.grid.size),
        shared_(options.share_pulses),
        on_batch_(std::move(on_batch)),
        batch_image_(compile(batch_image(backend, options.grid, pulses_))),
        batch_gradient_(compile(
            grad([image = batch_image(backend, options.grid, pulses_)](
                     const Tensor& phases, const Members& batch, const Tensor& image_gradient) {
              return sum(real(conj(image_gradient) * image(phases, batch)));
            }))) {}

  Tensor image(const Tensor& phases) const {
    Tensor total = backend_.bk_zeros({size_, size_}, backend_.all_cbk_type());
    for_each_batch(phases, [&](const Tensor& own, const Members& batch) {
      total += batch_image_(own, batch);
    });
    return shared_ ? distributed::all_reduce(total) : total;
  }

  /// The gradient of the phases, from that of the image.
  Tensor gradient(const Tensor& phases, const Tensor& image_gradient) const {
    std::vector<Tensor> parts{zeros({0}, phases.dtype(), backend_)};
    for_each_batch(phases, [&](const Tensor& own, const Members& batch) {
      parts.push_back(batch_gradient_(own, batch, image_gradient));
    });
    return shared_ ? distributed::all_gather(concat(parts)) : concat(parts);
  }

 private:
  /// Those of a PhaseHistory, in a form that `compile` takes.
  using Members = std::array<Tensor, 4>;
  using BatchImage = std::function<Tensor(const Tensor&, const Members&)>;

  static BatchImage batch_image(const Backend& backend, const ImageGrid& grid,
                                std::int64_t pulses) {
    return [=](const Tensor& phases, const Members& batch) {
      const double weight = static_cast<double>(phases.size()) / static_cast<double>(pulses);
      return backproject(backend, {batch[0] * weight, batch[1], batch[2], batch[3]}, grid, phases);
    };
  }

  void for_each_batch(const Tensor& phases,
                      const std::function<void(const Tensor&, const Members&)>& take) const {
    const Slice own = shared_ ? distributed::share(pulses_) : Slice{0, pulses_};
    const std::int64_t start = own.start.value_or(0), stop = own.stop.value_or(pulses_);
    const std::int64_t most =
        std::clamp(pairs_in_batch / (size_ * size_), min_batch_pulses, max_batch_pulses);
    for (std::int64_t first = start; first < stop; first += most) {
      const std::int64_t end = std::min(first + most, stop);
      const auto [samples, frequencies, positions, ranges] = pulses_of(history_, {first, end});
      take(slice(phases, {{first, end}}), {samples, frequencies, positions, ranges});
      synchronize(backend_);
      on_batch_(static_cast<double>(end - start) / static_cast<double>(stop - start));
    }
  }

  Backend backend_;
  PhaseHistory history_;
  std::int64_t pulses_;
  std::int64_t size_;
  bool shared_;
  std::function<void(double)> on_batch_;
  BatchImage batch_image_;
  std::function<Tensor(const Tensor&, const Members&, const Tensor&)> batch_gradient_;
};

}  // namespace

RadarImage form_image(const Backend& backend, const PhaseHistory& history,
                      const ImagingOptions& options) {
  check_phase_history(history);
  check_grid(options.grid);
  PhaseHistory tapered = moved_to(backend, history);
  const std::int64_t pulses = tapered.samples.shape(0);
  if (const auto peak = max(abs(tapered.samples)).item<double>(); peak == 0 || std::isinf(peak))
    throw ValueError(
        std::string(peak == 0 ? "all samples are 0 in " : "some samples are too large for ") +
        std::string(backend.all_type()));
  if (options.window) {
    check_flight_order(tapered.positions);
    tapered.samples = tapered.samples *
                      expand_dims(unit_mean_taper(backend, *options.window, pulses), 1) *
                      unit_mean_taper(backend, *options.window, tapered.samples.shape(1));
  }

  RadarImage result{.image = {}, .entropy = NAN, .phases = zeros({pulses}, float64, backend)};
  const Aperture aperture(backend, tapered, options, [&](double share_of_pass) {
    const double share_of_search =
        static_cast<double>(result.iterations) / static_cast<double>(options.iterations + 1);
    if (options.progress)
      options.progress(options.autofocus ? share_of_search : share_of_pass, result.entropy);
  });
  const auto entropy = [&](const Tensor& image) { return image_entropy(backend, image); };
  if (options.autofocus) {
    const auto entropy_and_gradient = compile(value_and_grad(entropy));
    Tensor last_phases;
    const optimize::Minimum least = optimize::lbfgs_with_gradient(
        [&](const Tensor& phases) {
          result.image = {};  // So that two are never held.
          result.image = aperture.image(phases);
          last_phases = phases;
          const auto [value, image_gradient] = entropy_and_gradient(result.image);
          return std::pair(value, aperture.gradient(phases, image_gradient));
        },
        result.phases,
        {.iterations = options.iterations,
         .gradient_tolerance = entropy_tolerance / static_cast<double>(pulses),
         .progress = [&](std::int64_t iterations, double value) {
           result.iterations = iterations;
           result.entropy = value;
         }});
    result.phases = least.point;
    result.initial_entropy = least.initial_loss;
    // The search ends on the point that it tried last, unless a line search had to give up.
    if (any(last_phases != result.phases).item<bool>()) result.image = {};
  }
  if (!result.image.has_value()) result.image = aperture.image(result.phases);
  result.entropy = compile(entropy)(result.image).item<double>();
  if (!options.autofocus) result.initial_entropy = result.entropy;
  return result;
}

}  // namespace bk::workloads

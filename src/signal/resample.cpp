// Resampling by a ratio of integers. Output m is the sum over k of x[k] h[m down + delay - k up].
// Which taps meet the samples repeats after `up` outputs and `down` inputs, so a run of outputs is
// a stretch of the inputs times a banded matrix of taps.

#include <algorithm>
#include <numeric>

#include "bk/ops/correlate.hpp"
#include "bk/ops/index.hpp"
#include "bk/ops/reduce.hpp"
#include "src/signal/samples.hpp"

namespace bk::signal {

using namespace detail;

namespace {

/// The filter has 20 taps for each unit of the larger factor.
constexpr std::int64_t max_resampling_factor = 1 << 20;
/// A matrix with this many outputs fills the vectors of a product, and its band fills much of it.
constexpr std::int64_t run_outputs = 8;
/// A period with more outputs than this is cut into several runs.
constexpr std::int64_t max_single_run = 32;

/// A signal that goes on beyond its ends.
struct ContinuedSignal {
  Tensor x;  ///< [rows, samples]
  PadType padtype;
  Tensor cval;

  /// The samples from `start`, which is not positive, to before `stop`.
  Tensor stretch(std::int64_t start, std::int64_t stop) const {
    const std::int64_t length = x.shape(1), after = std::max<std::int64_t>(stop - length, 0);
    const auto padded_with = [&](const auto& margin) {
      return samples_of(concat({margin(start, 0), x, margin(length, length + after)}, 1),
                        {0, stop - start});
    };
    switch (padtype) {
      case PadType::edge: return stretch_of(x, start, stop, Boundary::edge);
      case PadType::reflect: return stretch_of(x, start, stop, Boundary::reflect);
      case PadType::symmetric: return stretch_of(x, start, stop, Boundary::symmetric);
      case PadType::wrap: return stretch_of(x, start, stop, Boundary::wrap);
      case PadType::line:
        return padded_with([&](std::int64_t from, std::int64_t to) {
          const Tensor first = samples_of(x, {0, 1}), rise = samples_of(x, {-1}) - first;
          return first + rise / std::max<std::int64_t>(length - 1, 1) *
                             arange(from, to, real_dtype(x.dtype()), x.device());
        });
      default:
        if (!cval.has_value()) return stretch_of(x, start, stop);
        return padded_with([&](std::int64_t from, std::int64_t to) {
          return full({x.shape(0), to - from}, cval, x.dtype(), x.device());
        });
    }
  }
};

struct Polyphase {
  Tensor taps;
  std::int64_t up, down;

  std::int64_t delay() const { return (taps.size() - 1) / 2; }
  /// The first input that an output reads, and the one after its last.
  std::int64_t first_input(std::int64_t output) const {
    return divide_up(output * down + delay() - taps.size() + 1, up);
  }
  std::int64_t end_input(std::int64_t output) const { return (output * down + delay()) / up + 1; }

  /// The weight of each of `inputs` in each of `outputs`, which broadcast.
  Tensor weights(const Tensor& inputs, const Tensor& outputs) const {
    const Tensor places = outputs * down + delay() + 1 - inputs * up;
    return take(pad(taps, {{1, 1}}), clip(places, 0, taps.size() + 1));
  }
  Tensor counting(std::int64_t count) const { return arange(count, int64, taps.device()); }
};

/// For a short period. With the inputs of a run as channels, the runs are one correlation.
Tensor in_equal_runs(const ContinuedSignal& signal, const Polyphase& filter, std::int64_t count) {
  // A run is whole periods, and if those are very short a multiple of 4 outputs.
  const std::int64_t filling =
      filter.up < run_outputs ? std::max(run_outputs / filter.up, 4 / std::gcd(filter.up, 4)) : 1;
  const std::int64_t periods = std::min(filling, divide_up(count, filter.up));
  const std::int64_t outputs = periods * filter.up, inputs = periods * filter.down;
  const std::int64_t first = filter.first_input(0), runs = divide_up(count, outputs);
  const std::int64_t reach = divide_up(filter.end_input(outputs - 1) - first, inputs);
  const Tensor x = signal.stretch(first, first + (runs + reach - 1) * inputs);
  const Tensor weights =
      filter.weights(reshape(filter.counting(reach * inputs) + first, {reach, inputs, 1}),
                     filter.counting(outputs));
  return reshape(bk::correlate(reshape(x, {x.shape(0), -1, inputs}), weights), {x.shape(0), -1});
}

/// For a long period, whose one matrix would be mostly zeros. Each of its runs has a matrix, as
/// one group of a correlation.
Tensor in_unequal_runs(const ContinuedSignal& signal, const Polyphase& filter, std::int64_t count) {
  const std::int64_t outputs = std::min(filter.up, count), periods = divide_up(count, filter.up);
  const std::int64_t run = 2 * run_outputs, runs = divide_up(outputs, run);
  std::vector<std::int64_t> firsts;
  std::int64_t width = 1;
  for (std::int64_t i = 0; i < runs; ++i) {
    firsts.push_back(filter.first_input(i * run));
    width = std::max(width, filter.end_input(i * run + run - 1) - firsts.back());
  }
  const std::int64_t span = firsts.back() + width - firsts[0];
  const Tensor x = signal.stretch(firsts[0], firsts[0] + (periods - 1) * filter.down + span);
  const Tensor inputs = asarray(firsts, {runs, 1}, x.device()) + filter.counting(width);
  const Tensor weights = filter.weights(expand_dims(matrix_transpose(inputs), 2),
                                        reshape(filter.counting(runs * run), {runs, run}));
  const Tensor read =
      take(sliding_window(x, span, 1, {filter.down}), flatten(inputs) - firsts[0], 2);
  const Tensor y = bk::correlate(read, reshape(weights, {1, width, -1}), {.groups = runs});
  return reshape(samples_of(y, {0, outputs}), {x.shape(0), -1});
}

/// The level that is taken from each row before it is padded with zeros. It may be absent.
Tensor background_of(const Tensor& rows, PadType padtype) {
  const ReduceOptions column{.keepdims = true};
  switch (padtype) {
    case PadType::mean: return mean(rows, 1, column);
    case PadType::median: return median(rows, 1, column);
    case PadType::minimum: return min(rows, 1, column);
    case PadType::maximum: return max(rows, 1, column);
    default: return {};
  }
}

Tensor lowpass_for(std::int64_t factor, const WindowOrSamples& window, DType dtype,
                   Device& device) {
  if (const Tensor* taps = std::get_if<Tensor>(&window))
    return as_coefficients("resample_poly", "window", *taps);
  return firwin(20 * factor + 1, full({}, 1 / static_cast<double>(factor), float64, device),
                {.window = std::get<Window>(window), .dtype = real_dtype(dtype)});
}

}  // namespace

Tensor resample_poly(const Tensor& x, std::int64_t up, std::int64_t down,
                     const ResampleOptions& options) {
  const int axis = normalize_axis("resample_poly", options.axis, x.ndim());
  if (up < 1 || down < 1)
    fail<ValueError>("resample_poly: up and down must be at least 1, not {} and {}", up, down);
  if (options.cval.has_value() &&
      (options.padtype != PadType::constant || options.cval.ndim() != 0))
    fail<ValueError>("resample_poly: cval must be a scalar, and needs the padtype \"constant\"");
  const std::int64_t common = std::gcd(up, down), factor = std::max(up, down) / common;
  if (factor == 1) return x;
  if (factor > max_resampling_factor) {
    fail<ValueError>("resample_poly: in lowest terms, {} / {} has a factor over the limit of {}",
                     up, down, max_resampling_factor);
  }
  const Tensor taps = lowpass_for(factor, options.window, sample_dtype(x.dtype()), x.device());
  const DType dtype = sample_dtype(result_type(x, taps));
  const Polyphase filter{in_precision(taps, dtype).to(x.device()) * (up / common), up / common,
                         down / common};

  const Tensor samples = astype(moveaxis(x, axis, -1), dtype);
  const std::int64_t count = divide_up(x.shape(axis) * filter.up, filter.down);
  const Shape shape = with_samples(samples, {count});
  if (x.size() == 0) return moveaxis(zeros(shape, dtype, x.device()), -1, axis);
  const Tensor rows = reshape(samples, {-1, x.shape(axis)});
  const Tensor level = background_of(rows, options.padtype);
  const ContinuedSignal signal{level.has_value() ? rows - level : rows, options.padtype,
                               options.cval};
  const auto in_runs = filter.up <= max_single_run ? in_equal_runs : in_unequal_runs;
  const Tensor y = samples_of(in_runs(signal, filter, count), {0, count});
  return moveaxis(reshape(level.has_value() ? y + level : y, shape), -1, axis);
}

}  // namespace bk::signal

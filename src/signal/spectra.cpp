// The analytic signal, and the spectra of a signal's segments.

#include <algorithm>

#include "bk/ops/fft.hpp"
#include "bk/ops/reduce.hpp"
#include "src/signal/samples.hpp"

namespace bk::signal {

using namespace detail;

namespace {

constexpr std::int64_t default_segment = 256;
/// A gap between segments that is longer than any signal changes nothing, and could overflow.
constexpr std::int64_t longest_gap = std::int64_t{1} << 58;

/// The bins of a real signal's half spectrum that each stand for a negative frequency too.
Tensor is_paired_bin(std::int64_t length, Device& device) {
  const Tensor bins = arange(length / 2 + 1, int64, device);
  return (bins > 0) & (2 * bins < length);
}

Tensor segment_window(std::string_view op, const WindowOrSamples& window,
                      std::optional<std::int64_t> nperseg, const Tensor& x) {
  if (nperseg && *nperseg < 1)
    fail<ValueError>("{}: nperseg must be at least 1, not {}", op, *nperseg);
  if (const Window* named = std::get_if<Window>(&window)) {
    return get_window(*named, std::min(nperseg.value_or(default_segment), x.shape(-1)),
                      Symmetry::periodic, real_dtype(x.dtype()), x.device());
  }
  const Tensor samples = as_coefficients(op, "window", std::get<Tensor>(window));
  if (nperseg && *nperseg != samples.size())
    fail<ValueError>("{}: the window has {} samples, and nperseg is {}", op, samples.size(),
                     *nperseg);
  if (samples.size() > x.shape(-1))
    fail<ValueError>("{}: the window has {} samples, and the signal only {}", op, samples.size(),
                     x.shape(-1));
  return in_precision(samples, x.dtype()).to(x.device());
}

Tensor detrended(std::string_view op, const Tensor& segments, const Detrend& detrend) {
  const Trend* trend = std::get_if<Trend>(&detrend);
  if (trend == nullptr) {
    const Tensor result = std::get<1>(detrend)(segments);
    if (result.shape() != segments.shape())
      fail<ValueError>("{}: detrend takes the segments, {}, to {}", op, describe(segments),
                       describe(result));
    return astype(result, segments.dtype());
  }
  if (*trend == Trend::none) return segments;
  Tensor centred = segments - mean(segments, -1, {.keepdims = true});
  if (*trend == Trend::constant || segments.shape(-1) == 1) return centred;
  const Tensor ramp =
      linspace(-1, 1, segments.shape(-1), real_dtype(segments.dtype()), segments.device());
  return centred - sum(centred * ramp, -1, {.keepdims = true}) / sum(square(ramp)) * ramp;
}

/// How a signal is cut into segments, and what is done with each.
class Segmenting {
 public:
  /// `x` has a sample or more along its last axis. The Options are those of `stft` or `welch`.
  template <class Options>
  Segmenting(std::string_view op, const Tensor& x, const Options& options)
      : fs(as_sample_rate(op, options.fs)),
        window(segment_window(op, options.window, options.nperseg, x)),
        length(window.size()),
        hop(length - std::max(options.noverlap.value_or(length / 2), -longest_gap)),
        nfft(options.nfft.value_or(length)),
        is_onesided(options.return_onesided && !is_complex(result_type(x, window))),
        op_(op),
        detrend_(options.detrend),
        scaling_(options.scaling) {
    if (hop < 1)
      fail<ValueError>("{}: noverlap, {}, must be less than nperseg, {}", op, length - hop, length);
    if (nfft < length)
      fail<ValueError>("{}: nfft, {}, must be at least nperseg, {}", op, nfft, length);
  }

  Tensor frequencies() const {
    return (is_onesided ? fft::rfftfreq : fft::fftfreq)(nfft, 1, float64, window.device()) * fs;
  }

  /// The scaled spectra of `x`, as [..., segments, frequencies].
  Tensor spectra(const Tensor& x) const {
    const Tensor gain =
        scaling_ == Scaling::spectrum ? abs(sum(window)) : sqrt(fs * sum(abs_squared(window)));
    const Tensor segments = detrended(op_, sliding_window(x, length, -1, {hop}), detrend_);
    return (is_onesided ? fft::rfft : fft::fft)(segments * astype(window / gain, window.dtype()),
                                                {.length = nfft});
  }

  const Tensor fs, window;
  const std::int64_t length, hop, nfft;
  const bool is_onesided;

 private:
  std::string_view op_;
  const Detrend& detrend_;
  Scaling scaling_;
};

/// `x` with `width` more samples at each end, and then `filling` zeros.
Tensor extended(const Tensor& x, Extension extension, std::int64_t width, std::int64_t filling) {
  const std::int64_t stop = x.shape(-1) + width;
  if (extension == Extension::none || extension == Extension::zeros)
    return stretch_of(x, -width, stop + filling);
  const auto continued = [&](Boundary boundary) { return stretch_of(x, -width, stop, boundary); };
  Tensor y = continued(extension == Extension::constant ? Boundary::edge : Boundary::reflect);
  if (extension == Extension::odd) y = 2 * continued(Boundary::edge) - y;
  return stretch_of(y, 0, y.shape(-1) + filling);
}

/// The mean of the median of `count` exponential variables whose own mean is 1. See B. Allen and
/// others, "FINDCHIRP" (2012), appendix B.
double median_bias(std::int64_t count) {
  double bias = 0;
  for (std::int64_t term = 1; term <= count - 1 + count % 2; ++term)
    bias += (term % 2 == 1 ? 1.0 : -1.0) / static_cast<double>(term);
  return bias;
}

/// `x` with `axis` last, in the precision that NumPy gives it beside a float32.
Tensor spectral_samples(const Tensor& x, int axis) {
  return astype(moveaxis(x, axis, -1), promote_types(x.dtype(), float32));
}

}  // namespace

Tensor hilbert(const Tensor& x, std::optional<std::int64_t> length, int axis) {
  if (is_complex(x.dtype())) fail<ValueError>("hilbert: x must be real, not {}", describe(x));
  const int along = normalize_axis("hilbert", axis, x.ndim());
  const std::int64_t n = length.value_or(x.shape(along));
  if (n < 1) fail<ValueError>("hilbert: the length must be at least 1, not {}", n);
  const DType dtype = sample_dtype(x.dtype());
  const Tensor samples = stretch_of(astype(moveaxis(x, along, -1), dtype), 0, n);
  // The transform turns each positive frequency back by a quarter of a cycle.
  const Tensor turn =
      astype(is_paired_bin(n, x.device()), dtype) * std::complex(0.0, -1 / static_cast<double>(n));
  const Tensor transformed =
      fft::irfft(fft::rfft(samples) * turn, {.length = n, .norm = fft::Norm::forward});
  return moveaxis(complex(samples, transformed), -1, along);
}

StftResult stft(const Tensor& x, const StftOptions& options) {
  const int axis = normalize_axis("stft", options.axis, x.ndim());
  const Tensor samples = spectral_samples(x, axis);
  if (x.shape(axis) == 0) {
    const Tensor none = zeros(x.shape(), float64, x.device());
    return {none, none, astype(none, promote_types(samples.dtype(), complex64))};
  }
  const Segmenting cut("stft", samples, options);
  const bool is_centred = options.boundary != Extension::none;
  const std::int64_t width = is_centred ? cut.length / 2 : 0;
  const std::int64_t beyond_first = x.shape(axis) + 2 * width - cut.length;
  const std::int64_t filling =
      options.padded ? (divide_up(beyond_first, cut.hop) * cut.hop - beyond_first) % cut.length : 0;
  const Tensor spectra = cut.spectra(extended(samples, options.boundary, width, filling));
  const Tensor middles = arange(spectra.shape(-2), float64, x.device()) * cut.hop +
                         (is_centred ? 0 : static_cast<double>(cut.length) / 2);
  return {cut.frequencies(), middles / cut.fs, moveaxis(spectra, -1, axis)};
}

WelchResult welch(const Tensor& x, const WelchOptions& options) {
  const int axis = normalize_axis("welch", options.axis, x.ndim());
  const Tensor samples = spectral_samples(x, axis);
  if (x.shape(axis) == 0) {
    const Tensor none = zeros(x.shape(), float64, x.device());
    return {none, astype(none, real_dtype(samples.dtype()))};
  }
  const Segmenting cut("welch", samples, options);
  const Tensor powers = abs_squared(cut.spectra(samples));
  Tensor power = options.average == Average::mean
                     ? mean(powers, -2)
                     : median(powers, -2) / median_bias(powers.shape(-2));
  if (cut.is_onesided) power = where(is_paired_bin(cut.nfft, x.device()), 2 * power, power);
  return {cut.frequencies(), moveaxis(power, -1, axis)};
}

}  // namespace bk::signal

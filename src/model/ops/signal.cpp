// Fourier transforms and their windows. A last axis of size 2 holds the parts of complex numbers.

#include <numbers>

#include "bk/ops/fft.hpp"
#include "src/model/ops/common.hpp"

namespace bk::detail::onnx {
namespace {

Tensor from_parts(const Tensor& x) {
  require_rank(x, 2);
  require(x.shape(-1) == 1 || x.shape(-1) == 2, "the last axis of {} should have size 1 or 2",
          describe(x));
  const Tensor parts = moveaxis(x, -1, 0);
  return x.shape(-1) == 1 ? parts[0] : complex(parts[0], parts[1]);
}

Tensor to_parts(const Tensor& z) { return stack({real(z), imag(z)}, -1); }

Tensor forward_transform(const Tensor& signal, const fft::FftOptions& options, bool one_sided) {
  const Tensor spectrum = fft::fft(signal, options);
  return to_parts(
      one_sided ? slice_axis(spectrum, options.axis, {.stop = spectrum.shape(options.axis) / 2 + 1})
                : spectrum);
}

Tensor fourier_transform(const Call& call) {
  const Tensor signal = from_parts(call[0]);
  fft::FftOptions options{
      .axis = axis_within(
          call.has(2) ? call[2].item<int64_t>() : call.integer("axis", call.opset() < 20 ? 1 : -2),
          call[0].ndim())};
  if (call.has(1)) options.length = call[1].item<int64_t>();
  if (!call.flag("inverse")) return forward_transform(signal, options, call.flag("onesided"));
  return call.flag("onesided") ? expand_dims(fft::irfft(signal, options), -1)
                               : to_parts(fft::ifft(signal, options));
}

Tensor short_time_transform(const Call& call) {
  const Tensor signal = call[0].ndim() == 2 ? call[0] : from_parts(call[0]);
  const int64_t step = bounded(call[1].item<int64_t>(), "frame_step");
  const int64_t length = bounded(call.has(3)   ? call[3].item<int64_t>()
                                 : call.has(2) ? call[2].size()
                                               : signal.shape(1),
                                 "frame_length");
  require(length <= signal.shape(1), "the frame, of {}, is longer than the signal {}", length,
          describe(call[0]));
  const Tensor starts = positions((signal.shape(1) - length) / step + 1, call) * step;
  const Tensor frames = take(signal, expand_dims(starts, 1) + positions(length, call), 1);
  return forward_transform(call.has(2) ? frames * call[2] : frames, {},
                           call.flag("onesided", true));
}

Tensor cosine_window(const Call& call, double mean, double first, double second) {
  const int64_t size = bounded(call[0].item<int64_t>(), "size", 0);
  const Tensor angle =
      positions(size, call) *
      (2 * std::numbers::pi / static_cast<double>(call.flag("periodic", true) ? size : size - 1));
  return astype(mean - first * cos(angle) + second * cos(2 * angle),
                call.dtype("output_datatype", float32));
}

Tensor hamming_window(const Call& call) {
  if (call.opset() < 29) return cosine_window(call, 25.0 / 46, 21.0 / 46, 0);
  return cosine_window(call, call.real("alpha", 0.54F), call.real("beta", 0.46F), 0);
}

/// A triangle over the bins of a spectrum for each band. The operands are the number of bands, the
/// transform's length, the sample rate, and the lowest and highest frequencies.
Tensor mel_weights(const Call& call) {
  const int64_t bands = bounded(call[0].item<int64_t>(), "num_mel_bins", 0),
                length = bounded(call[1].item<int64_t>(), "dft_length"),
                rate = bounded(call[2].item<int64_t>(), "sample_rate");
  // Mels are proportional to this. ONNX's last corner falls one step short of the top.
  const double low = std::log1p(call[3].item<double>() / 700),
               step = (std::log1p(call[4].item<double>() / 700) - low) /
                      static_cast<double>(bands + 2);
  const Tensor hertz = 700 * expm1(astype(positions(bands + 2, call), float64) * step + low),
               corners = floor(hertz * (length + 1) / rate);
  const auto corner = [&](int64_t first) { return slice_axis(corners, 0, {first, first + bands}); };
  const Tensor bin = expand_dims(positions(length / 2 + 1, call), 1), peak = corner(1),
               foot = where(bin < peak, corner(0), corner(2));
  return astype(
      where(bin == peak, 1, where(foot == peak, 0, maximum((bin - foot) / (peak - foot), 0))),
      call.dtype("output_datatype", float32));
}

}  // namespace

Operators signal_operators() {
  return {
      {"DFT", fourier_transform, "axis inverse onesided", widening, operands<1, 2>},
      {"STFT", short_time_transform, "onesided", widening, operands<1, 3>},
      {"HannWindow", [](const Call& call) { return cosine_window(call, 0.5, 0.5, 0); },
       "output_datatype periodic", 0, operands<0>},
      {"HammingWindow", hamming_window, "alpha beta output_datatype periodic", 0, operands<0>},
      {"MelWeightMatrix", mel_weights, "output_datatype", 0, operands<0, 1, 2, 3, 4>},
      {"BlackmanWindow", [](const Call& call) { return cosine_window(call, 0.42, 0.5, 0.08); },
       "output_datatype periodic", 0, operands<0>},
  };
}

}  // namespace bk::detail::onnx

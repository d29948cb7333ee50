// The design of FIR filters by the window method: the ideal response, cut short by a window.

#include <array>
#include <cmath>
#include <numbers>

#include "bk/ops/reduce.hpp"
#include "src/signal/samples.hpp"

namespace bk::signal {

using namespace detail;

namespace {

bool passes_zero(const std::variant<bool, Band>& pass_zero, std::int64_t cutoffs) {
  if (const bool* passes = std::get_if<bool>(&pass_zero)) return *passes;
  const Band band = std::get<Band>(pass_zero);
  const bool has_one_edge = band == Band::lowpass || band == Band::highpass;
  if (has_one_edge != (cutoffs == 1)) {
    fail<ValueError>(
        "firwin: a {} filter has {}, not {}",
        std::array{"lowpass", "highpass", "bandpass", "bandstop"}[static_cast<int>(band)],
        has_one_edge ? "one cutoff" : "two cutoffs or more", cutoffs);
  }
  return band == Band::lowpass || band == Band::bandstop;
}

void check_cutoffs(const Tensor& cutoff, const Tensor& fs) {
  const std::vector<double> rate = known_values(fs);
  double last = 0;
  for (const double frequency : known_values(cutoff)) {
    if (!(frequency > last) || (!rate.empty() && frequency >= rate[0] / 2)) {
      fail<ValueError>("firwin: the cutoffs must rise, and lie between 0 and fs / 2. {} does not",
                       frequency);
    }
    last = frequency;
  }
}

/// By the empirical formulas of J. F. Kaiser, "Nonrecursive digital filter design using the I0-sinh
/// window function" (1974).
Window kaiser_for_width(std::int64_t numtaps, double width, const Tensor& fs) {
  const std::vector<double> rate = known_values(fs);
  if (rate.empty()) fail<TraceError>("firwin: with a width, fs cannot be traced or batched");
  if (!(width > 0)) fail<ValueError>("firwin: the width must be positive, not {}", width);
  const double decibels =
      2.285 * static_cast<double>(numtaps - 1) * 2 * std::numbers::pi * width / rate[0] + 7.95;
  const double excess = std::max(decibels - 21, 0.0);
  return {"kaiser",
          {decibels > 50 ? 0.1102 * (decibels - 8.7)
                         : 0.5842 * std::pow(excess, 0.4) + 0.07886 * excess}};
}

}  // namespace

Tensor firwin(std::int64_t numtaps, const Tensor& cutoff, const FirwinOptions& options) {
  if (numtaps < 1) fail<ValueError>("firwin: numtaps must be at least 1, not {}", numtaps);
  if (!is_inexact(options.dtype))
    fail<TypeError>("firwin: the dtype must be floating or complex, not {}", name(options.dtype));
  require_real("firwin", cutoff);
  Device& device = cutoff.device();
  const Tensor fs = as_sample_rate("firwin", options.fs);
  // The edges of the passbands, in pairs, as shares of half the sample rate.
  Tensor edges = 2 * astype(as_coefficients("firwin", "cutoff", cutoff), float64).to(device) / fs;
  check_cutoffs(cutoff, fs);
  const bool from_zero = passes_zero(options.pass_zero, cutoff.size());
  const bool to_nyquist = from_zero == (cutoff.size() % 2 == 0);
  if (to_nyquist && numtaps % 2 == 0)
    fail<ValueError>("firwin: a filter that passes fs / 2 needs an odd numtaps, not {}", numtaps);
  edges = pad(pad(edges, {{.before = from_zero ? 1 : 0}}), {{.after = to_nyquist ? 1 : 0}}, 1.0);

  const double middle = static_cast<double>(numtaps - 1) / 2;
  const Tensor angles = std::numbers::pi * (arange(numtaps, float64, device) - middle);
  // A low-pass filter with the cutoff c has the ideal taps sin(c angle) / angle.
  const auto lowpasses = [&](std::int64_t first) {
    const Tensor c = expand_dims(samples_of(edges, {.start = first, .step = 2}), 1);
    return sum(where(angles == 0, c, sin(c * angles) / where(angles == 0, 1, angles)), 0);
  };
  const Window window =
      options.width ? kaiser_for_width(numtaps, *options.width, fs) : options.window;
  Tensor taps = (lowpasses(1) - lowpasses(0)) *
                get_window(window, numtaps, Symmetry::symmetric, float64, device);
  if (options.scale) {
    const Tensor centre = from_zero                         ? Tensor(0)
                          : edges.size() == 2 && to_nyquist ? Tensor(1)
                                                            : (edges[0] + edges[1]) / 2;
    taps = taps / sum(taps * cos(centre * angles));
  }
  return astype(taps, options.dtype);
}

}  // namespace bk::signal

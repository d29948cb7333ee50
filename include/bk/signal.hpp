#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "bk/detail/tree.hpp"
#include "bk/tensor.hpp"

/// Signal processing, with the names, defaults and results of `scipy.signal`. Each function works
/// along one axis, and the other axes are a batch. Operands promote as in NumPy, so float64
/// coefficients make a float32 signal float64. docs/signal.md has more.
namespace bk::signal {

// Windows.

/// A window by its name in SciPy, with its parameters in SciPy's order: `"hann"`,
/// `{"kaiser", {8.6}}`. A name that ends in "_symmetric" or "_periodic" always has that symmetry.
struct Window {
  /// One with no parameters.
  Window(const char* called) : name(called) {}
  /// The name and the parameters are checked when it is used.
  Window(std::string called, std::vector<double> values = {})
      : name(std::move(called)), parameters(std::move(values)) {}

  std::string name;
  std::vector<double> parameters;
};

/// The two forms of each window.
enum class Symmetry : std::uint8_t {
  periodic,   ///< For spectra: the symmetric window of one more sample, without its last.
  symmetric,  ///< For the design of filters, and for apertures.
};

/// The `length` samples of a window. They are worked out in float64, and rounded to `dtype`.
BK_API Tensor get_window(const Window& window, std::int64_t length,
                         Symmetry symmetry = Symmetry::periodic, DType dtype = default_precision(),
                         Device& device = default_device());

/// The names that `get_window` takes, without their other spellings.
BK_API std::vector<std::string_view> window_names();

/// A window by name, or its samples as a vector.
using WindowOrSamples = std::variant<Window, Tensor>;

// Waveforms.

/// How a chirp's frequency moves with time.
enum class Sweep : std::uint8_t { linear, quadratic, logarithmic, hyperbolic };

/// For `chirp`.
struct ChirpOptions {
  Sweep method = Sweep::linear;  ///< How the frequency moves.
  Tensor phi = 0;                ///< The phase at time 0, in degrees.
  bool vertex_zero = true;  ///< Whether a quadratic sweep has its vertex at time 0, or else at t1.
  bool complex = false;     ///< Whether to give exp(i phase) in place of cos(phase).
};

/// A cosine at the times `t`, whose frequency is `f0` at time 0 and `f1` at time `t1`. The operands
/// broadcast. The phase is worked out in float64.
BK_API Tensor chirp(const Tensor& t, const Tensor& f0, const Tensor& t1, const Tensor& f1,
                    const ChirpOptions& options = {});

// Convolution.

/// Which part of a convolution is given.
enum class Mode : std::uint8_t {
  full,   ///< Wherever the two overlap at all.
  same,   ///< The middle of that, as long as the first operand.
  valid,  ///< Wherever the shorter lies wholly within the longer.
};

/// Through the FFT, every result has the rounding error of the largest, and a NaN spreads.
enum class Method : std::uint8_t { automatic, direct, fft };

/// For `convolve` and `correlate`.
struct ConvolveOptions {
  Mode mode = Mode::full;             ///< Which part is given.
  Method method = Method::automatic;  ///< Directly or by FFT.
  /// Needed unless both operands are vectors. They then have one rank and their other axes
  /// broadcast, or one is a vector.
  std::optional<int> axis = {};
};

/// The sum over j of in1[j] in2[k - j]. Integers give integers.
BK_API Tensor convolve(const Tensor& in1, const Tensor& in2, const ConvolveOptions& options = {});
/// The convolution of `in1` with `in2` reversed and conjugated.
BK_API Tensor correlate(const Tensor& in1, const Tensor& in2, const ConvolveOptions& options = {});

// Filters.

/// The shape of a filter's response.
enum class Band : std::uint8_t { lowpass, highpass, bandpass, bandstop };

/// For `firwin`.
struct FirwinOptions {
  /// The width of the transitions. If given, a Kaiser window to suit it takes the place of
  /// `window`.
  std::optional<double> width = {};
  Window window = "hamming";  ///< It tapers the ideal filter's taps.
  /// Whether the band that starts at frequency 0 passes. A Band also checks the number of cutoffs.
  std::variant<bool, Band> pass_zero = true;
  bool scale = true;  ///< Whether the gain in the middle of the first passband is made exactly 1.
  Tensor fs = 2;      ///< The sample rate, in the units of `cutoff` and `width`.
  DType dtype = default_precision();  ///< That of the taps.
};

/// The taps of a linear-phase filter, by the window method, on the device of `cutoff`. That is a
/// scalar or a rising vector of the frequencies at which passbands and stopbands meet.
BK_API Tensor firwin(std::int64_t numtaps, const Tensor& cutoff, const FirwinOptions& options = {});

/// A filter's output `y`, and the state `zf` from which it goes on with the next samples.
struct Filtered {
  Tensor y, zf;
  BK_FIELDS(y, zf)
};

/// The y with sum(a[j] y[n - j]) = sum(b[j] x[n - j]), starting from rest.
BK_API Tensor lfilter(const Tensor& b, const Tensor& a, const Tensor& x, int axis = -1);
/// The same from the state `zi` of the transposed direct form II. That has the shape of `x`, with
/// the filter's order along `axis`. Its other sizes may be 1.
BK_API Filtered lfilter(const Tensor& b, const Tensor& a, const Tensor& x, int axis,
                        const Tensor& zi);

/// A cascade of second-order sections, each a row (b0, b1, b2, a0, a1, a2) of `sos`. At high orders
/// it is far more accurate than `lfilter`.
BK_API Tensor sosfilt(const Tensor& sos, const Tensor& x, int axis = -1);
/// `zi` has a state as for `lfilter` for each section, along a further first axis.
BK_API Filtered sosfilt(const Tensor& sos, const Tensor& x, int axis, const Tensor& zi);

/// What `resample_poly` takes to lie beyond the ends of a signal.
enum class PadType : std::uint8_t {
  constant,
  mean,
  median,
  minimum,
  maximum,
  line,  ///< The line through the first sample and the last.
  edge,  ///< This and the rest are as for `pad`.
  reflect,
  symmetric,
  wrap,
};

/// For `resample_poly`.
struct ResampleOptions {
  int axis = 0;  ///< The first by default, as in SciPy.
  /// The window with which the low-pass filter is designed, or the taps of that filter.
  WindowOrSamples window = Window{"kaiser", {5.0}};
  PadType padtype = PadType::constant;  ///< What lies beyond the ends.
  Tensor cval = {};                     ///< The scalar for `PadType::constant`. Absent means 0.
};

/// `x` at `up / down` times its sample rate, by a polyphase filter that adds no delay. In lowest
/// terms, neither factor may be over 2^20.
BK_API Tensor resample_poly(const Tensor& x, std::int64_t up, std::int64_t down,
                            const ResampleOptions& options = {});

// Spectra.

/// The analytic signal of a real `x`: `x` plus i times its Hilbert transform. `x` is first cut, or
/// padded with zeros, to `length`.
BK_API Tensor hilbert(const Tensor& x, std::optional<std::int64_t> length = {}, int axis = -1);

/// What is fitted to each segment by least squares, and taken from it.
enum class Trend : std::uint8_t { none, constant, linear };
/// A Trend, or a function that is given the segments, whose samples are along the last axis.
using Detrend = std::variant<Trend, std::function<Tensor(const Tensor&)>>;

/// The units of a spectrum.
enum class Scaling : std::uint8_t {
  spectrum,  ///< A tone's peak gives its amplitude in `stft`, and its power in `welch`.
  density,   ///< Powers are per unit of frequency. SciPy's `stft` calls this "psd".
};

/// How `stft` continues each end of `a b c` by half a segment.
enum class Extension : std::uint8_t {
  none,
  zeros,     ///< 0 0 | a b c
  constant,  ///< a a | a b c
  even,      ///< c b | a b c
  odd,       ///< 2a-c 2a-b | a b c
};

/// For `stft`.
struct StftOptions {
  Tensor fs = 1.0;                          ///< The sample rate.
  WindowOrSamples window = Window("hann");  ///< Each segment is multiplied by it.
  /// The samples in a segment: by default 256, or those of the window. With a named window, it is
  /// cut to the signal's length.
  std::optional<std::int64_t> nperseg = {};
  std::optional<std::int64_t> noverlap = {};  ///< By default, half a segment.
  std::optional<std::int64_t> nfft = {};      ///< Segments are padded with zeros to this length.
  Detrend detrend = Trend::none;              ///< What is first taken from each segment.
  bool return_onesided = true;  ///< Whether a real signal's negative frequencies are left out.
  Extension boundary = Extension::zeros;  ///< How the ends are continued.
  bool padded = true;                     ///< Whether zeros fill up the last segment.
  int axis = -1;                          ///< That of the samples.
  Scaling scaling = Scaling::spectrum;    ///< The units of the result.
};

/// The `spectra` from `stft`, with the `frequencies` of their bins and the `times` of their
/// segments.
struct StftResult {
  Tensor frequencies, times;  ///< In float64.
  Tensor spectra;             ///< The frequencies are along `axis`, and the times a new last axis.
  BK_FIELDS(frequencies, times, spectra)
};

/// The short-time Fourier transform: the spectra of overlapping segments.
BK_API StftResult stft(const Tensor& x, const StftOptions& options = {});

/// How `welch` combines its segments. The median is corrected for its bias.
enum class Average : std::uint8_t { mean, median };

/// For `welch`. `fs`, `window`, `nperseg`, `noverlap`, `nfft`, `detrend`, `return_onesided`,
/// `scaling` and `axis` are as in StftOptions.
struct WelchOptions {
  Tensor fs = 1.0;
  WindowOrSamples window = Window("hann");
  std::optional<std::int64_t> nperseg = {};
  std::optional<std::int64_t> noverlap = {};
  std::optional<std::int64_t> nfft = {};
  Detrend detrend = Trend::constant;
  bool return_onesided = true;
  Scaling scaling = Scaling::density;
  int axis = -1;
  Average average = Average::mean;  ///< How the segments are combined.
};

/// What `welch` gives.
struct WelchResult {
  Tensor frequencies;  ///< In float64.
  Tensor power;        ///< The frequencies are along `axis`.
  BK_FIELDS(frequencies, power)
};

/// Welch's estimate of the power spectrum: the average over overlapping segments.
BK_API WelchResult welch(const Tensor& x, const WelchOptions& options = {});

}  // namespace bk::signal

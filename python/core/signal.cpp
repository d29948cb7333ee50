// The compiled part of bktensor.signal.

#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>

#include <cmath>

#include "calls.hpp"

namespace bk::python {
namespace {

using Length = std::optional<double>;
using TensorOrPair = std::variant<Tensor, std::pair<Tensor, Tensor>>;

/// The value of the option `called` that `given` names.
template <class T>
T choice_named(std::string_view called, std::string_view given,
               std::initializer_list<std::pair<std::string_view, T>> choices) {
  std::string names;
  for (const auto& [name, value] : choices) {
    if (name == given) return value;
    names += (names.empty() ? "'" : ", '") + std::string(name) + "'";
  }
  throw ValueError(std::string(called) + " '" + std::string(given) +
                   "' is not supported. Available: " + names);
}

/// SciPy's users often work out a count from a sample rate, and so pass a float.
int64_t whole_number(const char* called, double value) {
  if (value != std::floor(value) || std::abs(value) > 0x1p53)
    throw ValueError(std::string(called) + " must be a whole number of at most 2^53");
  return static_cast<int64_t>(value);
}

std::optional<int64_t> whole_number(const char* called, Length value) {
  return value ? std::optional(whole_number(called, *value)) : std::nullopt;
}

double window_parameter(nb::handle given) {
  const Tensor* x = as_tensor(given);
  if (x != nullptr && (detail::is_symbolic(*x) || detail::carries_gradient(*x)))
    throw TraceError("a window's parameters cannot be traced, batched or differentiated");
  return static_cast<double>(nb::float_(given));
}

/// From a name, a tuple of a name and parameters, or a number, which is a Kaiser window's beta.
std::optional<signal::Window> named_window(nb::handle given) {
  if (nb::isinstance<nb::str>(given)) return nb::cast<std::string>(given);
  if (PyNumber_Check(given.ptr()) != 0 && !nb::hasattr(given, "__len__"))
    return signal::Window("kaiser", {window_parameter(given)});
  if (!nb::isinstance<nb::tuple>(given) || nb::len(given) == 0 ||
      !nb::isinstance<nb::str>(given[0]))
    return {};
  signal::Window window(nb::cast<std::string>(given[0]));
  for (std::size_t i = 1; i < nb::len(given); ++i)
    window.parameters.push_back(window_parameter(given[i]));
  return window;
}

signal::WindowOrSamples window_beside(In x, nb::handle given) {
  if (const auto window = named_window(given)) return *window;
  Tensor samples = tensor_of(given, &x.device());
  if (samples.ndim() == 0) return signal::Window("kaiser", {window_parameter(given)});
  return samples;
}

signal::Detrend detrend_of(nb::handle given) {
  using enum signal::Trend;
  if (PyCallable_Check(given.ptr()) != 0) return tensor_function(given);
  if (!nb::bool_(given)) return none;
  return choice_named<signal::Trend>("detrend", nb::str(given).c_str(),
                                     {{"constant", constant}, {"linear", linear}});
}

/// Warns, as SciPy does, when the signal is too short for the segments that were asked for.
template <class Options>
void warn_if_cut(const char* function, In x, const Options& options) {
  if (options.axis < -x.ndim() || options.axis >= x.ndim()) return;
  const int64_t length = x.shape(options.axis);
  if (std::holds_alternative<signal::Window>(options.window) && length > 0 &&
      options.nperseg.value_or(256) > length) {
    warn_each(PyExc_UserWarning, function,
              {"nperseg is cut to the signal's length, " + std::to_string(length)});
  }
}

Tensor window_of(nb::handle window, int64_t length, bool periodic, std::optional<DType> dtype,
                 DeviceArgument place) {
  return lifted(signal::get_window)(
      window_called(window), length,
      periodic ? signal::Symmetry::periodic : signal::Symmetry::symmetric,
      dtype.value_or(precision_of(place)), place);
}

Tensor chirp_at(In t, In f0, In t1, In f1, std::string_view method, In phi, bool vertex_zero,
                bool is_complex) {
  using enum signal::Sweep;
  const auto sweep = choice_named<signal::Sweep>("chirp: method", method,
                                                 {{"linear", linear},
                                                  {"lin", linear},
                                                  {"li", linear},
                                                  {"quadratic", quadratic},
                                                  {"quad", quadratic},
                                                  {"q", quadratic},
                                                  {"logarithmic", logarithmic},
                                                  {"log", logarithmic},
                                                  {"lo", logarithmic},
                                                  {"hyperbolic", hyperbolic},
                                                  {"hyp", hyperbolic}});
  return signal::chirp(t, f0, t1, f1, {sweep, phi, vertex_zero, is_complex});
}

template <Tensor (*function)(In, In, const signal::ConvolveOptions&)>
Tensor convolved(In in1, In in2, std::string_view mode, std::string_view method,
                 std::optional<int> axis) {
  using signal::Method, signal::Mode;
  return function(
      in1, in2,
      {choice_named<Mode>("mode", mode,
                          {{"full", Mode::full}, {"same", Mode::same}, {"valid", Mode::valid}}),
       choice_named<Method>(
           "method", method,
           {{"auto", Method::automatic}, {"direct", Method::direct}, {"fft", Method::fft}}),
       axis});
}

Tensor designed_taps(int64_t numtaps, const Operand& cutoff, std::optional<double> width,
                     nb::handle window, const std::variant<bool, std::string>& pass_zero,
                     bool scale, const Operand& fs, std::optional<DType> dtype,
                     DeviceArgument place) {
  using enum signal::Band;
  Tensor edges = tensor_of(cutoff.object, place.object.is_none() ? nullptr : &device_of(place));
  if (!place.object.is_none()) edges = edges.to(device_of(place));
  signal::FirwinOptions options{.width = width,
                                .window = window_called(window),
                                .scale = scale,
                                .dtype = dtype.value_or(precision_of(place))};
  if (!fs.object.is_none()) options.fs = tensor_of(fs.object, &edges.device());
  if (const auto* band = std::get_if<std::string>(&pass_zero)) {
    options.pass_zero = choice_named<signal::Band>("firwin: pass_zero", *band,
                                                   {{"lowpass", lowpass},
                                                    {"highpass", highpass},
                                                    {"bandpass", bandpass},
                                                    {"bandstop", bandstop}});
  } else {
    options.pass_zero = std::get<bool>(pass_zero);
  }
  return unlocked_on(edges, [&](In x) { return signal::firwin(numtaps, x, options); });
}

/// As in SciPy, the last state is given only to those who gave a first one.
TensorOrPair with_state_if(In zi, const signal::Filtered& result) {
  return zi.has_value() ? TensorOrPair(std::pair(result.y, result.zf)) : result.y;
}

Tensor resampled(const Operand& given, double up, double down, int axis, nb::handle window,
                 std::string_view padtype, const Operand& cval) {
  using signal::PadType;
  const Tensor samples = tensor_of(given.object);
  const signal::ResampleOptions options{axis, window_beside(samples, window),
                                        choice_named<PadType>("resample_poly: padtype", padtype,
                                                              {{"constant", PadType::constant},
                                                               {"mean", PadType::mean},
                                                               {"median", PadType::median},
                                                               {"minimum", PadType::minimum},
                                                               {"maximum", PadType::maximum},
                                                               {"line", PadType::line},
                                                               {"edge", PadType::edge},
                                                               {"reflect", PadType::reflect},
                                                               {"symmetric", PadType::symmetric},
                                                               {"wrap", PadType::wrap}}),
                                        tensor_of(cval.object, &samples.device())};
  const Unlocked unlocked;
  return signal::resample_poly(samples, whole_number("up", up), whole_number("down", down),
                               options);
}

std::tuple<Tensor, Tensor, Tensor> short_time_spectra(
    const Operand& given, const Operand& fs, nb::handle window, Length nperseg, Length noverlap,
    Length nfft, nb::handle detrend, bool onesided, std::optional<std::string_view> boundary,
    bool padded, int axis, std::string_view scaling) {
  using signal::Extension, signal::Scaling;
  const Tensor x = tensor_of(given.object);
  const Extension extension = !boundary
                                  ? Extension::none
                                  : choice_named<Extension>("stft: boundary", *boundary,
                                                            {{"zeros", Extension::zeros},
                                                             {"constant", Extension::constant},
                                                             {"even", Extension::even},
                                                             {"odd", Extension::odd}});
  const signal::StftOptions options{
      tensor_of(fs.object, &x.device()),
      window_beside(x, window),
      whole_number("nperseg", nperseg),
      whole_number("noverlap", noverlap),
      whole_number("nfft", nfft),
      detrend_of(detrend),
      onesided,
      extension,
      padded,
      axis,
      choice_named<Scaling>("stft: scaling", scaling,
                            {{"spectrum", Scaling::spectrum}, {"psd", Scaling::density}})};
  warn_if_cut("stft", x, options);
  const Unlocked unlocked;
  const auto [frequencies, times, spectra] = signal::stft(x, options);
  return {frequencies, times, spectra};
}

std::pair<Tensor, Tensor> power_spectrum(const Operand& given, const Operand& fs, nb::handle window,
                                         Length nperseg, Length noverlap, Length nfft,
                                         nb::handle detrend, bool onesided,
                                         std::string_view scaling, int axis,
                                         std::string_view average) {
  using signal::Average, signal::Scaling;
  const Tensor x = tensor_of(given.object);
  const signal::WelchOptions options{
      tensor_of(fs.object, &x.device()),
      window_beside(x, window),
      whole_number("nperseg", nperseg),
      whole_number("noverlap", noverlap),
      whole_number("nfft", nfft),
      detrend_of(detrend),
      onesided,
      choice_named<Scaling>("welch: scaling", scaling,
                            {{"density", Scaling::density}, {"spectrum", Scaling::spectrum}}),
      axis,
      choice_named<Average>("welch: average", average,
                            {{"mean", Average::mean}, {"median", Average::median}})};
  warn_if_cut("welch", x, options);
  const Unlocked unlocked;
  const auto [frequencies, power] = signal::welch(x, options);
  return {frequencies, power};
}

}  // namespace

signal::Window window_called(nb::handle given) {
  if (const auto window = named_window(given)) return *window;
  throw ValueError("window must be a name, a tuple of a name and its parameters, or a number");
}

void bind_signal(nb::module_ module) {
  const auto dtype = optional_argument("dtype"), device = optional_argument("device");
  module.def("get_window", window_of, "window"_a, "Nx"_a, "fftbins"_a = true, nb::kw_only(), dtype,
             device,
             "A window by its name, or a tuple of its name and parameters. It is periodic, or "
             "without fftbins symmetric.");
  module.def("chirp", lifted(chirp_at), "t"_a, "f0"_a, "t1"_a, "f1"_a, "method"_a = "linear",
             "phi"_a = 0, "vertex_zero"_a = true, nb::kw_only(), "complex"_a = false,
             "A cosine whose frequency sweeps from f0 at time 0 to f1 at t1. phi is in degrees.");
  const auto sliding = [&](const char* name, decltype(&convolved<signal::convolve>) function,
                           const char* doc) {
    module.def(name, lifted(function), "in1"_a, "in2"_a, "mode"_a = "full", "method"_a = "auto",
               nb::kw_only(), optional_argument("axis"), doc);
  };
  sliding("convolve", convolved<signal::convolve>,
          "The convolution of two vectors, or of two batches of them along an axis.");
  sliding("correlate", convolved<signal::correlate>,
          "The convolution of in1 with in2 reversed and conjugated.");
  module.def("firwin", designed_taps, "numtaps"_a, "cutoff"_a, nb::kw_only(),
             optional_argument("width"), "window"_a = "hamming", "pass_zero"_a = true,
             "scale"_a = true, optional_argument("fs"), dtype, device,
             "The taps of a linear-phase filter whose bands meet at the cutoffs.");
  module.def(
      "lfilter", lifted(+[](In b, In a, In x, int axis, In zi) {
        return with_state_if(zi, signal::lfilter(b, a, x, axis, zi));
      }),
      "b"_a, "a"_a, "x"_a, "axis"_a = -1, optional_argument("zi"),
      "x filtered by the ratio of polynomials b / a. Given a first state zi, also the last one.");
  module.def("sosfilt", lifted(+[](In sos, In x, int axis, In zi) {
               return with_state_if(zi, signal::sosfilt(sos, x, axis, zi));
             }),
             "sos"_a, "x"_a, "axis"_a = -1, optional_argument("zi"),
             "x filtered by second-order sections. Given a first state zi, also the last one.");
  module.def("resample_poly", resampled, "x"_a, "up"_a, "down"_a, "axis"_a = 0,
             "window"_a = nb::make_tuple("kaiser", 5.0), "padtype"_a = "constant",
             optional_argument("cval"),
             "x at up / down times its sample rate. An array as the window is the filter's taps.");
  module.def("hilbert", lifted(signal::hilbert), "x"_a, optional_argument("N"), "axis"_a = -1,
             "The analytic signal of a real x, whose imaginary part is the Hilbert transform.");
  module.def("stft", short_time_spectra, "x"_a, "fs"_a = 1.0, "window"_a = "hann_periodic",
             "nperseg"_a.none() = 256, optional_argument("noverlap"), optional_argument("nfft"),
             "detrend"_a.none() = false, "return_onesided"_a = true, "boundary"_a.none() = "zeros",
             "padded"_a = true, "axis"_a = -1, "scaling"_a = "spectrum",
             "The frequencies, the times, and the spectra of overlapping segments of x.");
  module.def("welch", power_spectrum, "x"_a, "fs"_a = 1.0, "window"_a = "hann_periodic",
             optional_argument("nperseg"), optional_argument("noverlap"), optional_argument("nfft"),
             "detrend"_a.none() = "constant", "return_onesided"_a = true, "scaling"_a = "density",
             "axis"_a = -1, "average"_a = "mean",
             "The frequencies, and the power at each, averaged over overlapping segments of x.");
}

}  // namespace bk::python

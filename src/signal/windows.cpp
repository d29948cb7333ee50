// Windows. They depend on no tensor, so their samples are worked out on the host. Most are in
// F. J. Harris, "On the use of windows for harmonic analysis with the discrete Fourier transform"
// (1978).

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <functional>
#include <numbers>
#include <span>

#include "bk/ops/creation.hpp"
#include "bk/ops/elementwise.hpp"
#include "bk/ops/fft.hpp"
#include "bk/ops/reduce.hpp"
#include "bk/ops/shape.hpp"
#include "bk/signal.hpp"
#include "src/core/fail.hpp"

namespace bk::signal {

using detail::fail;

namespace {

using std::numbers::pi;
using Parameters = std::span<const double>;

constexpr std::int64_t max_window_length = std::int64_t{1} << 32;
/// Taylor's coefficients take time as the square of their count. Designs have a handful.
constexpr double max_taylor_sidelobes = 1000;

/// The symmetric window to make, of two samples or more.
struct Aperture {
  std::int64_t length;
  Device& device;

  double size() const { return static_cast<double>(length); }
  /// The distance from the middle to either end, in samples.
  double half() const { return (size() - 1) / 2; }

  /// `height(x)` at each sample, where x is 0 in the middle and 1 at both ends.
  Tensor sampled(const std::function<double(double)>& height) const {
    std::vector<double> samples(length);
    for (std::int64_t i = 0; 2 * i < length; ++i)
      samples[i] = samples[length - 1 - i] = height(1 - static_cast<double>(i) / half());
    return asarray(samples, device);
  }
};

double cosine_series(Parameters weights, double angle) {
  double total = 0;
  for (std::size_t k = 0; k < weights.size(); ++k)
    total += weights[k] * std::cos(static_cast<double>(k) * angle);
  return total;
}

Tensor sum_of_cosines(const Aperture& aperture, const std::vector<double>& weights) {
  return aperture.sampled([&](double x) { return cosine_series(weights, pi * x); });
}

/// I0(x) by its power series, whose terms are all positive. For a window's arguments this is
/// several times as quick as `std::cyl_bessel_i`, and `resample_poly` makes a window on each call.
double bessel_i0(double x) {
  double total = 1, term = 1;
  for (int k = 1; term > total * 0x1p-54; ++k) total += term *= x * x / (4.0 * k * k);
  return total;
}

Tensor kaiser_window(const Aperture& aperture, Parameters given) {
  const double beta = given[0], peak = bessel_i0(beta);
  if (!std::isfinite(peak)) fail<ValueError>("get_window: kaiser's beta of {} overflows", given[0]);
  return aperture.sampled([&](double x) { return bessel_i0(beta * std::sqrt(1 - x * x)) / peak; });
}

Tensor tukey_window(const Aperture& aperture, Parameters given) {
  const double tapered = std::clamp(given[0], 0.0, 1.0);
  return aperture.sampled(
      [&](double x) { return x <= 1 - tapered ? 1 : (1 - std::cos(pi * (1 - x) / tapered)) / 2; });
}

Tensor gaussian_window(const Aperture& aperture, Parameters given) {
  if (given[0] == 0) fail<ValueError>("get_window: gaussian's std is 0");
  return aperture.sampled(
      [&](double x) { return std::exp(-std::pow(x * aperture.half() / given[0], 2) / 2); });
}

/// The pattern of a uniform aperture, with its first `nbar - 1` zeros moved so that the sidelobes
/// between them are `sll` decibels down (T. T. Taylor, "Design of line-source antennas for narrow
/// beamwidth and low side lobes", 1955).
Tensor taylor_window(const Aperture& aperture, Parameters given) {
  const double nbar = given[0], level = given[1];
  if (nbar < 1 || nbar > max_taylor_sidelobes || nbar != std::floor(nbar)) {
    fail<ValueError>("get_window: taylor's nbar must be a whole number from 1 to {}, not {}",
                     max_taylor_sidelobes, nbar);
  }
  if (level < 0) fail<ValueError>("get_window: taylor's sll of {} dB is negative", level);
  const double a = std::acosh(std::pow(10, level / 20)) / pi;
  const auto squared_zero = [&](double n) {
    return nbar * nbar * (a * a + std::pow(n - 0.5, 2)) / (a * a + std::pow(nbar - 0.5, 2));
  };
  std::vector<double> weights(static_cast<std::size_t>(nbar), 1);
  for (int m = 1; m < nbar; ++m) {
    weights[m] = m % 2 == 1 ? 1 : -1;
    for (int n = 1; n < nbar; ++n)
      weights[m] *= (1 - m * m / squared_zero(n)) / (n == m ? 1 : 1 - 1.0 * m * m / (n * n));
  }
  const double peak = given[2] != 0 ? cosine_series(weights, 0) : 1;
  return aperture.sampled([&](double x) {
    return cosine_series(weights, 2 * pi * x * aperture.half() / aperture.size()) / peak;
  });
}

/// Dolph's window, whose spectrum is a Chebyshev polynomial, with every sidelobe `at` decibels
/// down.
Tensor chebyshev_window(const Aperture& aperture, Parameters given) {
  const double order = aperture.size() - 1, ratio = std::pow(10, std::abs(given[0]) / 20);
  if (!std::isfinite(ratio)) fail<ValueError>("get_window: chebwin's {} dB overflows", given[0]);
  const double stretch = std::cosh(std::acosh(ratio) / order);
  std::vector<std::complex<double>> spectrum(aperture.length / 2 + 1);
  for (std::size_t bin = 0; bin < spectrum.size(); ++bin) {
    const double angle = pi * static_cast<double>(bin) / aperture.size();
    const double x = stretch * std::cos(angle);
    const double height = x > 1 ? std::cosh(order * std::acosh(x)) : std::cos(order * std::acos(x));
    // The phase delays the window by half its order.
    spectrum[bin] = (bin % 2 == 0 ? height : -height) * std::polar(1.0, angle);
  }
  const Tensor window = fft::irfft(asarray(spectrum, aperture.device), {.length = aperture.length});
  return window / max(window);
}

struct WindowKind {
  std::vector<std::string_view> names;
  std::vector<std::string_view> parameters;
  std::vector<double> defaults;  ///< Of the last parameters.
  std::function<Tensor(const Aperture&, Parameters)> make;
};

WindowKind of_cosines(std::vector<std::string_view> names, const std::vector<double>& weights) {
  return {std::move(names), {}, {}, [weights](const Aperture& aperture, Parameters) {
            return sum_of_cosines(aperture, weights);
          }};
}

/// `height` takes x as in `sampled`, and the length.
WindowKind of_shape(std::vector<std::string_view> names, double (*height)(double, double)) {
  return {std::move(names), {}, {}, [height](const Aperture& aperture, Parameters) {
            return aperture.sampled([&](double x) { return height(x, aperture.size()); });
          }};
}

const std::vector<WindowKind>& window_kinds() {
  static const std::vector<WindowKind> kinds{
      of_cosines({"boxcar", "box", "ones", "rect", "rectangular"}, {1}),
      of_shape({"bartlett", "bart", "brt"}, [](double x, double) { return 1 - x; }),
      of_shape({"triang", "triangle", "tri"},
               [](double x, double n) { return 1 - x * (n - 1) / (n + std::fmod(n, 2)); }),
      of_shape({"cosine", "halfcosine"},
               [](double x, double n) { return std::cos(pi / 2 * x * (n - 1) / n); }),
      of_cosines({"hann", "han"}, {0.5, 0.5}),
      of_cosines({"hamming", "hamm", "ham"}, {0.54, 0.46}),
      of_cosines({"blackman", "black", "blk"}, {0.42, 0.5, 0.08}),
      of_cosines({"blackmanharris", "blackharr", "bkh"}, {0.35875, 0.48829, 0.14128, 0.01168}),
      of_cosines({"nuttall", "nutl", "nut"}, {0.3635819, 0.4891775, 0.1365995, 0.0106411}),
      of_cosines({"flattop", "flat", "flt"},
                 {0.21557895, 0.41663158, 0.277263158, 0.083578947, 0.006947368}),
      {{"kaiser", "ksr"}, {"beta"}, {}, kaiser_window},
      {{"tukey", "tuk"}, {"alpha"}, {0.5}, tukey_window},
      {{"gaussian", "gauss", "gss"}, {"std"}, {}, gaussian_window},
      {{"taylor", "taylorwin"}, {"nbar", "sll", "norm"}, {4, 30, 1}, taylor_window},
      {{"chebwin", "cheb"}, {"at"}, {}, chebyshev_window}};
  return kinds;
}

const WindowKind& kind_called(std::string_view name) {
  for (const WindowKind& kind : window_kinds()) {
    if (std::ranges::count(kind.names, name) != 0) return kind;
  }
  fail<ValueError>("get_window: there is no window \"{}\". Available: {}", name,
                   fmt::format("{}", fmt::join(window_names(), ", ")));
}

std::vector<double> with_defaults(const WindowKind& kind, std::vector<double> given) {
  const auto missing = std::ssize(kind.parameters) - std::ssize(given);
  if (missing < 0 || missing > std::ssize(kind.defaults)) {
    fail<ValueError>("get_window: {} takes the parameters ({}), and was given {}", kind.names[0],
                     fmt::format("{}", fmt::join(kind.parameters, ", ")), given.size());
  }
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (!std::isfinite(given[i]))
      fail<ValueError>("get_window: {}'s {} is {}", kind.names[0], kind.parameters[i], given[i]);
  }
  given.insert(given.end(), kind.defaults.end() - missing, kind.defaults.end());
  return given;
}

bool remove_suffix(std::string_view& name, std::string_view suffix) {
  if (!name.ends_with(suffix)) return false;
  name.remove_suffix(suffix.size());
  return true;
}

}  // namespace

Tensor get_window(const Window& window, std::int64_t length, Symmetry symmetry, DType dtype,
                  Device& device) {
  std::string_view called = window.name;
  if (remove_suffix(called, "_symmetric")) {
    symmetry = Symmetry::symmetric;
  } else if (remove_suffix(called, "_periodic")) {
    symmetry = Symmetry::periodic;
  }
  const WindowKind& kind = kind_called(called);
  const std::vector<double> parameters = with_defaults(kind, window.parameters);
  if (length < 0 || length > max_window_length)
    fail<ValueError>("get_window: the length {} is negative, or over 2^32", length);
  if (!detail::is_inexact(dtype))
    fail<TypeError>("get_window: the dtype must be floating or complex, not {}", name(dtype));
  if (length <= 1) return ones({length}, dtype, device);
  const Aperture aperture{symmetry == Symmetry::periodic ? length + 1 : length, device};
  return astype(slice_axis(kind.make(aperture, parameters), 0, {0, length}), dtype);
}

std::vector<std::string_view> window_names() {
  std::vector<std::string_view> names;
  for (const WindowKind& kind : window_kinds()) names.push_back(kind.names[0]);
  return names;
}

}  // namespace bk::signal

// Fourier transforms of any length, in long double.

#include <complex>
#include <functional>
#include <numbers>
#include <numeric>

#include "textbook.hpp"

namespace bk::reference {
namespace {

using plugin::FftKind;
using std::int64_t;
using Complex = std::complex<long double>;
using Line = std::vector<Complex>;

/// Cooley and Tukey's recursion on the least prime factor. For a prime length it is the plain sum.
/// `roots` are the roots of unity for some multiple of the length.
Line dft(const Line& signal, const Line& roots) {
  const std::size_t length = signal.size();
  if (length == 1) return signal;
  std::size_t factor = 2;
  while (length % factor != 0) ++factor;
  Line spectrum(length);
  Line part(length / factor);
  for (std::size_t phase = 0; phase < factor; ++phase) {
    for (std::size_t i = 0; i < part.size(); ++i) part[i] = signal[i * factor + phase];
    const Line bins = dft(part, roots);
    for (std::size_t k = 0; k < length; ++k)
      spectrum[k] += bins[k % bins.size()] * roots[phase * k % length * (roots.size() / length)];
  }
  return spectrum;
}

/// Makes a half spectrum whole, by the symmetry that a real signal gives it.
void mirror(Line& bins, std::size_t length) {
  bins.resize(length);
  for (std::size_t k = 0; 2 * k <= length; ++k) {
    const std::size_t opposite = (length - k) % length;
    bins[opposite] = opposite == k ? Complex(bins[k].real()) : std::conj(bins[k]);
  }
}

int64_t count(const int64_t* begin, const int64_t* end) {
  return std::accumulate(begin, end, int64_t{1}, std::multiplies<>());
}

/// Transforms each line of `values` along one axis, which then has `kept` elements.
void transform_axis(Line& values, Shape& shape, int axis, int64_t length, int64_t kept,
                    const plugin::Fft& work) {
  const bool forward = work.kind == FftKind::forward || work.kind == FftKind::real_forward;
  Line roots;
  for (int64_t k = 0; k < length; ++k)
    roots.push_back(
        std::polar(1.0L, (forward ? -2 : 2) * std::numbers::pi_v<long double> * k / length));
  const int64_t inner = count(shape.begin() + axis + 1, shape.end());
  const int64_t lines = std::ssize(values) / shape[axis];
  Line result(static_cast<std::size_t>(lines * kept));
  for (int64_t number = 0; number < lines; ++number) {
    Line line;
    for (int64_t i = 0; i < shape[axis]; ++i)
      line.push_back(values[(number / inner * shape[axis] + i) * inner + number % inner]);
    if (work.kind == FftKind::real_backward && axis == work.axes.back())
      mirror(line, static_cast<std::size_t>(length));
    line = dft(line, roots);
    for (int64_t i = 0; i < kept; ++i)
      result[(number / inner * kept + i) * inner + number % inner] = line[i];
  }
  values = std::move(result);
  shape[axis] = kept;
}

template <class T>
void transform_as(const plugin::Fft& work, const T* input, T* output) {
  const bool from_real = work.kind == FftKind::real_forward;
  const bool to_real = work.kind == FftKind::real_backward;
  Shape shape = to_real ? work.spectrum_shape() : work.shape;
  const Shape result_shape = to_real ? work.shape : work.spectrum_shape();
  Line values(static_cast<std::size_t>(count(shape.begin(), shape.end())));
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = from_real ? Complex(input[i]) : Complex(input[2 * i], input[2 * i + 1]);
  for (const int64_t listed : work.axes) {
    const auto axis = static_cast<int>(listed);
    transform_axis(values, shape, axis, work.shape[axis], result_shape[axis], work);
  }
  for (const Complex& value : values) {
    *output++ = static_cast<T>(value.real());
    if (!to_real) *output++ = static_cast<T>(value.imag());
  }
}

}  // namespace

void compute(const plugin::Fft& work, const plugin::Arguments& arguments) {
  if (work.precision == float32)
    return transform_as(work, static_cast<const float*>(arguments.buffers[0]),
                        static_cast<float*>(arguments.buffers[1]));
  transform_as(work, static_cast<const double*>(arguments.buffers[0]),
               static_cast<double*>(arguments.buffers[1]));
}

}  // namespace bk::reference

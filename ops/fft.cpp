#include "bk/ops/fft.hpp"

#include <algorithm>
#include <cmath>

#include "bk/ops/creation.hpp"
#include "bk/ops/elementwise.hpp"
#include "bk/ops/rearrange.hpp"
#include "bk/ops/shape.hpp"
#include "ops/host_work.hpp"
#include "ops/operands.hpp"
#include "src/core/fail.hpp"

namespace bk::fft {

using namespace detail;
using plugin::FftKind;

namespace {

/// `x` cut, or padded with zeros, to `shape`.
Tensor fitted(const Tensor& x, const Shape& shape) {
  if (x.shape() == shape) return x;
  std::vector<Slice> kept;
  std::vector<Padding> added;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    kept.push_back({.stop = shape[axis]});
    added.push_back({.after = std::max<std::int64_t>(shape[axis] - x.shape(axis), 0)});
  }
  return pad(slice(x, kept), added);
}

Tensor transform(const Formula& name, FftKind kind, const Tensor& x, const Shape& axes,
                 const Shape& lengths, Norm norm) {
  if (kind == FftKind::real_forward) require_real(name.name, x);
  const DType precision = x.dtype() <= uint64 ? float64 : widened(real_dtype(x.dtype()));
  const DType spectrum_dtype = promote_types(precision, complex64);
  if (axes.empty() && kind >= FftKind::real_forward)
    fail<ValueError>("{}: there is no axis to transform in {}", name.name, describe(x));
  if (axes.empty()) return astype(x, spectrum_dtype);

  plugin::Fft work{kind, precision, x.shape(), axes};
  double points = 1;
  Shape options{static_cast<int>(kind)};
  for (int i = 0; i < axes.size(); ++i) {
    std::int64_t& length = work.shape[static_cast<int>(axes[i])];
    if (!lengths.empty()) length = lengths[i];
    if (lengths.empty() && kind == FftKind::real_backward && i == axes.size() - 1)
      length = 2 * (length - 1);
    if (length < 1)
      fail<ValueError>("{}: the length {} on axis {} of {} is less than 1", name.name, length,
                       axes[i], describe(x));
    points *= static_cast<double>(length);
    options[0] |= std::int64_t{axis_bit(static_cast<int>(axes[i]))} << 2;
  }
  options.push_back(axes.back());

  const bool forward = kind == FftKind::forward || kind == FftKind::real_forward;
  const Shape shape = forward ? work.spectrum_shape() : work.shape;
  const DType dtype = kind == FftKind::real_backward ? precision : spectrum_dtype;
  if (element_count(work.shape) == 0) return zeros(shape, dtype, x.device());
  const Tensor input = dense(fitted(x, forward ? work.shape : work.spectrum_shape()),
                             kind == FftKind::real_forward ? precision : spectrum_dtype);
  Tensor result = call_on(name, &Device::prepare_fft, work, input, shape, dtype, options);
  if (norm != (forward ? Norm::backward : Norm::forward))
    result *= 1 / (norm == Norm::ortho ? std::sqrt(points) : points);
  return result;
}

Tensor along_axis(const Formula& name, FftKind kind, const Tensor& x, const FftOptions& options) {
  return transform(name, kind, x, {normalize_axis(name.name, options.axis, x.ndim())},
                   options.length ? Shape{*options.length} : Shape{}, options.norm);
}

Tensor along_axes(const Formula& name, FftKind kind, const Tensor& x, const FftnOptions& options) {
  Shape axes = normalize_axes(name.name, options.axes, x.ndim());
  while (!options.axes.list() && !options.lengths.empty() && axes.size() > options.lengths.size())
    axes.erase(0);
  if (!options.lengths.empty() && options.lengths.size() != axes.size()) {
    fail<ValueError>("{}: the lengths {} do not match the axes {} of {}", name.name,
                     to_string(options.lengths), to_string(axes), describe(x));
  }
  return transform(name, kind, x, axes, options.lengths, options.norm);
}

Tensor shifted(std::string_view op, Tensor x, const Axes& axes, int direction) {
  for (const int axis : normalize_axes(op, axes, x.ndim()))
    x = roll(x, direction * (x.shape(axis) / 2), axis);
  return x;
}

Tensor frequencies(std::string_view op, std::int64_t length, double spacing, bool halved,
                   DType dtype, Device& device) {
  if (length < 1 || spacing == 0)
    fail<ValueError>("{}: the length {} must be positive, and the spacing {} not 0", op, length,
                     spacing);
  if (!is_floating(dtype))
    fail<TypeError>("{}: the dtype must be floating, not {}", op, name(dtype));
  const Tensor bins = arange(halved ? length / 2 + 1 : length, int64, device);
  return astype((halved ? bins : where(bins * 2 < length, bins, bins - length)) /
                    (static_cast<double>(length) * spacing),
                dtype);
}

}  // namespace

Tensor fft(const Tensor& signal, const FftOptions& options) {
  static constexpr Formula name{"fft", nullptr};
  return along_axis(name, FftKind::forward, signal, options);
}

Tensor fftn(const Tensor& signal, const FftnOptions& options) {
  static constexpr Formula name{"fftn", nullptr};
  return along_axes(name, FftKind::forward, signal, options);
}

Tensor ifft(const Tensor& spectrum, const FftOptions& options) {
  static constexpr Formula name{"ifft", nullptr};
  return along_axis(name, FftKind::backward, spectrum, options);
}

Tensor ifftn(const Tensor& spectrum, const FftnOptions& options) {
  static constexpr Formula name{"ifftn", nullptr};
  return along_axes(name, FftKind::backward, spectrum, options);
}

Tensor rfft(const Tensor& signal, const FftOptions& options) {
  static constexpr Formula name{"rfft", nullptr};
  return along_axis(name, FftKind::real_forward, signal, options);
}

Tensor rfftn(const Tensor& signal, const FftnOptions& options) {
  static constexpr Formula name{"rfftn", nullptr};
  return along_axes(name, FftKind::real_forward, signal, options);
}

Tensor irfft(const Tensor& spectrum, const FftOptions& options) {
  static constexpr Formula name{"irfft", nullptr};
  return along_axis(name, FftKind::real_backward, spectrum, options);
}

Tensor irfftn(const Tensor& spectrum, const FftnOptions& options) {
  static constexpr Formula name{"irfftn", nullptr};
  return along_axes(name, FftKind::real_backward, spectrum, options);
}

Tensor fftshift(const Tensor& x, const Axes& axes) { return shifted("fftshift", x, axes, 1); }
Tensor ifftshift(const Tensor& x, const Axes& axes) { return shifted("ifftshift", x, axes, -1); }

Tensor fftfreq(std::int64_t length, double spacing, DType dtype, Device& device) {
  return frequencies("fftfreq", length, spacing, false, dtype, device);
}

Tensor rfftfreq(std::int64_t length, double spacing, DType dtype, Device& device) {
  return frequencies("rfftfreq", length, spacing, true, dtype, device);
}

}  // namespace bk::fft

// The Fourier transforms, as Calls, with their rules for grad and vmap.

#include "bk/ops/fft.hpp"

#include <algorithm>
#include <cmath>

#include "bk/ops/creation.hpp"
#include "bk/ops/elementwise.hpp"
#include "bk/ops/rearrange.hpp"
#include "bk/ops/shape.hpp"
#include "ops/index.hpp"
#include "ops/operands.hpp"
#include "ops/rules.hpp"
#include "src/core/call.hpp"
#include "src/core/fail.hpp"

namespace bk::fft {

using namespace detail;
using plugin::FftKind;

namespace {

/// `x` cut, or padded with zeros, to `shape`.
Tensor fitted(const Tensor& x, const Shape& shape) {
  std::vector<Slice> kept;
  std::vector<Padding> added;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    kept.push_back({.stop = shape[axis]});
    added.push_back({.after = std::max<std::int64_t>(shape[axis] - x.shape(axis), 0)});
  }
  return pad(slice(x, kept), added);
}

Tensor fourier(std::string_view op, FftKind kind, const Tensor& x, const Shape& axes,
               const Shape& lengths, Norm norm);

/// How often each bin of a half spectrum occurs in the whole one.
Tensor multiplicity(const Tensor& half, int axis, std::int64_t length) {
  const Tensor bins = coordinates(half, axis);
  return astype(where(logical_or(bins == 0, 2 * bins == length), 1, 2), real_dtype(half.dtype()));
}

/// The norm that gives the opposite transform the factor that `norm` gives this one.
Norm same_factor(Norm norm) {
  return norm == Norm::ortho ? norm : norm == Norm::forward ? Norm::backward : Norm::forward;
}

/// The adjoint of a transform is the opposite one with the same factor.
Tensor adjoint(std::string_view op, FftKind kind, const Tensor& g, const Shape& axes,
               const Shape& lengths, Norm norm) {
  const auto opposite = [&](FftKind other, const Tensor& x) {
    return fourier(op, other, x, axes, lengths, same_factor(norm));
  };
  const auto halved = static_cast<int>(axes.back());
  if (kind == FftKind::forward) return opposite(FftKind::backward, g);
  if (kind == FftKind::backward) return opposite(FftKind::forward, g);
  if (kind == FftKind::real_forward)
    return opposite(FftKind::real_backward, g / multiplicity(g, halved, lengths.back()));
  const Tensor half = opposite(FftKind::real_forward, g);
  return half * multiplicity(half, halved, lengths.back());
}

/// `input` has the very shape that `work` reads.
Tensor fourier_transformed(std::string_view op, const plugin::Fft& work, const Tensor& input,
                           Norm norm) {
  Shape lengths;
  Shape later_axes;
  for (const std::int64_t axis : work.axes) {
    lengths.push_back(work.shape[static_cast<int>(axis)]);
    later_axes.push_back(axis + 1);
  }
  return transform(
      op, {input},
      {.run = [=, kind = work.kind,
               axes = work.axes](Inputs x) { return fourier(op, kind, x[0], axes, lengths, norm); },
       .batched =
           [&](const Batch& x) { return fourier(op, work.kind, x[0], later_axes, lengths, norm); },
       .derivative =
           linear([op, kind = work.kind, axes = work.axes, lengths, norm](const Tensor& g) {
             return adjoint(op, kind, g, axes, lengths, norm);
           })});
}

/// Whether a large transform would pad `shape` so much that most lines along its last axis were
/// zeros, as for the kernel of a convolution. That axis is then better done before the padding.
bool is_mostly_empty_lines(const Shape& shape, const plugin::Fft& work) {
  constexpr std::int64_t min_points = 1 << 14;
  const AxisMask across = ~axis_bit(static_cast<int>(work.axes.back()));
  return element_count(work.shape) >= min_points &&
         2 * element_count(shape, across) <= element_count(work.shape, across);
}

Shape without_last(const Shape& list) { return std::vector(list.begin(), list.end() - 1); }

Tensor fourier(std::string_view op, FftKind kind, const Tensor& x, const Shape& axes,
               const Shape& lengths, Norm norm) {
  if (kind == FftKind::real_forward) require_real(op, x);
  const TensorData& data = data_of(x);
  const DType precision = is_inexact(data.dtype) ? widened(real_dtype(data.dtype)) : float64;
  const DType spectrum_dtype = precision == float64 ? complex128 : complex64;
  if (axes.empty() && is_real(kind))
    fail<ValueError>("{}: there is no axis to transform in {}", op, describe(x));
  if (axes.empty()) return astype(x, spectrum_dtype);

  // Filled entry by entry, since copying whole Shapes would show in the time of a short transform.
  plugin::Fft work{kind, precision, {}, {}};
  ResultType type{{}, kind == FftKind::real_backward ? precision : spectrum_dtype};
  for (const std::int64_t size : data.shape) {
    work.shape.push_back(size);
    type.shape.push_back(size);
  }
  bool resizes = false;
  for (int i = 0; i < axes.size(); ++i) {
    const auto axis = static_cast<int>(axes[i]);
    const bool halved = is_real(kind) && i == axes.size() - 1;
    const bool reads_half = halved && kind == FftKind::real_backward;
    const std::int64_t given = work.shape[axis];
    const std::int64_t length = !lengths.empty() ? lengths[i]
                                : reads_half     ? 2 * (given - 1)
                                                 : given;
    if (length < 1)
      fail<ValueError>("{}: the length {} on axis {} of {} is less than 1", op, length, axis,
                       describe(x));
    work.axes.push_back(axis);
    work.shape[axis] = length;
    type.shape[axis] = halved && !reads_half ? length / 2 + 1 : length;
    resizes = resizes || given != (reads_half ? length / 2 + 1 : length);
  }

  const bool forward = kind == FftKind::forward || kind == FftKind::real_forward;
  if (data.size == 0 && std::ranges::count(work.shape, 0) != 0)
    return zeros(type.shape, type.dtype, x.device());
  if (resizes && kind != FftKind::real_backward && is_mostly_empty_lines(data.shape, work)) {
    const Tensor lines = fourier(op, kind, x, {axes.back()}, {lengths.back()}, norm);
    return fourier(op, forward ? FftKind::forward : kind, lines, without_last(axes),
                   without_last(lengths), norm);
  }
  Tensor resized;
  if (resizes)
    resized = fitted(x, kind == FftKind::real_backward ? work.spectrum_shape() : work.shape);
  const Tensor& sized = resizes ? resized : x;
  if (is_transformed(sized)) return fourier_transformed(op, work, sized, norm);
  // A copy of the handle would show in the time of a short transform.
  const DType read = kind == FftKind::real_forward ? precision : spectrum_dtype;
  const Tensor copy = is_dense(sized, read) ? Tensor() : dense(sized, read);
  Tensor result =
      submit_call(op, work, Fallback::host, std::span(copy.has_value() ? &copy : &sized, 1), type);
  if (norm != (forward ? Norm::backward : Norm::forward)) {
    double points = 1;
    for (const std::int64_t axis : axes)
      points *= static_cast<double>(work.shape[static_cast<int>(axis)]);
    result *= 1 / (norm == Norm::ortho ? std::sqrt(points) : points);
  }
  return result;
}

Tensor along_axis(std::string_view op, FftKind kind, const Tensor& x, const FftOptions& options) {
  return fourier(op, kind, x, {normalize_axis(op, options.axis, x.ndim())},
                 options.length ? Shape{*options.length} : Shape{}, options.norm);
}

Tensor along_axes(std::string_view op, FftKind kind, const Tensor& x, const FftnOptions& options) {
  Shape axes;
  if (options.axes.list()) {
    axes = normalize_axes(op, options.axes, x.ndim());
  } else {
    const int rank = data_of(x).shape.size(),
              count = options.lengths.empty() ? rank : options.lengths.size();
    for (int axis = std::max(rank - count, 0); axis < rank; ++axis) axes.push_back(axis);
  }
  if (!options.lengths.empty() && options.lengths.size() != axes.size()) {
    fail<ValueError>("{}: the lengths {} do not match the axes {} of {}", op,
                     to_string(options.lengths), to_string(axes), describe(x));
  }
  return fourier(op, kind, x, axes, options.lengths, options.norm);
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
  return along_axis("fft", FftKind::forward, signal, options);
}

Tensor fftn(const Tensor& signal, const FftnOptions& options) {
  return along_axes("fftn", FftKind::forward, signal, options);
}

Tensor ifft(const Tensor& spectrum, const FftOptions& options) {
  return along_axis("ifft", FftKind::backward, spectrum, options);
}

Tensor ifftn(const Tensor& spectrum, const FftnOptions& options) {
  return along_axes("ifftn", FftKind::backward, spectrum, options);
}

Tensor rfft(const Tensor& signal, const FftOptions& options) {
  return along_axis("rfft", FftKind::real_forward, signal, options);
}

Tensor rfftn(const Tensor& signal, const FftnOptions& options) {
  return along_axes("rfftn", FftKind::real_forward, signal, options);
}

Tensor irfft(const Tensor& spectrum, const FftOptions& options) {
  return along_axis("irfft", FftKind::real_backward, spectrum, options);
}

Tensor irfftn(const Tensor& spectrum, const FftnOptions& options) {
  return along_axes("irfftn", FftKind::real_backward, spectrum, options);
}

Tensor hfft(const Tensor& signal, const FftOptions& options) {
  return along_axis("hfft", FftKind::real_backward, conj(signal),
                    {options.length, options.axis, same_factor(options.norm)});
}

Tensor ihfft(const Tensor& spectrum, const FftOptions& options) {
  return conj(along_axis("ihfft", FftKind::real_forward, spectrum,
                         {options.length, options.axis, same_factor(options.norm)}));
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

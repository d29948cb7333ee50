#pragma once

#include <cstdint>
#include <optional>

#include "bk/tensor.hpp"

/// Fourier transforms of any length, with NumPy's conventions. They compute in float32 for floats
/// of up to 32 bits and complex64, and otherwise in float64.
namespace bk::fft {

/// Which direction is divided by the length. With `ortho`, each is divided by its root.
enum class Norm : std::uint8_t { backward, ortho, forward };

/// For a transform along one `axis`, scaled as `norm` says.
struct FftOptions {
  /// The signal's length. The input is cut, or padded with zeros, to suit it.
  std::optional<std::int64_t> length = {};
  int axis = -1;
  Norm norm = Norm::backward;
};

/// For a transform over several `axes`, by default all, scaled as `norm` says.
struct FftnOptions {
  /// One for each of `axes`. Without `axes`, they are those of the last axes.
  Shape lengths = {};
  Axes axes = Axes();
  Norm norm = Norm::backward;
};

/// Bin k is the sum over j of signal[j] exp(-2 pi i j k / length). A real signal gives all bins.
BK_API Tensor fft(const Tensor& signal, const FftOptions& options = {});
/// The inverse of `fft`. By default it is the one that divides by the length.
BK_API Tensor ifft(const Tensor& spectrum, const FftOptions& options = {});
/// The first length / 2 + 1 bins of the transform of a real signal.
BK_API Tensor rfft(const Tensor& signal, const FftOptions& options = {});
/// The inverse of `rfft`. The default length, 2 * (bins - 1), is wrong for a signal of odd length.
BK_API Tensor irfft(const Tensor& spectrum, const FftOptions& options = {});

/// The transform, which is real, of a Hermitian signal that is given by its first half. The default
/// length is as for `irfft`.
BK_API Tensor hfft(const Tensor& signal, const FftOptions& options = {});
/// The inverse of `hfft`: from a real spectrum, the first half of the signal.
BK_API Tensor ihfft(const Tensor& spectrum, const FftOptions& options = {});

/// `fft` over several axes.
BK_API Tensor fftn(const Tensor& signal, const FftnOptions& options = {});
/// `ifft` over several axes.
BK_API Tensor ifftn(const Tensor& spectrum, const FftnOptions& options = {});
/// The transform of a real signal over several axes, of which the last is the halved one.
BK_API Tensor rfftn(const Tensor& signal, const FftnOptions& options = {});
/// The inverse of `rfftn`. If the last axis had an odd length, give `lengths`.
BK_API Tensor irfftn(const Tensor& spectrum, const FftnOptions& options = {});

/// Moves the zero frequency to the middle of each of `axes`.
BK_API Tensor fftshift(const Tensor& x, const Axes& axes = Axes());
/// Undoes `fftshift`, for odd lengths too.
BK_API Tensor ifftshift(const Tensor& x, const Axes& axes = Axes());

/// The frequency of each bin of `fft`, for samples that are `spacing` apart.
BK_API Tensor fftfreq(std::int64_t length, double spacing = 1, DType dtype = default_precision(),
                      Device& device = default_device());
/// The same for the length / 2 + 1 bins of `rfft`.
BK_API Tensor rfftfreq(std::int64_t length, double spacing = 1, DType dtype = default_precision(),
                       Device& device = default_device());

}  // namespace bk::fft

// Power against angle, from one value of each channel. A' is the conjugate transpose of A.

#include "angle_spectra.hpp"

#include <fmt/core.h>

#include <limits>
#include <numbers>

#include "bk/bk.hpp"
#include "bk/workloads/detection.hpp"

namespace bk::workloads {
namespace {

/// The sines of a spectrum's `angles`, once its operands are checked.
Tensor checked_sines(std::string_view name, const Backend& backend, const Tensor& cells,
                     const Tensor& angles) {
  if (cells.ndim() < 1 || cells.shape(-1) < 2 || angles.ndim() != 1) {
    throw ValueError(
        fmt::format("{}: it takes [..., channels] with 2 channels or more, and a vector of angles, "
                    "not {} and {}",
                    name, describe(cells), describe(angles)));
  }
  if (!backend.bk_is_complex(cells) || backend.bk_is_complex(angles)) {
    throw TypeError(
        fmt::format("{}: the cells must be complex and the angles real, but they are {} and {}",
                    name, describe(cells), describe(angles)));
  }
  return backend.bk_sin(backend.bk_cast(angles) * (std::numbers::pi / 180));
}

}  // namespace

Tensor steering(const Backend& backend, const Tensor& sines, std::int64_t channels) {
  const Tensor phase =
      std::numbers::pi * expand_dims(sines, -1) * arange(channels, backend.all_bk_type(), backend);
  return backend.bk_complex(backend.bk_cos(phase), backend.bk_sin(phase));
}

Tensor smoothed_covariance(const Backend& backend, const Tensor& cells) {
  // A cell is one snapshot, whose covariance has rank 1. But each subarray sees the same waves
  // with other phases, and so does each one reversed and conjugated.
  const Tensor subarrays = sliding_window(cells, cells.shape(-1) / 2 + 1);
  const Tensor forward = backend.bk_matmul(matrix_transpose(subarrays), conj(subarrays));
  return (forward + conj(flip(forward, {-2, -1}))) / (2 * subarrays.shape(-2));
}

Tensor mvdr_reciprocal(const Backend& backend, const Tensor& covariance, const Tensor& sines) {
  // s' inverse(covariance) s. The load on the diagonal keeps that of a noiseless cell regular.
  constexpr double load = 1e-5;
  const std::int64_t size = covariance.shape(-1);
  const Tensor floor = load * real(linalg::trace(covariance)) + std::numeric_limits<float>::min();
  const Tensor factor =
      linalg::cholesky(covariance + expand_dims(expand_dims(floor, -1), -1) *
                                        eye(size, backend.all_bk_type(), backend));
  const Tensor whitened = linalg::solve_triangular(
      factor, matrix_transpose(steering(backend, sines, size)), {.lower = true});
  return backend.bk_reduce_sum(backend.bk_distcomp(whitened), -2);
}

Tensor music_reciprocal(const Backend& backend, const Tensor& eigenvectors, const Tensor& sines,
                        const Tensor& sources) {
  // The share of s that lies along the eigenvectors of the noise, which are the first ones.
  const std::int64_t size = eigenvectors.shape(-1);
  const Tensor along = backend.bk_matmul(conj(steering(backend, sines, size)), eigenvectors);
  const Tensor is_noise =
      arange(size, int64, backend) < size - expand_dims(expand_dims(sources, -1), -1);
  return backend.bk_reduce_mean(where(is_noise, backend.bk_distcomp(along), 0), -1);
}

Tensor beam_spectrum(const Backend& backend, const Tensor& cells, const Tensor& angles) {
  const Tensor sines = checked_sines("beam_spectrum", backend, cells, angles);
  const Tensor weights = conj(steering(backend, sines, cells.shape(-1))) / cells.shape(-1);
  return backend.bk_distcomp(backend.bk_matmul(backend.bk_cast(cells), matrix_transpose(weights)));
}

Tensor mvdr_spectrum(const Backend& backend, const Tensor& cells, const Tensor& angles) {
  const Tensor sines = checked_sines("mvdr_spectrum", backend, cells, angles);
  return 1 / mvdr_reciprocal(backend, smoothed_covariance(backend, backend.bk_cast(cells)), sines);
}

Tensor music_spectrum(const Backend& backend, const Tensor& cells, const Tensor& angles,
                      int sources) {
  const Tensor sines = checked_sines("music_spectrum", backend, cells, angles);
  if (sources < 1 || sources > cells.shape(-1) / 2) {
    throw ValueError(
        fmt::format("music_spectrum: {} channels can tell 1 to {} sources apart, not {}",
                    cells.shape(-1), cells.shape(-1) / 2, sources));
  }
  const Tensor covariance = smoothed_covariance(backend, backend.bk_cast(cells));
  return 1 / music_reciprocal(backend, linalg::eigh(covariance).eigenvectors, sines,
                              full({}, sources, int64, backend));
}

}  // namespace bk::workloads

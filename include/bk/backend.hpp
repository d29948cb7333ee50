#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bk/ops/random.hpp"
#include "bk/ops/sparse.hpp"
#include "bk/settings.hpp"
#include "bk/tensor.hpp"

namespace bk {

/// What programs are written against: a device chosen at run time, a working precision and a random
/// stream. Copies share the device and the stream. An operand on another device is a ValueError,
/// except where a method says that it moves it. docs/vocabulary.md describes every method.
class BK_API Backend {
 public:
  explicit Backend(const Settings& settings = {});
  /// `name` is "cpu", "reference", "cuda:0", "auto" or a module's name, in any letter case.
  explicit Backend(std::string_view name, std::optional<DType> precision = {});
  /// On a device that is already open, such as a tensor's.
  Backend(Device& device, DType precision);

  Device& device() const { return *device_; }
  operator Device&() const { return *device_; }

  // Properties.
  /// The name of the working precision, and its real and complex dtypes.
  std::string_view all_type() const { return name(precision_); }
  DType all_bk_type() const { return precision_; }
  DType all_cbk_type() const { return precision_ == float32 ? complex64 : complex128; }
  /// The count and names of this backend's devices: 1 and "CPU:0" for the CPU.
  int ngpu() const;
  std::vector<std::string> gpulist() const;
  /// A backend with these settings on another device: "CPU:0", "GPU:0" or "cuda:0".
  Backend bk_device(std::string_view name) const;

  // Making and converting. The dtype defaults to the working precision.
  Tensor bk_zeros(const Shape& shape, std::optional<DType> dtype = {}) const;
  Tensor bk_ones(const Shape& shape, std::optional<DType> dtype = {}) const;
  Tensor bk_empty(const Shape& shape) const;
  Tensor bk_shape_tensor(const Shape& shape) const;
  /// Moves `x` here, and keeps its dtype.
  Tensor bk_tensor(const Tensor& x) const;
  /// These three move `x` here, in the working precision's real or complex dtype.
  Tensor bk_cast(const Tensor& x) const;
  Tensor bk_constant(const Tensor& x) const;
  Tensor bk_variable(const Tensor& x) const;
  /// Gives `y`.
  Tensor bk_assign(const Tensor& x, const Tensor& y) const;
  template <Element T>
  std::vector<T> to_host(const Tensor& x) const {
    return own("to_host", x).to_vector<T>();
  }
  void bk_random_seed(std::uint64_t seed) const;
  Tensor bk_random_uniform(const Shape& shape) const;
  Tensor bk_random_normal(const Shape& shape) const;
  std::int64_t bk_size(const Tensor& x) const;
  /// As `bk_size`, but 0 for an absent tensor.
  std::int64_t bk_len(const Tensor& x) const;
  bool bk_is_complex(const Tensor& x) const;

  // Elementwise.
  Tensor bk_abs(const Tensor& x) const;
  Tensor bk_exp(const Tensor& x) const;
  Tensor bk_log(const Tensor& x) const;
  Tensor bk_sin(const Tensor& x) const;
  Tensor bk_cos(const Tensor& x) const;
  Tensor bk_tanh(const Tensor& x) const;
  Tensor bk_square(const Tensor& x) const;
  Tensor bk_square_comp(const Tensor& x) const;
  /// sqrt(abs(x)), always real. `bk::sqrt` is the ordinary root.
  Tensor bk_sqrt(const Tensor& x) const;
  /// sign(x) sqrt(abs(x)), for each part on its own.
  Tensor bk_L1(const Tensor& x) const;
  Tensor bk_arctan2(const Tensor& a, const Tensor& b) const;
  Tensor bk_maximum(const Tensor& a, const Tensor& b) const;
  /// 0 in place of each negative part.
  Tensor bk_relu(const Tensor& x) const;
  /// `x` where it is greater than `threshold`, or else less than it, and 0 elsewhere.
  Tensor bk_threshold(const Tensor& x, const Tensor& threshold, bool greater = true) const;
  Tensor bk_clip_by_value(const Tensor& x, const Tensor& low, const Tensor& high) const;
  Tensor bk_complex(const Tensor& re, const Tensor& im) const;
  Tensor bk_real(const Tensor& x) const;
  Tensor bk_imag(const Tensor& x) const;
  Tensor bk_conjugate(const Tensor& x) const;
  /// abs(x) squared, and abs(x), of each element.
  Tensor bk_distcomp(const Tensor& x) const;
  Tensor bk_norm(const Tensor& x) const;

  // Reductions.
  Tensor bk_reduce_sum(const Tensor& x, const Axes& axis = Axes()) const;
  Tensor bk_reduce_mean(const Tensor& x, const Axes& axis = Axes()) const;
  Tensor bk_reduce_min(const Tensor& x, const Axes& axis = Axes()) const;
  Tensor bk_reduce_max(const Tensor& x, const Axes& axis = Axes()) const;
  /// Divides by n. For complex `x` it is complex, with no imaginary part.
  Tensor bk_reduce_std(const Tensor& x, const Axes& axis = Axes()) const;
  Tensor bk_min(const Tensor& x) const;
  Tensor bk_max(const Tensor& x) const;
  Tensor bk_argmin(const Tensor& x) const;
  Tensor bk_argmax(const Tensor& x) const;

  // Shape and indexing.
  Tensor bk_reshape(const Tensor& x, const Shape& shape) const;
  Tensor bk_flatten(const Tensor& x) const;
  /// All the real parts, and then all the imaginary parts of a complex `x`.
  Tensor bk_flattenR(const Tensor& x) const;
  Tensor bk_expand_dims(const Tensor& x, int axis = 0) const;
  Tensor bk_transpose(const Tensor& x, const Axes& axes = Axes()) const;
  Tensor bk_concat(const std::vector<Tensor>& list, int axis = 0) const;
  Tensor bk_stack(const std::vector<Tensor>& list, int axis = 0) const;
  Tensor bk_repeat(const Tensor& x, std::int64_t n, int axis = 0) const;
  Tensor bk_repeat(const Tensor& x, const std::vector<std::int64_t>& n, int axis = 0) const;
  Tensor bk_roll(const Tensor& x, std::int64_t n, int axis = 0) const;
  /// `n` copies of the whole along `axis`. With a list, it is NumPy's `tile`.
  Tensor bk_tile(const Tensor& x, std::int64_t n, int axis = 0) const;
  Tensor bk_tile(const Tensor& x, const Shape& n) const;
  Tensor bk_tile(const Tensor& x, std::initializer_list<std::int64_t> n) const {
    return bk_tile(x, Shape(std::vector(n)));
  }
  Tensor bk_reverse(const Tensor& x, const Axes& axis = 0) const;
  Tensor bk_gather(const Tensor& x, const Tensor& indices, int axis = 0) const;
  Tensor bk_gather(const Tensor& x, std::initializer_list<std::int64_t> indices,
                   int axis = 0) const;
  /// [N, H, W, C] to the height and width in `shape`: bilinear, with half-pixel centres. Integers
  /// give the working precision.
  Tensor bk_resize_image(const Tensor& x, const Shape& shape) const;

  // Products, transforms and convolutions.
  Tensor bk_matmul(const Tensor& a, const Tensor& b) const;
  /// `indices` is [entries, 2], in any order. Repeated ones add up.
  SparseMatrix bk_SparseTensor(const Tensor& indices, const Tensor& values,
                               const Shape& dense_shape) const;
  Tensor bk_sparse_dense_matmul(const SparseMatrix& a, const Tensor& b) const;
  Tensor bk_sparse_dense_matmul(const Tensor& a, const SparseMatrix& b) const;
  /// These four act on the last axis.
  Tensor bk_fft(const Tensor& x) const;
  Tensor bk_ifft(const Tensor& x) const;
  Tensor bk_rfft(const Tensor& x) const;
  /// `n` is the length of the result. The default, 2 * (bins - 1), is wrong for an odd length.
  Tensor bk_irfft(const Tensor& x, std::optional<std::int64_t> n = {}) const;
  Tensor bk_fftn(const Tensor& x, const Axes& dim = Axes()) const;
  /// `norm` is "backward", "ortho" or "forward".
  Tensor bk_ifftn(const Tensor& x, const Axes& dim = Axes(),
                  std::string_view norm = "backward") const;
  /// The true convolution of x [N, H, W, Ci] with w [kh, kw, Ci, Co]. "SAME" mirrors the image with
  /// its edge repeated, and "VALID" pads nothing.
  Tensor conv2d(const Tensor& x, const Tensor& w, const Shape& strides = {1, 1, 1, 1},
                std::string_view padding = "SAME") const;
  /// The same for x [N, L, Ci] and w [K, Ci, Co].
  Tensor conv1d(const Tensor& x, const Tensor& w, const Shape& strides = {1, 1, 1},
                std::string_view padding = "SAME") const;
  /// As `conv1d`, but it pads with zeros, and centres a kernel of even length one sample later.
  Tensor bk_conv1d(const Tensor& x, const Tensor& w) const;

 private:
  /// `x` itself if it is on this device, or a C++ scalar. A scalar that was broadcast is put here.
  Tensor own(std::string_view method, const Tensor& x) const;
  std::vector<Tensor> own(std::string_view method, const std::vector<Tensor>& list) const;

  Settings settings_;
  Device* device_;
  DType precision_;
  RandomStream random_;
};

/// The backend that the environment and the configuration file choose, on `default_device()`.
BK_API Backend& default_backend();

}  // namespace bk

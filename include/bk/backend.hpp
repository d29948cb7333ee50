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
  /// What `settings` leave absent is found as by `resolve`.
  explicit Backend(const Settings& settings = {});
  /// `name` is "cpu", "reference", "cuda:0", "auto" or a module's name, in any letter case.
  explicit Backend(std::string_view name, std::optional<DType> precision = {});
  /// On a device that is already open, such as a tensor's.
  Backend(Device& device, DType precision);

  /// Where its tensors live.
  Device& device() const { return *device_; }
  /// Lets a Backend stand wherever a device is asked for.
  operator Device&() const { return *device_; }

  // Properties.
  /// The name of the working precision: "float32" or "float64".
  std::string_view all_type() const { return name(precision_); }
  /// The working precision's real dtype.
  DType all_bk_type() const { return precision_; }
  /// The working precision's complex dtype.
  DType all_cbk_type() const { return precision_ == float32 ? complex64 : complex128; }
  /// How many devices this kind of backend has: 1 for the CPU.
  int ngpu() const;
  /// Their names, such as "CPU:0" or "GPU:0".
  std::vector<std::string> gpulist() const;
  /// A backend with these settings on another device: "CPU:0", "GPU:0" or "cuda:0".
  Backend bk_device(std::string_view name) const;

  // Making and converting.
  /// Zeros, by default in the working precision.
  Tensor bk_zeros(const Shape& shape, std::optional<DType> dtype = {}) const;
  /// Ones, by default in the working precision.
  Tensor bk_ones(const Shape& shape, std::optional<DType> dtype = {}) const;
  /// Unspecified values in the working precision.
  Tensor bk_empty(const Shape& shape) const;
  /// Zeros in the working precision.
  Tensor bk_shape_tensor(const Shape& shape) const;
  /// Moves `x` here, and keeps its dtype.
  Tensor bk_tensor(const Tensor& x) const;
  /// Moves `x` here, in the working precision's real or complex dtype.
  Tensor bk_cast(const Tensor& x) const;
  /// As `bk_cast`, and no gradient flows through it.
  Tensor bk_constant(const Tensor& x) const;
  /// As `bk_cast`.
  Tensor bk_variable(const Tensor& x) const;
  /// Gives `y`.
  Tensor bk_assign(const Tensor& x, const Tensor& y) const;
  /// The elements in row-major order, converted as by `astype`.
  template <Element T>
  std::vector<T> to_host(const Tensor& x) const {
    return own("to_host", x).to_vector<T>();
  }
  /// Starts the random stream again. Its seed is 0 at first.
  void bk_random_seed(std::uint64_t seed) const;
  /// In [0, 1), in the working precision.
  Tensor bk_random_uniform(const Shape& shape) const;
  /// With mean 0 and variance 1, in the working precision.
  Tensor bk_random_normal(const Shape& shape) const;
  /// The number of elements.
  std::int64_t bk_size(const Tensor& x) const;
  /// As `bk_size`, but 0 for an absent tensor.
  std::int64_t bk_len(const Tensor& x) const;
  /// Whether the dtype is complex64 or complex128.
  bool bk_is_complex(const Tensor& x) const;

  // Elementwise.
  /// The absolute value, which is real for complex `x` too.
  Tensor bk_abs(const Tensor& x) const;
  /// The exponential, of real or complex `x`.
  Tensor bk_exp(const Tensor& x) const;
  /// The natural logarithm. A negative real number gives NaN.
  Tensor bk_log(const Tensor& x) const;
  /// The sine, of radians.
  Tensor bk_sin(const Tensor& x) const;
  /// The cosine, of radians.
  Tensor bk_cos(const Tensor& x) const;
  /// The hyperbolic tangent.
  Tensor bk_tanh(const Tensor& x) const;
  /// `x * x`. For complex `x`, `bk_distcomp` is the squared modulus.
  Tensor bk_square(const Tensor& x) const;
  /// The same as `bk_square`.
  Tensor bk_square_comp(const Tensor& x) const;
  /// sqrt(abs(x)), always real. `bk::sqrt` is the ordinary root.
  Tensor bk_sqrt(const Tensor& x) const;
  /// sign(x) sqrt(abs(x)), for each part on its own.
  Tensor bk_L1(const Tensor& x) const;
  /// The angle in radians of the point whose y is `a` and whose x is `b`.
  Tensor bk_arctan2(const Tensor& a, const Tensor& b) const;
  /// The greater of each pair, or NaN if either is.
  Tensor bk_maximum(const Tensor& a, const Tensor& b) const;
  /// 0 in place of each negative part.
  Tensor bk_relu(const Tensor& x) const;
  /// `x` where it is greater than `threshold`, or else less than it, and 0 elsewhere.
  Tensor bk_threshold(const Tensor& x, const Tensor& threshold, bool greater = true) const;
  /// `x` limited to the range from `low` to `high`. An absent bound does not limit.
  Tensor bk_clip_by_value(const Tensor& x, const Tensor& low, const Tensor& high) const;
  /// re + i im, from real operands that broadcast.
  Tensor bk_complex(const Tensor& re, const Tensor& im) const;
  /// The real part. A real `x` is unchanged.
  Tensor bk_real(const Tensor& x) const;
  /// The imaginary part, which is zeros for a real `x`.
  Tensor bk_imag(const Tensor& x) const;
  /// The complex conjugate. A real `x` is unchanged.
  Tensor bk_conjugate(const Tensor& x) const;
  /// abs(x) squared, of each element. It is real.
  Tensor bk_distcomp(const Tensor& x) const;
  /// abs(x) of each element, and not the norm of the whole.
  Tensor bk_norm(const Tensor& x) const;

  // Reductions.
  /// The sum, by default over all axes. Bool and integers widen to 64 bits.
  Tensor bk_reduce_sum(const Tensor& x, const Axes& axis = Axes()) const;
  /// The mean, by default over all axes. It is NaN over no elements.
  Tensor bk_reduce_mean(const Tensor& x, const Axes& axis = Axes()) const;
  /// The least element, by default over all axes. NaN propagates.
  Tensor bk_reduce_min(const Tensor& x, const Axes& axis = Axes()) const;
  /// The greatest element, by default over all axes. NaN propagates.
  Tensor bk_reduce_max(const Tensor& x, const Axes& axis = Axes()) const;
  /// The standard deviation, dividing by n. For complex `x` it is complex, with no imaginary part.
  Tensor bk_reduce_std(const Tensor& x, const Axes& axis = Axes()) const;
  /// The least of all elements, as a 0-d tensor.
  Tensor bk_min(const Tensor& x) const;
  /// The greatest of all elements, as a 0-d tensor.
  Tensor bk_max(const Tensor& x) const;
  /// The int64 row-major position of the first NaN, or else of the first least element.
  Tensor bk_argmin(const Tensor& x) const;
  /// The int64 row-major position of the first NaN, or else of the first greatest element.
  Tensor bk_argmax(const Tensor& x) const;

  // Shape and indexing.
  /// The same elements in row-major order. One size may be -1.
  Tensor bk_reshape(const Tensor& x, const Shape& shape) const;
  /// The elements in row-major order, as a vector.
  Tensor bk_flatten(const Tensor& x) const;
  /// All the real parts, and then all the imaginary parts of a complex `x`.
  Tensor bk_flattenR(const Tensor& x) const;
  /// A view with a new axis of size 1, which is `axis` of the result.
  Tensor bk_expand_dims(const Tensor& x, int axis = 0) const;
  /// Axis i of the result is axis `axes[i]` of `x`. By default the axes are reversed.
  Tensor bk_transpose(const Tensor& x, const Axes& axes = Axes()) const;
  /// Joins tensors along an axis that they have. Their other sizes must be equal.
  Tensor bk_concat(const std::vector<Tensor>& list, int axis = 0) const;
  /// Joins tensors of one shape along a new axis.
  Tensor bk_stack(const std::vector<Tensor>& list, int axis = 0) const;
  /// Repeats each position along `axis` `n` times.
  Tensor bk_repeat(const Tensor& x, std::int64_t n, int axis = 0) const;
  /// Repeats each position along `axis` by its own count.
  Tensor bk_repeat(const Tensor& x, const std::vector<std::int64_t>& n, int axis = 0) const;
  /// Moves elements `n` places along `axis`. Those that leave one end enter at the other.
  Tensor bk_roll(const Tensor& x, std::int64_t n, int axis = 0) const;
  /// `n` copies of the whole along `axis`.
  Tensor bk_tile(const Tensor& x, std::int64_t n, int axis = 0) const;
  /// NumPy's `tile`, with a number of copies for each axis.
  Tensor bk_tile(const Tensor& x, const Shape& n) const;
  /// The same for a list in braces, even of one number.
  Tensor bk_tile(const Tensor& x, std::initializer_list<std::int64_t> n) const {
    return bk_tile(x, Shape(std::vector(n)));
  }
  /// A view in the opposite order along each `axis`.
  Tensor bk_reverse(const Tensor& x, const Axes& axis = 0) const;
  /// The result has the axes of `indices` in place of `axis`. A negative index counts from the end.
  Tensor bk_gather(const Tensor& x, const Tensor& indices, int axis = 0) const;
  /// The same for a list in braces, which is a vector of indices.
  Tensor bk_gather(const Tensor& x, std::initializer_list<std::int64_t> indices,
                   int axis = 0) const;
  /// [N, H, W, C] to the height and width in `shape`: bilinear, with half-pixel centres. Integers
  /// give the working precision.
  Tensor bk_resize_image(const Tensor& x, const Shape& shape) const;

  // Products, transforms and convolutions.
  /// NumPy's `matmul`: vectors, matrices, and batches of matrices that broadcast.
  Tensor bk_matmul(const Tensor& a, const Tensor& b) const;
  /// `indices` is [entries, 2], in any order. Repeated ones add up.
  SparseMatrix bk_SparseTensor(const Tensor& indices, const Tensor& values,
                               const Shape& dense_shape) const;
  /// Sparse times dense. Real and complex operands mix.
  Tensor bk_sparse_dense_matmul(const SparseMatrix& a, const Tensor& b) const;
  /// Dense times sparse. Real and complex operands mix.
  Tensor bk_sparse_dense_matmul(const Tensor& a, const SparseMatrix& b) const;
  /// The unscaled Fourier transform along the last axis.
  Tensor bk_fft(const Tensor& x) const;
  /// The inverse of `bk_fft`, which divides by the length.
  Tensor bk_ifft(const Tensor& x) const;
  /// The first length / 2 + 1 bins of `bk_fft`, for a real `x`.
  Tensor bk_rfft(const Tensor& x) const;
  /// The inverse of `bk_rfft`, of length `n`. The default, 2 * (bins - 1), is wrong for an odd
  /// length.
  Tensor bk_irfft(const Tensor& x, std::optional<std::int64_t> n = {}) const;
  /// The unscaled Fourier transform over several axes, by default all.
  Tensor bk_fftn(const Tensor& x, const Axes& dim = Axes()) const;
  /// The inverse of `bk_fftn`. `norm` is "backward", "ortho" or "forward".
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

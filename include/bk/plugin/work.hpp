#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "bk/dtype.hpp"
#include "bk/plugin/kernel.hpp"
#include "bk/plugin/linalg_work.hpp"
#include "bk/shape.hpp"

/// The kinds of work other than Kernel. Each is launched with its operands' buffers in the order
/// given here, and then those of its results, which are row-major. No size is 0, and no operand may
/// be changed. Each kind has a `name` of its own, and its `dtype` is that of the values.
namespace bk::plugin {

/// Every kind: X(type). Each has a `name` that no other has, and compares with `==`.
#define BK_WORK_KINDS(X) \
  X(MatrixProduct)       \
  X(SparseProduct)       \
  X(Correlation) X(Fft) X(Scan) X(Sort) X(Cholesky) X(Lu) X(TriangularSolve) X(Qr) X(Eigh) X(Svd)

/// How an operand of a MatrixProduct lies in its buffer, in elements.
struct MatrixLayout {
  Strides batch_strides;           ///< One for each axis of the batch.
  std::int64_t row_stride = 0;     ///< From a row to the next.
  std::int64_t column_stride = 0;  ///< From a column to the next.

  friend bool operator==(const MatrixLayout&, const MatrixLayout&) = default;
};

/// a [batch..., m, k] times b [batch..., k, n], in float32, float64, complex64 or complex128. Each
/// matrix is row-major or column-major: one stride is 1, and the other is at least the length of
/// the lines that it separates.
struct MatrixProduct {
  static constexpr std::string_view name = "matrix product";

  DType dtype = float32;
  Shape batch;
  std::int64_t m = 0;
  std::int64_t k = 0;
  std::int64_t n = 0;
  MatrixLayout a;
  MatrixLayout b;

  friend bool operator==(const MatrixProduct&, const MatrixProduct&) = default;
};

// The operands of all the kinds below are row-major.

/// The direction of an Fft, and whether its signal is real.
enum class FftKind : std::uint8_t { forward, backward, real_forward, real_backward };
/// Whether the signal is real, and so the spectrum is halved.
constexpr bool is_real(FftKind kind) {
  return kind == FftKind::real_forward || kind == FftKind::real_backward;
}

/// An unscaled Fourier transform, forward with exp(-2 pi i j k / n). On the complex side of a real
/// transform, the last of `axes` has n / 2 + 1 bins. `real_backward` transforms the other axes
/// first, and then ignores the imaginary parts of that axis's bins 0 and n / 2.
struct Fft {
  static constexpr std::string_view name = "fft";

  FftKind kind = FftKind::forward;  ///< Its direction, and whether it is real.
  DType precision = float32;        ///< float32 or float64.
  Shape shape;                      ///< That of the signal, and not of a half spectrum.
  Shape axes;                       ///< At least one.

  /// `shape`, with the last of `axes` halved for a real transform.
  Shape spectrum_shape() const {
    Shape bins = shape;
    std::int64_t& last = bins[static_cast<int>(axes.back())];
    if (is_real(kind)) last = last / 2 + 1;
    return bins;
  }

  friend bool operator==(const Fft&, const Fft&) = default;
};

/// A CSR matrix [rows, columns] times a dense one [columns, n], in float32, float64, complex64 or
/// complex128. The operands are the rows + 1 int64 starts, the int32 column of each entry, which
/// ascends within a row, the values, and the dense matrix.
struct SparseProduct {
  static constexpr std::string_view name = "sparse product";

  DType dtype = float32;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t entries = 0;  ///< The stored values of the sparse matrix.
  std::int64_t n = 0;

  friend bool operator==(const SparseProduct&, const SparseProduct&) = default;
};

/// A cross-correlation with no padding, in float32 or float64, of x [batch, input..., groups * in]
/// with w [kernel..., in, groups * out], which gives [batch, output..., groups * out]. With fewer
/// than three spatial axes, the first have size 1.
struct Correlation {
  static constexpr std::string_view name = "correlation";
  /// One for each spatial axis.
  using Sizes = std::array<std::int64_t, 3>;

  DType dtype = float32;
  std::int64_t batch = 1;
  std::int64_t groups = 1;
  std::int64_t in = 1;
  std::int64_t out = 1;
  Sizes input{1, 1, 1};
  Sizes kernel{1, 1, 1};
  Sizes output{1, 1, 1};
  Sizes stride{1, 1, 1};    ///< The distance between results.
  Sizes dilation{1, 1, 1};  ///< The distance between taps.

  friend bool operator==(const Correlation&, const Correlation&) = default;
};

/// The same for an x that lacks its padding, which `input` includes. It is a shortcut, and so not
/// among BK_WORK_KINDS: if it is declined, x is padded by Kernels.
struct PaddedCorrelation : Correlation {
  static constexpr std::string_view name = "correlation with padding";

  /// For each spatial axis, the position in x that each place of a margin repeats, or -1 for zeros.
  std::array<std::vector<std::int64_t>, 3> before = {};
  std::array<std::vector<std::int64_t>, 3> after = {};  ///< The same for the far margin.

  friend bool operator==(const PaddedCorrelation&, const PaddedCorrelation&) = default;
};

/// The running `sum`, `product`, `min` or `max` along the middle axis of [outer, length, inner], in
/// int64, uint64, float32 or float64. A `product` may be complex too.
struct Scan {
  static constexpr std::string_view name = "scan";

  Reducer reducer = Reducer::sum;  ///< Which of the four.
  DType dtype = float32;
  std::int64_t outer = 0;
  std::int64_t length = 0;
  std::int64_t inner = 0;

  friend bool operator==(const Scan&, const Scan&) = default;
};

/// For each row of [rows, length], in int64, uint64, float32 or float64, the int64 positions that
/// put it in order. Equal elements keep their order, -0 equals 0, and NaN is the greatest value.
struct Sort {
  static constexpr std::string_view name = "sort";

  DType dtype = float32;
  std::int64_t rows = 0;
  std::int64_t length = 0;
  bool descending = false;  ///< Whether the greatest comes first.

  friend bool operator==(const Sort&, const Sort&) = default;
};

/// The same, giving the values in that order. It is a shortcut, and so not among BK_WORK_KINDS: if
/// it is declined, they are gathered by a Sort.
struct SortedValues : Sort {
  static constexpr std::string_view name = "sort of values";

  friend bool operator==(const SortedValues&, const SortedValues&) = default;
};

}  // namespace bk::plugin

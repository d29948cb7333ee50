#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "bk/dtype.hpp"
#include "bk/plugin/kernel.hpp"
#include "bk/shape.hpp"

/// The kinds of work other than Kernel. Each is launched with its operands' buffers in the order
/// given here, and then the result's, which is row-major. No size is 0, and no operand may be
/// changed.
namespace bk::plugin {

struct MatrixLayout {
  Strides batch_strides;
  std::int64_t row_stride = 0;
  std::int64_t column_stride = 0;
};

/// a [batch..., m, k] times b [batch..., k, n], in float32, float64, complex64 or complex128. Each
/// matrix is row-major or column-major: one stride is 1, and the other is at least the length of
/// the lines that it separates.
struct MatrixProduct {
  DType dtype = float32;
  Shape batch;
  std::int64_t m = 0;
  std::int64_t k = 0;
  std::int64_t n = 0;
  MatrixLayout a;
  MatrixLayout b;
};

// The operands of all the kinds below are row-major.

enum class FftKind : std::uint8_t { forward, backward, real_forward, real_backward };

/// An unscaled Fourier transform, forward with exp(-2 pi i j k / n). On the complex side of a real
/// transform, the last of `axes` has n / 2 + 1 bins. `real_backward` transforms the other axes
/// first, and then ignores the imaginary parts of that axis's bins 0 and n / 2.
struct Fft {
  FftKind kind = FftKind::forward;
  DType precision = float32;  ///< float32 or float64.
  Shape shape;                ///< That of the signal, and not of a half spectrum.
  Shape axes;                 ///< At least one.

  Shape spectrum_shape() const {
    Shape bins = shape;
    std::int64_t& last = bins[static_cast<int>(axes.back())];
    if (kind >= FftKind::real_forward) last = last / 2 + 1;
    return bins;
  }

  friend bool operator==(const Fft&, const Fft&) = default;
};

/// A CSR matrix [rows, columns] times a dense one [columns, n], in float32, float64, complex64 or
/// complex128. The operands are the rows + 1 int64 starts, the int32 column of each entry, which
/// ascends within a row, the values, and the dense matrix.
struct SparseProduct {
  DType dtype = float32;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t entries = 0;
  std::int64_t n = 0;
};

/// A cross-correlation with no padding, in float32 or float64, of x [batch, input..., groups * in]
/// with w [kernel..., in, groups * out], which gives [batch, output..., groups * out]. With fewer
/// than three spatial axes, the first have size 1.
struct Correlation {
  using Sizes = std::array<std::int64_t, 3>;

  DType dtype = float32;
  std::int64_t batch = 1;
  std::int64_t groups = 1;
  std::int64_t in = 1;
  std::int64_t out = 1;
  Sizes input{1, 1, 1};
  Sizes kernel{1, 1, 1};
  Sizes output{1, 1, 1};
  Sizes stride{1, 1, 1};
  Sizes dilation{1, 1, 1};
};

/// The running `sum`, `product`, `min` or `max` along the middle axis of [outer, length, inner], in
/// int64, uint64, float32 or float64. A `product` may be complex too.
struct Scan {
  Reducer reducer = Reducer::sum;
  DType dtype = float32;
  std::int64_t outer = 0;
  std::int64_t length = 0;
  std::int64_t inner = 0;
};

/// For each row of [rows, length], in int64, uint64, float32 or float64, the int64 positions that
/// put it in order. Equal elements keep their order, -0 equals 0, and NaN is the greatest value.
struct Sort {
  DType dtype = float32;
  std::int64_t rows = 0;
  std::int64_t length = 0;
  bool descending = false;
};

}  // namespace bk::plugin

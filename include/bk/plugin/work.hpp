#pragma once

#include <cstdint>
#include <vector>

#include "bk/dtype.hpp"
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

}  // namespace bk::plugin

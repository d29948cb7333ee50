#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "bk/ops/creation.hpp"
#include "bk/ops/elementwise.hpp"
#include "bk/ops/index.hpp"
#include "bk/ops/matmul.hpp"
#include "bk/ops/rearrange.hpp"
#include "bk/ops/reduce.hpp"
#include "bk/ops/shape.hpp"
#include "src/model/operators.hpp"

/// What several families of ops use.
namespace bk::detail::onnx {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

/// 0 to `count` - 1.
inline Tensor positions(int64_t count, const Call& call) {
  return arange(count, int64, call.device);
}

/// The elements of `x` along `axis` of a tensor of `rank` axes, with which they then broadcast.
inline Tensor along(const Tensor& x, int axis, int rank) {
  Shape shape = Shape::filled(rank - axis, 1);
  shape[0] = x.size();
  return reshape(x, shape);
}

/// The sizes of `x` from axis `first` to before `stop`.
inline Integers sizes_of(const Tensor& x, int first, int stop) {
  return {x.shape().begin() + first, x.shape().begin() + stop};
}

inline Integers joined(Integers first, const Integers& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// The axes before `axis` as rows, and the rest as columns.
inline Tensor as_matrix(const Tensor& x, int axis) {
  return reshape(x, {volume(x, 0, axis), volume(x, axis, x.ndim())});
}

/// 16-bit floats as float32, and anything else as it is.
inline Tensor widened(const Tensor& x) {
  return x.dtype() == float16 || x.dtype() == bfloat16 ? astype(x, float32) : x;
}

/// `indices` counted from the start of an axis of `size`. One outside it is an IndexError.
inline Tensor within_axis(const Tensor& indices, int64_t size, const Call& call) {
  return take(positions(size, call), indices);
}

/// The consecutive parts of `x` with these sizes along `axis`.
inline Tensors split_by_sizes(const Tensor& x, int axis, const Integers& sizes) {
  Tensors parts;
  int64_t start = 0;
  for (const int64_t size : sizes) {
    require(size >= 0 && size <= x.shape(axis) - start, "the parts exceed axis {} of {}", axis,
            describe(x));
    parts.push_back(slice_axis(x, axis, {start, start + size}));
    start += size;
  }
  require(start == x.shape(axis), "the parts do not make up axis {} of {}", axis, describe(x));
  return parts;
}

/// Keys' cubic kernel, whose slope at a distance of 1 is `a`.
inline Tensor cubic_weight(const Tensor& distance, double a) {
  const Tensor near = ((a + 2) * distance - (a + 3)) * square(distance) + 1,
               far = a * (((distance - 5) * distance + 8) * distance - 4);
  return where(distance <= 1, near, where(distance < 2, far, 0));
}

/// Pads with `pad_with(x, widths)`, but a negative width cuts.
template <class Pad>
Tensor pad_or_cut(const Tensor& x, std::vector<Padding> widths, Pad pad_with) {
  std::vector<Slice> kept;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    const auto [before, after] = widths[axis];
    const int64_t size = x.shape(axis), total = before + size + after;
    require(total >= 0, "the padding cuts more than all of axis {} of {}", axis, describe(x));
    const int64_t start = std::clamp<int64_t>(-before, 0, size),
                  stop = std::clamp(size + after, start, size),
                  ahead = std::clamp<int64_t>(before, 0, total);
    kept.push_back({start, stop});
    widths[axis] = {ahead, total - ahead - (stop - start)};
  }
  return pad_with(slice(x, kept), widths);
}

}  // namespace bk::detail::onnx

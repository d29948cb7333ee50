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

#pragma once

#include <cstdint>
#include <vector>

#include "bk/tensor.hpp"

/// Views: ops that change how elements are addressed, and copy nothing unless they say so.
namespace bk {

/// One size may be -1. This copies if no strides can express the result.
BK_API Tensor reshape(const Tensor& x, const Shape& shape);
/// The elements in row-major order, as a vector. It copies where `reshape` would.
BK_API Tensor flatten(const Tensor& x);

/// Axis i of the result is axis `axes[i]` of `x`. By default the axes are reversed.
BK_API Tensor permute_dims(const Tensor& x, const Axes& axes = Axes());
/// Swaps the last two axes.
BK_API Tensor matrix_transpose(const Tensor& x);
/// Puts axis `source` at `destination`. The others keep their order.
BK_API Tensor moveaxis(const Tensor& x, int source, int destination);

/// Adds an axis of size 1, which is `axis` of the result. One out of range is an IndexError.
BK_API Tensor expand_dims(const Tensor& x, int axis = 0);
/// Removes axes of size 1: by default, all of them.
BK_API Tensor squeeze(const Tensor& x, const Axes& axes = Axes());
/// Stretches axes of size 1, and adds leading axes, by NumPy's rules.
BK_API Tensor broadcast_to(const Tensor& x, const Shape& shape);
/// Reverses the order along `axes`: by default, all of them.
BK_API Tensor flip(const Tensor& x, const Axes& axes = Axes());

/// Python's slicing, with a Slice for each leading axis. NumPy's `x[:, 1:7:2]` is written here as
/// `slice(x, {{}, {1, 7, 2}})`.
BK_API Tensor slice(const Tensor& x, const std::vector<Slice>& slices);
/// Slices one axis, and leaves the others whole. Bounds beyond its ends are clipped, as in Python.
BK_API Tensor slice_axis(const Tensor& x, int axis, const Slice& range);

/// The elements at which the two axes have equal positions, as the last axis of the result.
BK_API Tensor diagonal(const Tensor& x, int first_axis = -2, int second_axis = -1);

/// For `sliding_window`.
struct WindowOptions {
  std::int64_t step = 1;  ///< The distance between windows.
};

namespace qualified {

/// Each run of `size` neighbours along `axis`, as a new last axis. `axis` then counts the windows.
BK_API Tensor sliding_window(const Tensor& x, std::int64_t size, int axis = -1,
                             const WindowOptions& options = {});

}  // namespace qualified

/// `x` itself if it is row-major with no gaps, and otherwise such a copy.
BK_API Tensor contiguous(const Tensor& x);

}  // namespace bk

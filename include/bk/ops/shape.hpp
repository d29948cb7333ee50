#pragma once

#include <cstdint>
#include <vector>

#include "bk/tensor.hpp"

/// Views: ops that change how elements are addressed, and copy nothing unless they say so.
namespace bk {

/// One size may be -1. This copies if no strides can express the result.
BK_API Tensor reshape(const Tensor& x, const Shape& shape);
BK_API Tensor flatten(const Tensor& x);

/// Axis i of the result is axis `axes[i]` of `x`. By default the axes are reversed.
BK_API Tensor permute_dims(const Tensor& x, const Axes& axes = Axes());
/// Swaps the last two axes.
BK_API Tensor matrix_transpose(const Tensor& x);
BK_API Tensor moveaxis(const Tensor& x, int source, int destination);

BK_API Tensor expand_dims(const Tensor& x, int axis = 0);
/// Removes axes of size 1: by default, all of them.
BK_API Tensor squeeze(const Tensor& x, const Axes& axes = Axes());
BK_API Tensor broadcast_to(const Tensor& x, const Shape& shape);
BK_API Tensor flip(const Tensor& x, const Axes& axes = Axes());

/// Python's slicing, with a Slice for each leading axis: `slice(x, {{}, {1, 7, 2}})` is x[:,
/// 1:7:2].
BK_API Tensor slice(const Tensor& x, const std::vector<Slice>& slices);
BK_API Tensor slice_axis(const Tensor& x, int axis, const Slice& range);

/// The elements at which the two axes have equal positions, as the last axis of the result.
BK_API Tensor diagonal(const Tensor& x, int first_axis = -2, int second_axis = -1);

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

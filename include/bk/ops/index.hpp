#pragma once

#include <cstdint>
#include <initializer_list>
#include <vector>

#include "bk/ops/creation.hpp"
#include "bk/tensor.hpp"

/// Ops that address an axis by a tensor of integers. A negative index counts from the end, and one
/// out of range is an IndexError.
namespace bk {

/// The result has the axes of `indices` in place of `axis`.
BK_API Tensor take(const Tensor& x, const Tensor& indices, int axis = 0);
/// The same for a list in braces, which is a vector of indices.
inline Tensor take(const Tensor& x, std::initializer_list<std::int64_t> indices, int axis = 0) {
  return take(x, asarray(indices, x.device()), axis);
}

/// `indices` has the rank of `x`, and broadcasts with it on the other axes.
BK_API Tensor take_along_axis(const Tensor& x, const Tensor& indices, int axis = -1);

/// `x` with `updates` added at the places that `take(x, indices, axis)` reads. Repeated indices add
/// up.
BK_API Tensor scatter_add(const Tensor& x, const Tensor& indices, const Tensor& updates,
                          int axis = 0);

/// The same, replacing and not adding. Of repeated indices, the last wins.
BK_API Tensor scatter(const Tensor& x, const Tensor& indices, const Tensor& updates, int axis = 0);

// Braces around one index would make a scalar, and so drop an axis.
Tensor scatter_add(const Tensor&, std::initializer_list<std::int64_t>, const Tensor&,
                   int = 0) = delete;
Tensor scatter(const Tensor&, std::initializer_list<std::int64_t>, const Tensor&, int = 0) = delete;

namespace qualified {

/// The block of the shape `sizes` that begins at `starts`, an integer scalar for each axis, which
/// may be traced. As in JAX, a negative start counts from the end, and a block that would reach
/// beyond `x` is moved back within it.
BK_API Tensor dynamic_slice(const Tensor& x, const std::vector<Tensor>& starts, const Shape& sizes);

/// `x` with such a block replaced by `update`. In a compiled loop this is done in place.
BK_API Tensor dynamic_update_slice(const Tensor& x, const Tensor& update,
                                   const std::vector<Tensor>& starts);

}  // namespace qualified

/// Linear interpolation of `axis` to `size` samples, with half-pixel centres and no antialiasing.
BK_API Tensor resize_linear(const Tensor& x, std::int64_t size, int axis = -1);

}  // namespace bk

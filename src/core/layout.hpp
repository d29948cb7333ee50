#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "bk/plugin/kernel.hpp"
#include "bk/shape.hpp"

/// Arithmetic on shapes, strides and axes.
namespace bk::detail {

using plugin::axis_bit;
using plugin::AxisMask;
using plugin::first_axes;
using plugin::has_axis;

/// Addresses over some shape: offset + the sum of stride * coordinate.
struct Layout {
  Strides strides;
  std::int64_t offset = 0;

  friend bool operator==(const Layout&, const Layout&) = default;
};

/// The number of elements. A negative size, or a count whose bytes could overflow, is a ValueError.
std::int64_t element_count(const Shape& shape);

/// The product of the sizes of some axes.
std::int64_t element_count(const Shape& shape, AxisMask axes);

Strides contiguous_strides(const Shape& shape);
bool is_contiguous(const Shape& shape, const Strides& strides);

/// The axes along which the address changes.
AxisMask varying_axes(const Shape& shape, const Strides& strides);

/// Widens `shape` so that `other` broadcasts to it. False if the two conflict.
bool broadcast_into(Shape& shape, const Shape& other);

/// `axis` as a position in [0, rank). `op` is named in the error.
int normalize_axis(std::string_view op, int axis, int rank);

/// The positions of `axes` in their given order. A repeated axis is an error.
std::vector<int> normalize_axes(std::string_view op, const Axes& axes, int rank);
AxisMask axis_mask(std::string_view op, const Axes& axes, int rank);

}  // namespace bk::detail

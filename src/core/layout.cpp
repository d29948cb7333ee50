#include "src/core/layout.hpp"

#include <algorithm>
#include <numeric>

#include "src/core/fail.hpp"

namespace bk::detail {

namespace {

/// Out of line, so that counting needs no stack frame.
[[noreturn, gnu::noinline]] void refuse_shape(const Shape& shape, bool negative) {
  if (negative) fail<ValueError>("the shape {} has a negative size", to_string(shape));
  fail<ValueError>("the size of the shape {} overflows: the limit is 2^58 elements",
                   to_string(shape));
}

}  // namespace

std::int64_t element_count(const Shape& shape) {
  // Leaves room for the 16 bytes of a complex128 and for sums of offsets.
  constexpr std::int64_t limit = std::int64_t{1} << 58;
  std::int64_t product = 1;
  bool empty = false;
  for (const std::int64_t size : shape) {
    empty = empty || size == 0;
    if (size < 0 || __builtin_mul_overflow(product, std::max<std::int64_t>(size, 1), &product) ||
        product > limit)
      refuse_shape(shape, size < 0);
  }
  return empty ? 0 : product;
}

std::int64_t element_count(const Shape& shape, AxisMask axes) {
  std::int64_t product = 1;
  for (int axis = 0; axis < shape.size(); ++axis) product *= has_axis(axes, axis) ? shape[axis] : 1;
  return product;
}

Strides contiguous_strides(const Shape& shape) {
  Strides strides = shape;
  // Unsigned, since a shape that overflows may come here before it is refused.
  std::uint64_t stride = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    strides[axis] = static_cast<std::int64_t>(stride);
    stride *= static_cast<std::uint64_t>(std::max<std::int64_t>(shape[axis], 1));
  }
  return strides;
}

bool is_contiguous(const Shape& shape, const Strides& strides) {
  std::int64_t expected = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    if (shape[axis] > 1 && strides[axis] != expected) return false;
    expected *= shape[axis];
  }
  return true;
}

AxisMask varying_axes(const Shape& shape, const Strides& strides) {
  AxisMask mask = 0;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && strides[axis] != 0) mask |= axis_bit(axis);
  }
  return mask;
}

bool broadcast_into(Shape& shape, const Shape& other) {
  while (shape.size() < other.size()) shape.insert(0, 1);
  const int lead = shape.size() - other.size();
  for (int axis = 0; axis < other.size(); ++axis) {
    std::int64_t& size = shape[lead + axis];
    if (size == 1) size = other[axis];
    if (other[axis] != size && other[axis] != 1) return false;
  }
  return true;
}

int normalize_axis(std::string_view op, int axis, int rank) {
  if (axis < -rank || axis >= rank) {
    fail<ValueError>("{}: axis {} is out of range for a tensor of rank {}", op, axis, rank);
  }
  return axis < 0 ? axis + rank : axis;
}

std::vector<int> normalize_axes(std::string_view op, const Axes& axes, int rank) {
  std::vector<int> positions;
  if (!axes.list()) {
    positions.resize(static_cast<std::size_t>(rank));
    std::iota(positions.begin(), positions.end(), 0);
    return positions;
  }
  for (const int axis : *axes.list()) {
    const int position = normalize_axis(op, axis, rank);
    if (std::count(positions.begin(), positions.end(), position) != 0) {
      fail<ValueError>("{}: axis {} is given twice", op, position);
    }
    positions.push_back(position);
  }
  return positions;
}

AxisMask axis_mask(std::string_view op, const Axes& axes, int rank) {
  if (!axes.list()) return first_axes(rank);
  AxisMask mask = 0;
  for (const int axis : normalize_axes(op, axes, rank)) mask |= axis_bit(axis);
  return mask;
}

}  // namespace bk::detail

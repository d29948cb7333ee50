#include "bk/ops/shape.hpp"

#include <algorithm>
#include <optional>

#include "ops/operands.hpp"
#include "ops/slicing.hpp"
#include "src/core/fail.hpp"

namespace bk {

using namespace detail;

namespace {

/// Strides for `shape` over the elements of `x`, if any exist. Each run of axes of `x` that is
/// evenly spaced in memory can be split afresh.
std::optional<Strides> reshaped_strides(const TensorData& x, const Shape& shape) {
  Strides strides = contiguous_strides(shape);
  if (x.size <= 1) return strides;
  int target = shape.size() - 1;
  for (int axis = x.shape.size() - 1; axis >= 0;) {
    while (axis >= 0 && x.shape[axis] == 1) --axis;
    if (axis < 0) break;
    const std::int64_t spacing = x.layout.strides[axis];
    std::int64_t run = 1;
    for (; axis >= 0 && (x.shape[axis] == 1 || x.layout.strides[axis] == spacing * run); --axis)
      run *= x.shape[axis];
    std::int64_t covered = 1;
    for (; covered < run; covered *= shape[target--]) strides[target] = spacing * covered;
    if (covered != run) return std::nullopt;
  }
  return strides;
}

Tensor permute(const Tensor& x, const std::vector<int>& order) {
  const TensorData& data = data_of(x);
  Shape shape;
  Layout layout{{}, data.layout.offset};
  for (const int axis : order) {
    shape.push_back(data.shape[axis]);
    layout.strides.push_back(data.layout.strides[axis]);
  }
  return view(x, shape, layout);
}

void slice_one(std::string_view op, Shape& shape, Layout& layout, int axis, const Slice& range) {
  if (range.step == 0) fail<ValueError>("{}: the step on axis {} is 0", op, axis);
  const std::int64_t size = shape[axis];
  const std::int64_t step = std::clamp(range.step, -size - 1, size + 1);
  const std::int64_t lowest = step > 0 ? 0 : -1;
  const std::int64_t highest = size + lowest;
  const auto position = [&](const std::optional<std::int64_t>& given, std::int64_t absent) {
    return given ? std::clamp(*given < 0 ? *given + size : *given, lowest, highest) : absent;
  };
  const std::int64_t start = position(range.start, step > 0 ? lowest : highest);
  const std::int64_t stop = position(range.stop, step > 0 ? highest : lowest);
  shape[axis] = std::max<std::int64_t>((stop - start + step - (step > 0 ? 1 : -1)) / step, 0);
  layout.offset += start * layout.strides[axis];
  if (shape[axis] > 1) layout.strides[axis] *= step;
}

}  // namespace

void detail::apply_slices(std::string_view op, Shape& shape, Layout& layout,
                          const std::vector<Slice>& slices) {
  if (std::ssize(slices) > shape.size())
    fail<ValueError>("{}: {} slices are given for the shape {}", op, slices.size(),
                     to_string(shape));
  for (int axis = 0; axis < std::ssize(slices); ++axis)
    slice_one(op, shape, layout, axis, slices[axis]);
}

Tensor reshape(const Tensor& x, const Shape& shape) {
  const Shape resolved = resolve_shape("reshape", shape, x.size());
  const auto strides = reshaped_strides(data_of(x), resolved);
  return strides ? view(x, resolved, {*strides, data_of(x).layout.offset})
                 : reshape(contiguous(x), resolved);
}

Tensor flatten(const Tensor& x) { return reshape(x, {x.size()}); }

Tensor permute_dims(const Tensor& x, const Axes& axes) {
  std::vector<int> order = normalize_axes("permute_dims", axes, x.ndim());
  if (!axes.list()) std::ranges::reverse(order);
  if (std::ssize(order) != x.ndim())
    fail<ValueError>("permute_dims: {} axes are given for {}", order.size(), describe(x));
  return permute(x, order);
}

Tensor matrix_transpose(const Tensor& x) {
  if (x.ndim() < 2) fail<ValueError>("matrix_transpose: {} has fewer than two axes", describe(x));
  return moveaxis(x, -1, -2);
}

Tensor moveaxis(const Tensor& x, int source, int destination) {
  const int from = normalize_axis("moveaxis", source, x.ndim());
  std::vector<int> order = normalize_axes("moveaxis", Axes(), x.ndim());
  order.erase(order.begin() + from);
  order.insert(order.begin() + normalize_axis("moveaxis", destination, x.ndim()), from);
  return permute(x, order);
}

Tensor expand_dims(const Tensor& x, int axis) {
  Shape shape = x.shape();
  shape.insert(normalize_axis("expand_dims", axis, x.ndim() + 1), 1);
  return reshape(x, shape);
}

Tensor squeeze(const Tensor& x, const Axes& axes) {
  const AxisMask named = axis_mask("squeeze", axes, x.ndim());
  std::vector<int> kept;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (has_axis(named, axis) && x.shape(axis) == 1) continue;
    if (has_axis(named, axis) && axes.list())
      fail<ValueError>("squeeze: axis {} of {} has not size 1", axis, describe(x));
    kept.push_back(axis);
  }
  return permute(x, kept);
}

Tensor broadcast_to(const Tensor& x, const Shape& shape) {
  require_broadcast("broadcast_to", x, shape);
  const TensorData& data = data_of(x);
  Layout layout{{}, data.layout.offset};
  for (int axis = data.shape.size() - shape.size(); axis < data.shape.size(); ++axis) {
    layout.strides.push_back(axis < 0 || data.shape[axis] == 1 ? 0 : data.layout.strides[axis]);
  }
  return view(x, shape, layout);
}

Tensor flip(const Tensor& x, const Axes& axes) {
  std::vector<Slice> slices(static_cast<std::size_t>(x.ndim()));
  for (const int axis : normalize_axes("flip", axes, x.ndim())) slices[axis].step = -1;
  return slice(x, slices);
}

Tensor slice(const Tensor& x, const std::vector<Slice>& slices) {
  Shape shape = x.shape();
  Layout layout = data_of(x).layout;
  apply_slices("slice", shape, layout, slices);
  return view(x, shape, layout);
}

Tensor slice_axis(const Tensor& x, int axis, const Slice& range) {
  Shape shape = x.shape();
  Layout layout = data_of(x).layout;
  slice_one("slice_axis", shape, layout, normalize_axis("slice_axis", axis, x.ndim()), range);
  return view(x, shape, layout);
}

Tensor Tensor::operator[](std::int64_t position) const {
  if (ndim() == 0) fail<IndexError>("{} has no axis to index", describe(*this));
  const std::int64_t count = shape(0);
  if (position < -count || position >= count)
    fail<IndexError>("index {} is out of range for {}", position, describe(*this));
  const std::int64_t start = position < 0 ? position + count : position;
  return squeeze(slice_axis(*this, 0, {start, start + 1}), 0);
}

Tensor diagonal(const Tensor& x, int first_axis, int second_axis) {
  const std::vector<int> axes = normalize_axes("diagonal", {first_axis, second_axis}, x.ndim());
  Shape shape = x.shape();
  Layout layout = data_of(x).layout;
  for (const int axis : {std::max(axes[0], axes[1]), std::min(axes[0], axes[1])}) {
    shape.erase(axis);
    layout.strides.erase(axis);
  }
  shape.push_back(std::min(x.shape(axes[0]), x.shape(axes[1])));
  layout.strides.push_back(x.strides()[axes[0]] + x.strides()[axes[1]]);
  return view(x, shape, layout);
}

Tensor contiguous(const Tensor& x) {
  return is_contiguous(x.shape(), x.strides()) ? x : materialize(x, x.dtype());
}

}  // namespace bk

// Views: ops that change the shape and strides, and copy nothing.

#include "bk/ops/shape.hpp"

#include <algorithm>
#include <optional>

#include "bk/ops/creation.hpp"
#include "bk/ops/elementwise.hpp"
#include "bk/ops/rearrange.hpp"
#include "bk/plugin/analysis.hpp"
#include "ops/new_axis.hpp"
#include "ops/operands.hpp"
#include "ops/rules.hpp"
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
  const plugin::CoalescedAxes runs(
      x.shape.size(), [&](int axis) { return x.shape[axis]; }, std::span(&x.layout, 1),
      [](const Layout& layout, int axis) { return layout.strides[axis]; });
  int target = shape.size() - 1;
  for (const auto* run = runs.end(); run != runs.begin();) {
    const auto [axis, extent] = *--run;
    std::int64_t covered = 1;
    for (; covered < extent; covered *= shape[target--])
      strides[target] = x.layout.strides[axis] * covered;
    if (covered != extent) return std::nullopt;
  }
  return strides;
}

std::vector<int> inverse(const std::vector<int>& order) {
  std::vector<int> back(order.size());
  for (int axis = 0; axis < std::ssize(order); ++axis) back[order[axis]] = axis;
  return back;
}

Tensor permute(const Tensor& x, const std::vector<int>& order) {
  if (is_transformed(x)) {
    return transform("permute_dims", {x},
                     {.run = [=](Inputs v) { return permute(v[0], order); },
                      .batched =
                          [&](const Batch& v) {
                            std::vector<int> batch_first{0};
                            for (const int axis : order) batch_first.push_back(axis + 1);
                            return permute(v[0], batch_first);
                          },
                      .derivative = linear(
                          [back = inverse(order)](const Tensor& g) { return permute(g, back); })});
  }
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

Tensor slice_transformed(std::string_view op, const Tensor& x, int axis, const Slice& range) {
  Shape shape = x.shape();
  Layout places{Strides::filled(x.ndim(), 1)};
  slice_one(op, shape, places, axis, range);
  const bool whole = shape == x.shape(), adjacent = places.strides[axis] == 1;
  if (whole && adjacent) return x;
  VjpRule vjp_rule = unchanged;
  if (whole) {
    vjp_rule = [axis](const Tensor& g) { return flip(g, axis); };
  } else if (!adjacent) {
    std::vector<Slice> slices(static_cast<std::size_t>(axis));
    slices.push_back(range);
    vjp_rule = [slices, full = x.shape()](const Tensor& g) {
      return slice_update(zeros_beside(g, full), slices, g);
    };
  }
  return transform(
      op, {x},
      {.run = [=](Inputs v) { return slice_axis(v[0], axis, range); },
       .batched = [&](const Batch& v) { return slice_axis(v[0], axis + 1, range); },
       .derivative = shape[axis] == 0 ? linear({}) : linear(std::move(vjp_rule)),
       .slice_start = adjacent ? std::optional(SliceStart{axis, places.offset}) : std::nullopt});
}

/// A tensor of `shape` that holds `values` on the diagonal of two axes, and zeros elsewhere.
Tensor on_diagonal(const Tensor& values, const Shape& shape, const std::vector<int>& axes) {
  const std::int64_t rows = shape[axes[0]], columns = shape[axes[1]];
  std::vector<Padding> widths(static_cast<std::size_t>(values.ndim()));
  widths.back().after = rows - values.shape(-1);
  std::vector<int> order;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (axis != axes[0] && axis != axes[1]) order.push_back(axis);
  }
  order.insert(order.end(), axes.begin(), axes.end());
  return permute(
      where(eye(rows, columns, 0, bool_, values.device()), expand_dims(pad(values, widths), -1), 0),
      inverse(order));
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
  if (is_transformed(x)) {
    if (resolved == x.shape()) return x;
    return transform(
        "reshape", {x},
        {.run = [=](Inputs v) { return reshape(v[0], resolved); },
         .batched = [&](const Batch& v) { return reshape(v[0], v.of(resolved)); },
         .derivative = linear([old = x.shape()](const Tensor& g) { return reshape(g, old); })});
  }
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
  // The array API standard asks for an IndexError here.
  shape.insert(normalize_new_axis<IndexError>("expand_dims", axis, x), 1);
  return reshape(x, shape);
}

Tensor squeeze(const Tensor& x, const Axes& axes) {
  const AxisMask named = axis_mask("squeeze", axes, x.ndim());
  Shape kept;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (has_axis(named, axis) && x.shape(axis) == 1) continue;
    if (has_axis(named, axis) && axes.list())
      fail<ValueError>("squeeze: axis {} of {} has not size 1", axis, describe(x));
    kept.push_back(x.shape(axis));
  }
  return reshape(x, kept);
}

Tensor broadcast_to(const Tensor& x, const Shape& shape) {
  require_broadcast("broadcast_to", x, shape);
  if (is_transformed(x)) {
    return transform(
        "broadcast_to", {x},
        {.run = [=](Inputs v) { return broadcast_to(v[0], shape); },
         .batched =
             [&](const Batch& v) { return broadcast_to(v.aligned(0, shape.size()), v.of(shape)); },
         .derivative = linear(unchanged)});
  }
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
  if (!is_transformed(x)) return view(x, shape, layout);
  Tensor part = x;
  for (int axis = 0; axis < std::ssize(slices); ++axis) part = slice_axis(part, axis, slices[axis]);
  return part;
}

Tensor slice_axis(const Tensor& x, int axis, const Slice& range) {
  const int along = normalize_axis("slice_axis", axis, x.ndim());
  if (is_transformed(x)) return slice_transformed("slice_axis", x, along, range);
  Shape shape = x.shape();
  Layout layout = data_of(x).layout;
  slice_one("slice_axis", shape, layout, along, range);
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
  if (is_transformed(x)) {
    return transform(
        "diagonal", {x},
        {.run = [=](Inputs v) { return diagonal(v[0], axes[0], axes[1]); },
         .batched = [&](const Batch& v) { return diagonal(v[0], axes[0] + 1, axes[1] + 1); },
         .derivative = linear(
             [axes, shape = x.shape()](const Tensor& g) { return on_diagonal(g, shape, axes); })});
  }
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

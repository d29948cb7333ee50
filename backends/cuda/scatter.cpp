#include "scatter.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "copy.hpp"
#include "generator/expressions.hpp"
#include "work.hpp"

namespace bk::cuda {
namespace {

Scratch sorted_order(Context& context, void* indices, std::int64_t rows, std::int64_t length) {
  Scratch order(context, bytes_of(rows * length, int64));
  sort_rows(context, {.dtype = int64, .rows = rows, .length = length}, indices, order.get());
  return order;
}

}  // namespace

void Scatter::mark_last(Context& context, const plugin::Arguments& arguments, void* marks) const {
  const plugin::Geometry geometry(rank, arguments.sizes);
  const std::int64_t row_count = geometry.points(rows), length = geometry.points(along);
  const Scratch order = sorted_order(context, arguments.buffers[indices], row_count, length);
  context.launch("segments.cuh", "mark_last<bool>", context.grid_for(row_count * length),
                 arguments.buffers[indices], order.get(), marks, row_count, length);
}

void Scatter::add(Context& context, const plugin::Arguments& arguments, void* values) const {
  const plugin::Geometry geometry(rank, arguments.sizes);
  const std::int64_t row_count = geometry.points(rows), length = geometry.points(along);
  const std::int64_t width = geometry.points(across), count = geometry.count(access);
  const std::int64_t size = count / (row_count * width);
  const DType type = plugin::compute_type(dtype);

  const Scratch order = sorted_order(context, arguments.buffers[indices], row_count, length);
  const Scratch sums(context, bytes_of(count, type));
  const Scratch starts(context, bytes_of(row_count * size + 1, int64));
  context.launch("segments.cuh", "find_starts<i64>", context.grid_for(row_count * size + 1),
                 arguments.buffers[indices], order.get(), starts.get(), row_count, length, size);
  sum_segments(context,
               {starts.get(), order.get(), nullptr, values, sums.get(), row_count * size,
                row_count * length, width, size, length},
               Weights::none, type, length);

  // The sums are [rows, size, across], and go to one part of each element of the buffer.
  const int parts = is_complex(dtype) ? 2 : 1;
  Shape shape;
  View from{sums.get(), type, {}};
  View to{advanced(arguments.buffers[buffer], geometry.offset(access) * parts + part,
                   real_dtype(dtype)),
          real_dtype(dtype),
          {}};
  std::int64_t rest = count;
  const auto add_axis = [&](std::int64_t extent, std::int64_t stride) {
    shape.push_back(extent);
    from.strides.push_back(rest /= extent);
    to.strides.push_back(stride * parts);
  };
  const auto add_axes = [&](plugin::AxisMask axes) {
    for (int axis = 0; axis < rank; ++axis) {
      if (plugin::has_axis(axes, axis))
        add_axis(geometry.extent(axis), geometry.stride(access, axis));
    }
  };
  add_axes(rows);
  add_axis(size, geometry.step(access));
  add_axes(across);
  copy(context, shape, from, to);
}

}  // namespace bk::cuda

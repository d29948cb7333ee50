#include "scatter.hpp"

#include <algorithm>
#include <numeric>

#include "copy.hpp"
#include "work.hpp"

namespace bk::cuda {

SortedIndices Scatter::sort(Context& context, const plugin::Geometry& geometry,
                            void* indices) const {
  const std::int64_t row_count = geometry.points(rows), length = geometry.points(along);
  Scratch order(context, bytes_of(row_count * length, int64));
  sort_rows(context, {.dtype = int64, .rows = row_count, .length = length}, indices, order.get());
  SortedIndices sorted;
  if (kind == plugin::SinkKind::store) {
    sorted.marks = Scratch(context, row_count * length);
    context.launch("segments.cuh", "mark_last<bool>", context.grid_for(row_count * length), indices,
                   order.get(), sorted.marks.get(), row_count, length);
    return sorted;
  }
  const std::int64_t segments = geometry.count(access) / geometry.points(across);
  sorted.starts = Scratch(context, bytes_of(segments + 1, int64));
  context.launch("segments.cuh", "find_starts<i64>", context.grid_for(segments + 1), indices,
                 order.get(), sorted.starts.get(), row_count, length, segments / row_count);
  sorted.order = std::move(order);
  sorted.longest = length;
  return sorted;
}

void Scatter::measure(Context& context, const plugin::Geometry& geometry,
                      SortedIndices& sorted) const {
  if (kind == plugin::SinkKind::store) return;
  std::vector<std::int64_t> starts(geometry.count(access) / geometry.points(across) + 1);
  context.read(starts.data(), sorted.starts.get(), starts.size() * sizeof starts[0]);
  std::adjacent_difference(starts.begin(), starts.end(), starts.begin());
  sorted.longest = std::ranges::max(starts);
}

void Scatter::add(Context& context, const plugin::Arguments& arguments, const SortedIndices& sorted,
                  void* values, int part) const {
  const plugin::Geometry geometry(rank, arguments.sizes);
  const std::int64_t row_count = geometry.points(rows), length = geometry.points(along);
  const std::int64_t width = geometry.points(across), count = geometry.count(access);
  const std::int64_t size = count / (row_count * width);
  const DType type = plugin::compute_type(dtype);

  // The sums are [rows, size, across], and go to one part of each element of the buffer.
  const int parts = is_complex(dtype) ? 2 : 1;
  Shape shape;
  View from{nullptr, type, {}};
  View to{advanced(arguments.buffers[buffer], geometry.offset(access) * parts + part,
                   real_dtype(dtype)),
          real_dtype(dtype),
          {}};
  std::int64_t rest = count;
  const auto add_axis = [&](std::int64_t extent, std::int64_t stride) {
    if (extent == 1) return;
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

  const bool direct = dtype == type && from.strides == to.strides;
  const Scratch sums(context, direct ? 0 : bytes_of(count, type));
  from.memory = direct ? to.memory : sums.get();
  sum_segments(context,
               {.starts = sorted.starts.get(),
                .sources = sorted.order.get(),
                .weights = nullptr,
                .x = values,
                .sums = from.memory,
                .segments = row_count * size,
                .entries = row_count * length,
                .width = width,
                .group_segments = size,
                .group_rows = length},
               Weights::none, type, sorted.longest);
  if (!direct) copy(context, shape, from, to);
}

}  // namespace bk::cuda

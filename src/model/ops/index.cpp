// Gathers.

#include "src/model/ops/index.hpp"

namespace bk::detail::onnx {
namespace {

Tensor gather_slices(const Call& call) {
  const auto [merged, places] = places_of_slices(call, call.integer("batch_dims", 0));
  return take(merged, places);
}

Tensor one_hot(const Call& call) {
  const int rank = call[0].ndim() + 1, axis = axis_within(call.integer("axis", -1), rank);
  const int64_t depth = bounded(call[1].item<int64_t>(), "depth");
  const Tensor indices = expand_dims(astype(call[0], int64), axis);
  return where(
      where(indices < 0, indices + depth, indices) == along(positions(depth, call), axis, rank),
      call[2][1], call[2][0]);
}

Tensor reverse_sequence(const Call& call) {
  const Tensor& x = call[0];
  const int time = axis_within(call.integer("time_axis", 0), x.ndim()),
            batch = axis_within(call.integer("batch_axis", 1), x.ndim());
  const Tensor steps = along(positions(x.shape(time), call), time, x.ndim()),
               lengths = along(call[1], batch, x.ndim());
  return take_along_axis(x, where(steps < lengths, lengths - 1 - steps, steps), time);
}

}  // namespace

Tensor places_of_elements(const Call& call) {
  const Tensor &x = call[0], &indices = call[1];
  require_rank(indices, x.ndim(), x.ndim());
  const int chosen = call.axis(0);
  Tensor places = 0;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    require(axis == chosen || indices.shape(axis) <= x.shape(axis),
            "the indices {} are larger than {}", describe(indices), describe(x));
    places = places * x.shape(axis) +
             (axis == chosen ? within_axis(indices, x.shape(axis), call)
                             : along(positions(indices.shape(axis), call), axis, x.ndim()));
  }
  return places;
}

std::pair<Tensor, Tensor> places_of_slices(const Call& call, int64_t batch_axes) {
  const Tensor &x = call[0], &indices = call[1];
  require(
      batch_axes >= 0 && batch_axes < indices.ndim() && indices.shape(-1) <= x.ndim() - batch_axes,
      "the indices {} do not suit {}", describe(indices), describe(x));
  const int batch = static_cast<int>(batch_axes),
            used = batch + static_cast<int>(indices.shape(-1));
  const Tensor coordinates = moveaxis(indices, -1, 0);
  Tensor places = zeros(sizes_of(indices, 0, indices.ndim() - 1), int64, call.device);
  for (int axis = 0; axis < used; ++axis)
    places = places * x.shape(axis) +
             (axis < batch ? along(positions(x.shape(axis), call), axis, places.ndim())
                           : within_axis(coordinates[axis - batch], x.shape(axis), call));
  return {reshape(x, joined({volume(x, 0, used)}, sizes_of(x, used, x.ndim()))), places};
}

Operators index_operators() {
  return {
      {"Gather", [](const Call& call) { return take(call[0], call[1], call.axis(0)); }, "axis"},
      {"GatherElements",
       [](const Call& call) { return take(flatten(call[0]), places_of_elements(call)); }, "axis"},
      {"GatherND", gather_slices, "batch_dims"},
      {"OneHot", one_hot, "axis", 0, operands<1>},
      {"ReverseSequence", reverse_sequence, "batch_axis time_axis"},
  };
}

}  // namespace bk::detail::onnx

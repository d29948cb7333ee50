// Scatters, and the ops that undo a pooling or an unfolding by one.

#include "bk/ops/sort.hpp"
#include "src/model/ops/index.hpp"
#include "src/model/ops/window.hpp"

namespace bk::detail::onnx {
namespace {

/// The library's scatters only add or replace. So the updates are sorted by place, and each is
/// combined with all before it that share its place, over doubling distances. The last one wins.
Tensor scatter_combining(const Tensor& x, const Tensor& places, const Tensor& updates,
                         Tensor (*combine)(const Tensor&, const Tensor&)) {
  const Tensor order = argsort(places), sorted = take(places, order);
  Tensor totals = take(updates, order);
  for (int64_t distance = 1; distance < places.size(); distance *= 2) {
    const Tensor own = arange(places.size(), int64, x.device()),
                 earlier = maximum(own - distance, 0);
    const Tensor shares = (own >= distance) & (take(sorted, earlier) == sorted);
    totals = where(along(shares, 0, x.ndim()), combine(take(totals, earlier), totals), totals);
  }
  return scatter(x, sorted, combine(take(x, sorted), totals));
}

/// The element of `x` counts as one of the terms. Integers round down.
Tensor scatter_mean(const Tensor& x, const Tensor& places, const Tensor& updates) {
  const DType wide = !is_integer(x.dtype()) ? float64 : x.dtype() == uint64 ? uint64 : int64;
  const Tensor first = astype(x, wide), others = astype(updates, wide),
               counts = along(scatter_add(ones({x.shape(0)}, wide, x.device()), places,
                                          ones(places.shape(), wide, x.device())),
                              0, x.ndim());
  if (wide == float64) return astype(scatter_add(first, places, others) / counts, x.dtype());
  // Quotients and remainders are summed apart, since the terms' own sum may overflow.
  const Tensor shares = take(counts, places);
  return astype(scatter_add(floor_divide(first, counts), places, floor_divide(others, shares)) +
                    floor_divide(scatter_add(first % counts, places, others % shares), counts),
                x.dtype());
}

/// Operand 2 goes to `places` along the first axis of `x`.
Tensor scattered(const Call& call, const Tensor& x, const Tensor& places) {
  const std::string_view reduction =
      call.choice("reduction", {"none", "add", "mul", "max", "min", "mean"});
  if (reduction == "none") return scatter(x, places, call[2]);
  if (reduction == "add") return scatter_add(x, places, call[2]);
  const Integers each = sizes_of(x, 1, x.ndim());
  const Tensor rows =
      reshape(broadcast_to(call[2], joined(sizes_of(places, 0, places.ndim()), each)),
              joined({places.size()}, each));
  if (reduction == "mean") return scatter_mean(x, flatten(places), rows);
  return astype(scatter_combining(widened(x), flatten(places), widened(rows),
                                  reduction == "mul"   ? multiply
                                  : reduction == "max" ? maximum
                                                       : minimum),
                x.dtype());
}

Tensor scatter_elements(const Call& call) {
  return reshape(scattered(call, flatten(call[0]), places_of_elements(call)), call[0].shape());
}

Tensor scatter_slices(const Call& call) {
  const auto [merged, places] = places_of_slices(call, 0);
  return reshape(scattered(call, merged, places), call[0].shape());
}

/// Writes a run of each batch member's cache, from that member's own start on.
Tensor update_cache(const Call& call) {
  const int axis = call.axis(-2);
  require(axis != 0, "the axis may not be that of the batch");
  require_rank(call[1], call[0].ndim(), call[0].ndim());
  const int64_t length = call[0].shape(axis), count = call[1].shape(axis),
                lines = volume(call[0], 0, axis), depth = volume(call[0], axis + 1, call[0].ndim());
  Shape suited = call[0].shape();
  suited[axis] = std::min(count, length);
  require(call[1].shape() == suited, "the update {} does not suit the cache {}", describe(call[1]),
          describe(call[0]));
  Tensor steps = positions(count, call) + (call.has(2) ? along(call[2], 0, axis + 1) : Tensor(0));
  steps = call.choice("mode", {"linear", "circular"}) == "circular"
              ? steps % length
              : within_axis(where(steps < 0, steps - length, steps), length, call);
  const Tensor places =
      reshape(positions(lines, call), joined(sizes_of(call[0], 0, axis), {1})) * length + steps;
  return reshape(scatter(reshape(call[0], {lines * length, depth}), flatten(places),
                         reshape(call[1], {lines * count, depth})),
                 call[0].shape());
}

Tensor unpooled(const Call& call) {
  const Tensor& x = call[0];
  require(call[1].shape() == x.shape(), "the indices {} do not suit {}", describe(call[1]),
          describe(x));
  const std::vector<Window> windows = windows_of(call, call.integers("kernel_shape"));
  Shape shape = x.shape();
  for (int axis = 2; axis < x.ndim(); ++axis) {
    const Window& window = windows[axis - 2];
    shape[axis] = (shape[axis] - 1) * window.stride + window.kernel - window.padding.before -
                  window.padding.after;
  }
  if (call.has(2)) {
    const Shape given = call[2].to_vector<int64_t>();
    // ONNX's published results there count the indices in one shape, and onnxruntime in the other.
    if (call.opset() < 22 && given != shape)
      fail<UnsupportedError>("before opset 22, an output_shape other than {} is ambiguous",
                             to_string(shape));
    shape = given;
  }
  return reshape(scatter(flatten(zeros(shape, x.dtype(), call.device)), call[1], x), shape);
}

/// Adds up overlapping blocks, [N, C * block..., blocks], into images.
Tensor folded_blocks(const Call& call) {
  const Tensor& x = call[0];
  require_rank(x, 3, 3);
  const Integers image = call[1].to_vector<int64_t>(), block = call[2].to_vector<int64_t>();
  const int rank = Shape(image).size();
  Call on_image = call;
  on_image.operands[0] = broadcast_to(zeros({}, bool_, call.device), joined({1, 1}, image));
  const int64_t pixels = on_image[0].size();
  const std::vector<Window> windows = windows_of(on_image, block);
  // The axes are those within a block, and then those that count the blocks.
  Tensor places = zeros({}, int64, call.device), inside = true;
  for (int axis = 0; axis < rank; ++axis) {
    const Window& window = windows[axis];
    const int64_t room =
        image[axis] + window.padding.before + window.padding.after - window.reach();
    require(room >= 0, "the block is larger than axis {} of the image with its padding", axis);
    const Tensor at =
        along(positions(window.kernel, call) * window.dilation, axis, 2 * rank) +
        along(positions(room / window.stride + 1, call) * window.stride, rank + axis, 2 * rank) -
        window.padding.before;
    places = places * image[axis] + at;
    inside = inside & (at >= 0) & (at < image[axis]);
  }
  const int64_t area = volume(places, 0, rank), channels = x.shape(1) / area;
  require(x.shape(1) % area == 0 && x.shape(2) == volume(places, rank, 2 * rank),
          "{} does not hold {} blocks of {}", describe(x), volume(places, rank, 2 * rank), area);
  // What falls in the padding goes to one more place, which is then dropped.
  const Tensor sums = scatter_add(zeros({x.shape(0), channels, pixels + 1}, x.dtype(), call.device),
                                  flatten(where(inside, places, pixels)),
                                  reshape(x, {x.shape(0), channels, places.size()}), 2);
  return reshape(slice_axis(sums, 2, {.stop = pixels}), joined({x.shape(0), channels}, image));
}

}  // namespace

Operators scatter_operators() {
  return {
      {"Scatter", scatter_elements, "axis"},
      {"ScatterElements", scatter_elements, "axis reduction"},
      {"ScatterND", scatter_slices, "reduction"},
      {"TensorScatter", update_cache, "axis mode"},
      {"MaxUnpool", unpooled, "kernel_shape pads strides", 0, operands<2>},
      {"Col2Im", folded_blocks, "dilations pads strides", widening, operands<1, 2>},
  };
}

}  // namespace bk::detail::onnx

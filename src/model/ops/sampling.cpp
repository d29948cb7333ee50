// Ops that sample images at places which tensors give.

#include <numeric>

#include "src/model/ops/window.hpp"

namespace bk::detail::onnx {
namespace {

/// A neighbour of each place along one axis. Its position is a whole number in a floating dtype.
struct Tap {
  Tensor position;
  Tensor weight;
};
using Taps = std::vector<Tap>;

Taps linear_taps(const Tensor& at) {
  const Tensor below = floor(at), share = at - below;
  return {{below, 1 - share}, {below + 1, share}};
}

Taps cubic_taps(const Tensor& at) {
  Taps taps;
  for (const int step : {-1, 0, 1, 2})
    taps.push_back({floor(at) + step, cubic_weight(abs(at - floor(at) - step), -0.75)});
  return taps;
}

/// The weighted pixels of x [images, C, spatial...], for each way to choose a tap on each axis.
/// They have the shape of `image` and the taps together, and then C. Outside the image they are 0.
Tensors weighted_pixels(const Tensor& x, const Tensor& image, const std::vector<Taps>& axes) {
  if (axes.size() > 4) fail<UnsupportedError>("more than four spatial axes are not supported");
  struct Corner {
    Tensor place, weight, inside;
  };
  std::vector<Corner> corners{{image, 1, true}};
  for (int axis = 0; axis < std::ssize(axes); ++axis) {
    const int64_t size = bounded(x.shape(axis + 2), "the image's size");
    for (const auto& [place, weight, inside] : std::exchange(corners, {})) {
      for (const Tap& tap : axes[axis])
        corners.push_back({place * size + clip(astype(tap.position, int64), 0, size - 1),
                           weight * tap.weight,
                           inside & (tap.position >= 0) & (tap.position < size)});
    }
  }
  const Tensor pixels = as_matrix(moveaxis(x, 1, -1), x.ndim() - 1);
  Tensors terms;
  for (const auto& [place, weight, inside] : corners)
    terms.push_back(
        where(expand_dims(inside, -1), take(pixels, place) * expand_dims(weight, -1), 0));
  return terms;
}

Tensor sum_of(const Tensors& terms) {
  return std::accumulate(terms.begin() + 1, terms.end(), terms[0]);
}

Tensor sample_at_grid(const Call& call) {
  require_rank(call[0], 3);
  const Tensor &x = call[0], grid = widened(call[1]);
  const int rank = x.ndim() - 2;
  require(grid.ndim() == x.ndim() && grid.shape(0) == x.shape(0) && grid.shape(-1) == rank,
          "the grid {} does not suit {}", describe(call[1]), describe(x));
  const std::string_view mode = call.choice("mode",
                                            {"linear", "bilinear", "nearest", "cubic", "bicubic"}),
                         beyond = call.choice("padding_mode", {"zeros", "border", "reflection"});
  // How far -1 and 1 lie beyond the centres of the outermost pixels.
  const double margin = call.flag("align_corners") ? 0 : 0.5;
  std::vector<Taps> axes;
  for (int axis = 0; axis < rank; ++axis) {
    const auto last = static_cast<double>(x.shape(axis + 2) - 1);
    const double span = last + 2 * margin;
    const auto brought_in = [&](const Tensor& at) {
      if (beyond == "zeros") return at;
      if (beyond == "border" || span == 0) return clip(at, 0, last);
      const Tensor phase = abs(at + margin) % (2 * span);
      return clip(minimum(phase, 2 * span - phase) - margin, 0, last);
    };
    // The grid lists the innermost axis first.
    const Tensor at = (moveaxis(grid, -1, 0)[rank - 1 - axis] + 1) * (span / 2) - margin;
    if (mode == "nearest") {
      axes.push_back({{round(brought_in(at)), ones_like(at)}});
    } else if (mode.ends_with("linear")) {
      axes.push_back(linear_taps(brought_in(at)));
    } else {
      for (Tap& tap : axes.emplace_back(cubic_taps(at))) tap.position = brought_in(tap.position);
    }
  }
  const Tensor values = is_integer(x.dtype()) ? astype(x, float64) : widened(x),
               image = along(positions(x.shape(0), call), 0, rank + 1);
  return moveaxis(astype(sum_of(weighted_pixels(values, image, axes)), x.dtype()), -1, 1);
}

/// The grid that the matrices of operand 0 make of the even one from -1 to 1.
Tensor affine_grid(const Call& call) {
  const Shape image = call[1].to_vector<int64_t>();
  const int rank = image.size() - 2;
  require(rank > 0 && call[0].shape() == Shape{image[0], rank, rank + 1},
          "the matrices {} do not suit the size {}", describe(call[0]), to_string(image));
  const auto column = [&](int number) {
    return reshape(moveaxis(call[0], 2, 0)[number],
                   joined(joined({image[0]}, Integers(rank, 1)), {rank}));
  };
  Tensor grid = column(rank);
  for (int axis = 0; axis < rank; ++axis) {
    const int64_t size = bounded(image[axis + 2], "size", 0);
    const Tensor twice = astype(2 * positions(size, call), float64),
                 even = call.flag("align_corners") ? twice / std::max<int64_t>(size - 1, 1) - 1
                                                   : (twice + 1) / size - 1;
    grid = grid + along(astype(even, grid.dtype()), axis + 1, rank + 2) * column(rank - 1 - axis);
  }
  return grid;
}

/// One axis of the regions of RoiAlign, which is 0 for the rows and 1 for the columns.
struct Bins {
  Bins(const Call& call, int axis)
      : count(bounded(call.integer(axis == 0 ? "output_height" : "output_width", 1),
                      "the output's size")) {
    const bool shifted =
        call.opset() >= 16 && call.choice("coordinate_transformation_mode",
                                          {"half_pixel", "output_half_pixel"}) == "half_pixel";
    const Tensor corners =
        matrix_transpose(widened(call[1])) * call.real("spatial_scale", 1) - (shifted ? 0.5 : 0);
    start = corners[1 - axis];
    const Tensor extent = corners[3 - axis] - start;
    size = (shifted ? extent : maximum(extent, 1)) / count;
    const int64_t ratio = call.integer("sampling_ratio", 0);
    samples = ratio > 0 ? full_like(size, ratio) : maximum(ceil(size), 0);
  }

  int64_t count;
  // For each region.
  Tensor start;
  Tensor size;     ///< Of each bin.
  Tensor samples;  ///< In each bin.
};

/// `most` bounds the samples in a bin along each axis. The result has its channels last.
Tensor pool_regions(const Call& call, const Integers& most) {
  // The axes are the regions, the rows and columns of bins, and those of samples within a bin.
  const auto by_region = [](const Tensor& x) { return along(x, 0, 5); };
  Tensor taken = true, inside = true, count = 1;
  std::vector<Taps> axes;
  for (int axis = 0; axis < 2; ++axis) {
    const Bins bins(call, axis);
    const auto numbers = [&](int64_t size, int place) {
      return along(astype(positions(size, call), bins.size.dtype()), place + axis, 5);
    };
    const Tensor sample = numbers(most[axis], 3), size = by_region(bins.size),
                 samples = maximum(by_region(bins.samples), 1),
                 at = by_region(bins.start) + numbers(bins.count, 1) * size +
                      (sample + 0.5) * size / samples;
    const int64_t length = call[0].shape(axis + 2);
    taken = taken & (sample < by_region(bins.samples));
    inside = inside & (at >= -1) & (at <= length);
    count = count * samples;
    axes.push_back(linear_taps(clip(at, 0, length - 1)));
  }
  const Tensors terms = weighted_pixels(
      widened(call[0]), by_region(within_axis(call[2], call[0].shape(0), call)), axes);
  taken = expand_dims(taken, -1);
  inside = expand_dims(inside, -1);
  if (call.choice("mode", {"avg", "max"}) == "avg")
    return sum(where(taken & inside, sum_of(terms), 0), {3, 4}) / along(count, 0, 4);
  // ONNX takes the greatest of the weighted corners, and not of their sums.
  const Tensor greatest = std::accumulate(terms.begin() + 1, terms.end(), terms[0], maximum);
  const Tensor maxima = max(where(taken, where(inside, greatest, 0), -infinity), {3, 4});
  return where(any(taken, {3, 4}), maxima, 0);
}

/// Without a sampling ratio, the largest region decides how many samples there are.
Tensors align_regions(const Call& call) {
  require_rank(call[0], 4, 4);
  require(call[1].shape() == Shape{call[2].size(), 4}, "the regions {} do not suit the indices {}",
          describe(call[1]), describe(call[2]));
  Integers most(2, call.integer("sampling_ratio", 0));
  for (int axis = 0; axis < 2; ++axis) {
    if (most[axis] <= 0)
      most[axis] = max(pad(stop_gradient(Bins(call, axis).samples), {{0, 1}}, 1)).item<int64_t>();
    most[axis] = bounded(std::max<int64_t>(most[axis], 1), "the number of samples");
  }
  const auto pool = [&](const Call& traced) {
    return Tensors{astype(moveaxis(pool_regions(traced, most), -1, 1), traced[0].dtype())};
  };
  const std::optional<Tensors> results =
      call.try_compiled ? call.try_compiled(most, pool) : std::nullopt;
  return results ? *results : pool(call);
}

/// A convolution whose every tap is moved by operand 2, and weighted by operand 4.
Tensor deformed_convolution(const Call& call) {
  const Tensor &x = call[0], &w = call[1];
  require_rank(x, 3);
  require_rank(w, x.ndim(), x.ndim());
  const std::vector<Window> windows = windows_of(call, sizes_of(w, 2, w.ndim()));
  const int rank = x.ndim() - 2;
  const int64_t batch = x.shape(0), sets = bounded(call.integer("offset_group", 1), "offset_group"),
                groups = bounded(call.integer("group", 1), "group"), area = volume(w, 2, w.ndim());
  Integers output;
  for (int axis = 0; axis < rank; ++axis) {
    const Window& window = windows[axis];
    const int64_t room =
        x.shape(axis + 2) + window.padding.before + window.padding.after - window.reach();
    require(room >= 0, "the kernel is larger than axis {} of {} with its padding", axis + 2,
            describe(x));
    output.push_back(room / window.stride + 1);
  }
  require(call[2].shape() == Shape(joined({batch, sets * area * rank}, output)),
          "the offsets {} do not suit the output's size {}", describe(call[2]),
          to_string(Shape(output)));
  // Each set of channels that shares its offsets counts as an image. The places are [image, tap,
  // output...].
  const Tensor images =
                   reshape(x, joined({batch * sets, x.shape(1) / sets}, sizes_of(x, 2, x.ndim()))),
               offsets =
                   moveaxis(reshape(call[2], joined({batch * sets, area, rank}, output)), 2, 0);
  std::vector<Taps> axes;
  for (int axis = 0; axis < rank; ++axis) {
    const Window& window = windows[axis];
    const Tensor tap = floor_divide(positions(area, call), volume(w, axis + 3, w.ndim())) %
                       window.kernel,
                 regular = along(tap * window.dilation, 1, x.ndim()) - window.padding.before +
                           along(positions(output[axis], call) * window.stride, axis + 2, x.ndim());
    axes.push_back(linear_taps(astype(regular, x.dtype()) + offsets[axis]));
  }
  Tensor samples =
      sum_of(weighted_pixels(images, along(positions(batch * sets, call), 0, x.ndim()), axes));
  if (call.has(4)) samples = samples * expand_dims(reshape(call[4], offsets[0].shape()), -1);
  const int64_t depth = w.shape(1) * area;
  const Tensor columns =
      reshape(moveaxis(samples, -1, 1), {batch, groups, depth, volume(call[2], 2, x.ndim())});
  const Tensor y = reshape(matmul(reshape(w, {groups, w.shape(0) / groups, depth}), columns),
                           joined({batch, w.shape(0)}, output));
  return call.has(3) ? y + along(call[3], 1, y.ndim()) : y;
}

}  // namespace

Operators sampling_operators() {
  return {
      {"GridSample", sample_at_grid, "align_corners mode padding_mode"},
      {"AffineGrid", affine_grid, "align_corners", widening, operands<1>},
      {"RoiAlign", align_regions,
       "coordinate_transformation_mode mode output_height output_width sampling_ratio "
       "spatial_scale",
       uncompiled},
      {"DeformConv", deformed_convolution, "dilations group kernel_shape offset_group pads strides",
       widening},
  };
}

}  // namespace bk::detail::onnx

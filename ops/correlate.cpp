// Cross-correlation: its checks, its rules for grad and vmap, and its fallback as a Kernel.

#include "bk/ops/correlate.hpp"

#include <algorithm>

#include "bk/ops/creation.hpp"
#include "bk/ops/elementwise.hpp"
#include "bk/ops/shape.hpp"
#include "ops/operands.hpp"
#include "ops/rules.hpp"
#include "ops/sum_of_products.hpp"
#include "src/core/call.hpp"
#include "src/core/fail.hpp"
#include "src/core/graph.hpp"

namespace bk {

using namespace detail;
using plugin::Correlation;

namespace {

constexpr Formula correlate_formula{"correlate", multiply_operands};

/// Checks the shapes, and describes the work on `x` once it is padded.
Correlation describe_work(const Tensor& x, const Tensor& w, const CorrelateOptions& options) {
  const auto require = [&](bool holds, std::string_view problem) {
    if (!holds)
      fail<ValueError>("correlate: {}: {} with the kernel {}", problem, describe(x), describe(w));
  };
  const int rank = x.ndim() - 2;
  require(rank >= 1 && rank <= 3 && w.ndim() == x.ndim(),
          "both need one to three spatial axes and two others");
  for (const int given : {static_cast<int>(options.padding.size()), options.strides.size(),
                          options.dilation.size()}) {
    require(given == 0 || given == rank,
            "padding, strides and dilation need an entry for each spatial axis");
  }
  const std::int64_t groups = options.groups;
  require(groups >= 1 && x.shape(-1) % groups == 0 && w.shape(-1) % groups == 0,
          "the number of groups must divide both counts of channels");
  require(x.shape(-1) / groups == w.shape(-2), "the input channels differ");

  Correlation work{
      .batch = x.shape(0), .groups = groups, .in = w.shape(-2), .out = w.shape(-1) / groups};
  for (int axis = 0; axis < rank; ++axis) {
    const int at = axis + 3 - rank;
    const auto [before, after] = options.padding.empty() ? Padding{} : options.padding[axis];
    const std::int64_t stride = options.strides.empty() ? 1 : options.strides[axis];
    const std::int64_t dilation = options.dilation.empty() ? 1 : options.dilation[axis];
    require(stride >= 1 && dilation >= 1 && w.shape(axis) >= 1,
            "strides, dilation and the kernel's sizes must be at least 1");
    require(std::min(before, after) >= 0 && std::max(before, after) < std::int64_t{1} << 58,
            "a padding is negative or overflows");
    const std::int64_t size = x.shape(axis + 1) + before + after;
    if (size == 0 || w.shape(axis) - 1 > (size - 1) / dilation) {
      fail<ValueError>(
          "correlate: on spatial axis {}, the kernel of size {}{} is larger than the input, of "
          "size {} with its padding",
          axis, w.shape(axis), dilation == 1 ? "" : fmt::format(" and dilation {}", dilation),
          size);
    }
    work.input[at] = size;
    work.kernel[at] = w.shape(axis);
    work.dilation[at] = w.shape(axis) == 1 ? 1 : dilation;
    work.output[at] = (size - 1 - (w.shape(axis) - 1) * dilation) / stride + 1;
    work.stride[at] = work.output[at] == 1 ? 1 : stride;
  }
  return work;
}

Shape result_shape(const Correlation& work, const Tensor& x, const Tensor& w) {
  Shape shape = x.shape();
  std::copy_backward(work.output.end() - (x.ndim() - 2), work.output.end(), shape.end() - 1);
  shape[x.ndim() - 1] = w.shape(-1);
  return shape;
}

/// Devices see real numbers only: a complex channel is two real ones.
Correlation in_real_numbers(Correlation work, const Tensor& x, DType dtype) {
  work.dtype = real_dtype(dtype);
  if (is_complex(x.dtype())) work.in *= 2;
  if (is_complex(dtype)) work.out *= 2;
  return work;
}

/// Absent if the device declines.
template <class Kind>
Tensor by_device(const Kind& work, const Tensor& x, const Tensor& w, const Shape& shape,
                 DType dtype, Device& device) {
  Tensor weights = dense(w, dtype, &device);
  // The imaginary part of an input channel meets i times the weights that its real part meets.
  if (is_complex(x.dtype())) weights = stack({weights, complex(-imag(weights), real(weights))}, -2);
  return submit_call("correlate", work, Fallback::kernels,
                     {dense(x, is_complex(x.dtype()) ? dtype : work.dtype, &device), weights},
                     {shape, dtype});
}

/// Whether padding `x` would take a pass of its own, as no Kernel is there to write it padded.
bool is_ready_in_memory(const Tensor& x, DType dtype) {
  const TensorData& data = data_of(x);
  if (real_dtype(data.dtype) != real_dtype(dtype) ||
      !is_contiguous(data.shape, data.layout.strides))
    return false;
  if (!data.is_traced()) return true;
  const Graph* graph = active_graph();
  check_in_trace("correlate", x, graph);
  const std::vector<int>& writers = graph->slots()[data.slot].writers;
  return writers.empty() || std::holds_alternative<CallNode>(graph->nodes()[writers[0]]);
}

/// The positions that `count` places from `start` on, beyond an axis of `size`, stand for.
std::vector<std::int64_t> margin_sources(std::int64_t start, std::int64_t count, std::int64_t size,
                                         Boundary boundary) {
  std::vector<std::int64_t> sources;
  for (std::int64_t at = start; at < start + count; ++at) {
    const bool is_before = at < 0;
    const std::int64_t mirrored = is_before ? -1 - at : 2 * size - 1 - at;
    switch (boundary) {
      case Boundary::zero: sources.push_back(-1); break;
      case Boundary::edge: sources.push_back(is_before ? 0 : size - 1); break;
      case Boundary::reflect: sources.push_back(is_before ? mirrored + 1 : mirrored - 1); break;
      case Boundary::symmetric: sources.push_back(mirrored); break;
      case Boundary::wrap: sources.push_back(is_before ? at + size : at - size); break;
    }
  }
  return sources;
}

/// Absent unless the device pads as it goes. No margin may be as wide as its axis.
Tensor padded_by_device(const Correlation& plain, const Tensor& x, const Tensor& w,
                        const Shape& shape, DType dtype, const CorrelateOptions& options) {
  plugin::PaddedCorrelation work{in_real_numbers(plain, x, dtype)};
  for (int axis = 1, at = 5 - x.ndim(); at < 3; ++axis, ++at) {
    const auto [before, after] = options.padding[axis - 1];
    if (std::max(before, after) >= x.shape(axis)) return {};
    work.before[at] = margin_sources(-before, before, x.shape(axis), options.boundary);
    work.after[at] = margin_sources(x.shape(axis), after, x.shape(axis), options.boundary);
  }
  // Asked first, so that the report shows no fallback.
  if (!plugin::supports(x.device(), plugin::AnyWork(work))) return {};
  return by_device(work, x, w, shape, dtype, x.device());
}

Tensor by_kernel(const Correlation& work, const Tensor& x, const Tensor& w, const Shape& shape,
                 DType dtype) {
  const int rank = x.ndim() - 2;
  const int lead = 3 - rank;
  SumOfProducts terms(x, w);
  terms.keep_axis(work.batch, x.strides()[0], 0);
  for (int axis = 0; axis < rank; ++axis)
    terms.keep_axis(work.output[lead + axis], work.stride[lead + axis] * x.strides()[axis + 1], 0);
  terms.keep_axis(work.groups, work.in * x.strides().back(), work.out * w.strides().back());
  terms.keep_axis(work.out, 0, w.strides().back());
  for (int axis = 0; axis < rank; ++axis)
    terms.sum_axis(work.kernel[lead + axis], work.dilation[lead + axis] * x.strides()[axis + 1],
                   w.strides()[axis]);
  terms.sum_axis(work.in, x.strides().back(), w.strides()[rank]);
  return terms.result(correlate_formula, shape, dtype, x.device());
}

/// `x` with the axis `from` merged into `to`, of which it becomes the slower part. `to` counts the
/// axes that remain.
Tensor merged(const Tensor& x, int from, int to) {
  const Tensor moved = moveaxis(x, from, to);
  Shape shape = moved.shape();
  shape[to + 1] *= shape[to];
  shape.erase(to);
  return reshape(moved, shape);
}

/// The inverse: `axis` is split in two, and its slower part, of size `count`, goes to `to`.
Tensor split(const Tensor& x, int axis, std::int64_t count, int to) {
  Shape shape = x.shape();
  shape[axis] /= count;
  shape.insert(axis, count);
  return moveaxis(reshape(x, shape), axis, to);
}

/// The real part of the correlation of two complex tensors, at half the cost of the whole. Absent
/// if it must be transformed further, or if the device declines.
Tensor real_part_by_device(const Tensor& x, const Tensor& w, const CorrelateOptions& options) {
  const DType dtype = result_type(x, w);
  Correlation work = describe_work(x, w, options);
  if (is_transformed(x, w) || x.size() == 0 || w.size() == 0) return {};
  work.dtype = real_dtype(dtype);
  work.in *= 2;
  if (!plugin::supports(x.device(), plugin::AnyWork(work))) return {};
  return submit_call(
      "correlate", work, Fallback::kernels,
      {dense(x, dtype), dense(stack({real(w), -imag(w)}, -2), work.dtype, &x.device())},
      {result_shape(work, x, w), work.dtype});
}

/// Spreads the gradient out by the strides, and correlates it with the flipped kernel, whose
/// channels swap roles within each group.
Tensor input_vjp(const Tensor& g, const Tensor& w, const Shape& shape, bool input_is_real,
                 const CorrelateOptions& options) {
  const int rank = g.ndim() - 2;
  Shape padded = g.shape();
  std::vector<Slice> places{{}};
  std::vector<Padding> margins(static_cast<std::size_t>(g.ndim()));
  std::vector<int> spatial;
  for (int axis = 0; axis < rank; ++axis) {
    const std::int64_t reach = (w.shape(axis) - 1) * options.dilation[axis],
                       stride = options.strides[axis];
    padded[axis + 1] = shape[axis + 1] + reach;
    places.push_back({reach, reach + (g.shape(axis + 1) - 1) * stride + 1, stride});
    margins[axis + 1] = {reach, padded[axis + 1] - *places.back().stop};
    spatial.push_back(axis);
  }
  const Tensor spread = std::ranges::max(options.strides) == 1
                            ? pad(g, margins)
                            : slice_update(zeros_beside(g, padded), places, g);
  const Tensor by_group = split(flip(conj(w), spatial), rank + 1, options.groups, 0);
  const Tensor kernel = merged(matrix_transpose(by_group), 0, rank + 1);
  const CorrelateOptions back{.dilation = options.dilation, .groups = options.groups};
  if (input_is_real && is_complex(w.dtype())) {
    const Tensor gradient = real_part_by_device(spread, kernel, back);
    if (gradient.has_value()) return gradient;
  }
  return correlate(spread, kernel, back);
}

/// Correlates the input with the gradient. Batch and channels swap roles, as do strides and
/// dilation.
Tensor kernel_vjp(const Tensor& g, const Tensor& x, const Shape& shape,
                  const CorrelateOptions& options) {
  const int rank = g.ndim() - 2;
  std::vector<Slice> used{{}};
  for (int axis = 0; axis < rank; ++axis)
    used.push_back({.stop = (shape[axis] - 1) * options.dilation[axis] +
                            (g.shape(axis + 1) - 1) * options.strides[axis] + 1});
  // From [N, spatial..., groups * Ci] to [Ci, spatial..., groups * N].
  const Tensor by_group = split(conj(slice(x, used)), rank + 1, options.groups, rank + 1);
  const Tensor channels_first =
      merged(moveaxis(moveaxis(by_group, 0, -1), -2, 0), rank + 1, rank + 1);
  return moveaxis(
      correlate(
          channels_first, moveaxis(g, 0, -2),
          {.strides = options.dilation, .dilation = options.strides, .groups = options.groups}),
      0, -2);
}

/// `padded` needs no more padding.
Tensor correlate_transformed(const Correlation& work, const Tensor& padded, const Tensor& w,
                             const Shape& shape) {
  const int last = w.ndim() - 1;
  CorrelateOptions options{.groups = work.groups};
  for (int at = 4 - last; at < 3; ++at) {
    // `work` has the stride 1 along an axis with one output. Here the options must give that shape
    // again, so it takes the least stride that leaves no room for a second.
    const std::int64_t spare = work.input[at] - 1 - (work.kernel[at] - 1) * work.dilation[at];
    options.strides.push_back(work.output[at] == 1 ? spare + 1 : work.stride[at]);
    options.dilation.push_back(work.dilation[at]);
  }
  const auto batched = [&](const Batch& x) {
    if (x.size == 0) return zeros(x.of(shape), result_type(x[0], x[1]), padded.device());
    if (!x.varies[1]) return split(correlate(merged(x[0], 0, 0), x[1], options), 0, x.size, 0);
    // Each member of the batch gets groups of its own.
    CorrelateOptions wider = options;
    wider.groups *= x.size;
    return split(correlate(merged(x.full(0), 0, last), merged(x[1], 0, last), wider), last, x.size,
                 0);
  };
  const auto derivative = [&](Inputs x, const Tensor&, int i) {
    return [other = x[1 - i], own = x[i].shape(), is_real = !is_complex(x[i].dtype()), options,
            i](const Tensor& g) {
      return i == 0 ? input_vjp(g, other, own, is_real, options)
                    : kernel_vjp(g, other, own, options);
    };
  };
  return transform(correlate_formula.name, {padded, w},
                   {[=](Inputs x) { return correlate(x[0], x[1], options); }, batched, derivative});
}

}  // namespace

Tensor correlate(const Tensor& x, const Tensor& w, const CorrelateOptions& options) {
  const Correlation work = describe_work(x, w, options);
  const Shape shape = result_shape(work, x, w);
  const DType dtype = result_type(x, w);
  Device* given = common_device("correlate", data_of(x).device, data_of(w).device);
  Device& device = given != nullptr ? *given : default_device();
  if (element_count(shape) == 0 || work.in == 0) return zeros(shape, dtype, device);

  Tensor padded = x.to(device);
  if (std::ranges::any_of(options.padding, [](const Padding& widths) {
        return widths.before + widths.after != 0;
      })) {
    if (is_inexact(dtype) && !is_transformed(padded, w) &&
        is_ready_in_memory(padded, widened(dtype))) {
      const Tensor result = padded_by_device(work, padded, w, shape, widened(dtype), options);
      if (result.has_value()) return astype(result, dtype);
    }
    std::vector<Padding> widths(static_cast<std::size_t>(x.ndim()));
    std::ranges::copy(options.padding, widths.begin() + 1);
    padded = pad(padded, widths, options.boundary);
  }
  if (is_transformed(padded, w)) return correlate_transformed(work, padded, w, shape);
  if (is_inexact(dtype)) {
    const Tensor result = by_device(in_real_numbers(work, padded, widened(dtype)), padded, w, shape,
                                    widened(dtype), device);
    if (result.has_value()) return astype(result, dtype);
  }
  return by_kernel(work, padded, w, shape, dtype);
}

}  // namespace bk

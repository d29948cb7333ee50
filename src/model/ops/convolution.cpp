// Convolution and its transpose. ONNX's convolution is a correlation.

#include "bk/ops/correlate.hpp"
#include "src/model/ops/window.hpp"

namespace bk::detail::onnx {
namespace {

/// An attribute with `count` entries, each `otherwise` if it is not given.
Integers entries(const Call& call, std::string_view attribute, std::size_t count,
                 int64_t otherwise) {
  const Integers list = call.integers(attribute);
  require(list.empty() || list.size() == count, "{} has {} entries, and should have {}", attribute,
          list.size(), count);
  for (const int64_t entry : list) bounded(entry, attribute, otherwise);
  return list.empty() ? Integers(count, otherwise) : list;
}

std::string_view padding_rule(const Call& call) {
  return call.choice("auto_pad", {"NOTSET", "", "VALID", "SAME_UPPER", "SAME_LOWER"});
}

Padding halves(int64_t total, bool more_after) {
  const int64_t before = std::max<int64_t>(more_after ? total / 2 : total - total / 2, 0);
  return {before, total - before};
}

/// From [M, C, kernel...] to [kernel..., C, M].
Tensor filters_last(const Tensor& w) { return moveaxis(moveaxis(w, 1, -1), 0, -1); }

Tensor arrange_filters(const Tensor& w) {
  return w.ndim() < 3 ? w : moveaxis(moveaxis(contiguous(filters_last(w)), -1, 0), -1, 1);
}

Integers kernel_of(const Tensor& x, const Tensor& w) {
  require_rank(x, 3);
  require_rank(w, x.ndim(), x.ndim());
  if (x.ndim() > 5) fail<UnsupportedError>("more than three spatial axes are not supported");
  return sizes_of(w, 2, w.ndim());
}

Tensor finished(const Tensor& y, const Tensor& bias) {
  return moveaxis(bias.has_value() ? y + bias : y, -1, 1);
}

/// Spreads the input out by the strides, and correlates it with the flipped filters.
Tensor transposed_convolution(const Call& call) {
  const Tensor &x = call[0], &w = call[1];
  const Integers kernel = kernel_of(x, w),
                 extra = entries(call, "output_padding", kernel.size(), 0),
                 wanted = call.integers("output_shape");
  const std::vector<Window> windows = windows_of(call, kernel);
  const int rank = x.ndim() - 2;
  require(wanted.empty() || std::ssize(wanted) >= rank, "output_shape has too few entries");
  CorrelateOptions options{.groups = bounded(call.integer("group", 1), "group")};
  const Tensor pixels = moveaxis(x, 1, -1);
  Shape spread = pixels.shape();
  std::vector<Slice> places{{}};
  std::vector<Padding> margins(x.ndim());
  for (int axis = 0; axis < rank; ++axis) {
    const Window& window = windows[axis];
    const int64_t size = bounded(x.shape(axis + 2), "the input's size");
    spread[axis + 1] = (size - 1) * window.stride + 1;
    const int64_t whole = spread[axis + 1] + window.reach() - 1 + extra[axis];
    Padding cut = window.padding;
    if (!wanted.empty() || padding_rule(call).starts_with("SAME")) {
      const int64_t output = wanted.empty() ? size * window.stride
                                            : bounded(wanted.end()[axis - rank], "output_shape");
      cut = halves(whole - output, padding_rule(call) == "SAME_UPPER");
    }
    places.push_back({.step = window.stride});
    margins[axis + 1] = {window.reach() - 1 - cut.before,
                         window.reach() - 1 - cut.after + extra[axis]};
    options.dilation.push_back(window.dilation);
  }
  const Tensor input = pad_or_cut(
      slice_update(zeros(spread, x.dtype(), call.device), places, pixels), margins,
      [](const Tensor& kept, const std::vector<Padding>& added) { return pad(kept, added); });
  // From [C, M / group, kernel...] to [M, C / group, kernel...].
  const int64_t channels = w.shape(0) / options.groups;
  const Tensor swapped =
      moveaxis(reshape(w, joined({options.groups, channels, w.shape(1)}, kernel)), 1, 2);
  const Tensor filters = flip(reshape(swapped, joined({volume(swapped, 0, 2), channels}, kernel)),
                              axes_from(2, w.ndim()));
  return finished(correlate(input, filters_last(filters), options),
                  call.has(2) ? call[2] : Tensor());
}

/// Each channel on its own, over the past samples of operand 3 and then the input. It also gives
/// the past samples for the next call.
Tensors causal_convolution(const Call& call) {
  const Tensor &x = call[0], &w = call[1];
  require_rank(x, 3, 3);
  require_rank(w, 3, 3);
  const int64_t dilation = bounded(call.integer("dilation", 1), "dilation"), length = x.shape(2);
  const Shape past{x.shape(0), x.shape(1),
                   (bounded(w.shape(2), "the kernel's size") - 1) * dilation};
  require(!call.has(3) || call[3].shape() == past, "the past state should have the shape {}",
          to_string(past));
  const Tensor samples =
      concat({call.has(3) ? call[3] : zeros(past, x.dtype(), call.device), x}, 2);
  const Tensor y = length == 0 ? x
                               : finished(correlate(moveaxis(samples, 1, -1), filters_last(w),
                                                    {.dilation = {dilation}, .groups = x.shape(1)}),
                                          call.has(2) ? call[2] : Tensor());
  return {call.choice("activation", {"none", "silu", "swish"}) == "none" ? y : y * sigmoid(y),
          slice_axis(samples, 2, {.start = length})};
}

}  // namespace

std::vector<Window> windows_of(const Call& call, const Integers& kernel) {
  const std::size_t rank = kernel.size();
  require(std::ssize(kernel) + 2 == call[0].ndim(),
          "the kernel has {} axes, which does not suit {}", rank, describe(call[0]));
  const Integers strides = entries(call, "strides", rank, 1),
                 dilations = entries(call, "dilations", rank, 1),
                 pads = entries(call, "pads", 2 * rank, 0);
  const std::string_view rule = padding_rule(call);
  std::vector<Window> windows;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    Window window{bounded(kernel[axis], "the kernel's size"),
                  strides[axis],
                  dilations[axis],
                  {pads[axis], pads[rank + axis]}};
    bounded(window.reach(), "the kernel's span");
    if (rule == "VALID") window.padding = {};
    if (rule.starts_with("SAME")) {
      const int64_t size = call[0].shape(static_cast<int>(axis) + 2);
      window.padding = halves(
          std::max<int64_t>((size - 1) / window.stride * window.stride + window.reach() - size, 0),
          rule == "SAME_UPPER");
    }
    windows.push_back(window);
  }
  return windows;
}

Tensor convolve(const Call& call, const Tensor& x, const Tensor& w, const Tensor& bias) {
  CorrelateOptions options{.groups = call.integer("group", 1)};
  for (const Window& window : windows_of(call, kernel_of(x, w))) {
    options.padding.push_back(window.padding);
    options.strides.push_back(window.stride);
    options.dilation.push_back(window.dilation);
  }
  return finished(correlate(moveaxis(x, 1, -1), filters_last(w), options), bias);
}

Operators convolution_operators() {
  return {
      {.name = "Conv",
       .body =
           [](const Call& call) {
             return convolve(call, call[0], call[1], call.has(2) ? call[2] : Tensor());
           },
       .attributes = "auto_pad dilations group kernel_shape pads strides",
       .traits = widening,
       .arrange_weights = arrange_filters},
      {"ConvTranspose", transposed_convolution,
       "auto_pad dilations group kernel_shape output_padding output_shape pads strides", widening},
      {"CausalConvWithState", causal_convolution, "activation dilation", widening},
  };
}

}  // namespace bk::detail::onnx

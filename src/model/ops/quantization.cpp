// Quantised numbers. Their products are taken in floats, wide enough to hold the sums exactly.

#include "src/core/tensor_data.hpp"
#include "src/model/ops/cast.hpp"
#include "src/model/ops/window.hpp"

namespace bk::detail::onnx {
namespace {

/// A scale or zero point: one for the whole of operand 0, for each position of an axis, or for each
/// block.
Tensor parameter(const Call& call, int operand) {
  const Tensor &x = call[0], &values = call[operand];
  if (values.size() == 1) return reshape(values, {});
  const int64_t block = call.integer("block_size", 0);
  const int axis = call.axis(1);
  return block > 0 ? take(values, floor_divide(positions(x.shape(axis), call), block), axis)
                   : along(values, axis, x.ndim());
}

Tensor quantized(const Tensor& ratio, const Tensor& zero, DType dtype) {
  return astype(astype(round(ratio), float64) + zero, dtype);
}

Tensor quantize(const Call& call) {
  const DType precision = call.integer("precision", 0) != 0
                              ? call.dtype("precision")
                              : promote_types(call[1].dtype(), float32);
  const Tensor ratio = astype(call[0], precision) / astype(parameter(call, 1), precision);
  const Tensor zero = call.has(2) ? parameter(call, 2) : Tensor(0);
  if (const SmallType* type = call.node.small_result) {
    if (type->holder == float32) return to_small_float(call, call.has(2) ? ratio + zero : ratio);
    const auto most = static_cast<int>(type->largest);
    return clip(quantized(ratio, zero, type->holder), type->holder == int8 ? -most - 1 : 0, most);
  }
  const DType dtype = call.has(2)                            ? zero.dtype()
                      : call.integer("output_dtype", 0) != 0 ? call.dtype("output_dtype")
                                                             : uint8;
  require(is_integer(dtype), "it cannot quantise to {}", name(dtype));
  return quantized(ratio, zero, dtype);
}

Tensor dequantize(const Call& call) {
  const Tensor steps =
      astype(call[0], float32) - (call.has(2) ? astype(parameter(call, 2), float32) : Tensor(0));
  return astype(steps * parameter(call, 1), call.integer("output_dtype", 0) != 0
                                                ? call.dtype("output_dtype")
                                                : call[1].dtype());
}

Tensors quantize_dynamically(const Call& call) {
  const Tensor& x = call[0];
  const Tensor values = x.size() == 0 ? zeros({}, x.dtype(), call.device) : x;
  const Tensor low = minimum(min(values), 0), width = maximum(max(values), 0) - low,
               scale = where(width == 0, 1, width / 255);
  const Tensor zero = quantized(-low / scale, 0, uint8);
  return {astype(round(x / scale) + astype(zero, x.dtype()), uint8), scale, zero};
}

/// An operand whose elements lie along `axis` of a tensor of `rank` axes, unless it has its own
/// shape for that.
Tensor aligned(const Call& call, int operand, int axis, int rank) {
  const Tensor values = astype(call[operand], float64);
  return values.size() == 1   ? reshape(values, {})
         : values.ndim() == 1 ? along(values, axis_within(axis, rank), rank)
                              : values;
}

/// An operand less its zero point.
Tensor centred(const Call& call, int operand, int zero, int axis) {
  const Tensor x = astype(call[operand], float64);
  return call.has(zero) ? x - aligned(call, zero, axis, x.ndim()) : x;
}

/// The product of the operands `a` and `b`, each less its zero point. It is taken in float32, over
/// as many terms at a time as that sums exactly.
Tensor exact_product(const Call& call, int a, int a_zero, int b, int b_zero) {
  constexpr double largest_exact = 1 << 24, largest_step = 255;
  const Tensor left = centred(call, a, a_zero, -2), right = centred(call, b, b_zero, -1);
  if (itemsize(call[a].dtype()) > 1 || itemsize(call[b].dtype()) > 1 || left.ndim() == 0 ||
      right.ndim() < 2 || left.shape(-1) != right.shape(-2) || right.size() == 0)
    return matmul(left, right);
  const int64_t terms = right.shape(-2);
  auto at_a_time = static_cast<int64_t>(largest_exact / largest_step / largest_step);
  // Real weights are mostly far below the largest that they could be.
  if (terms > at_a_time && !data_of(right).is_symbolic() &&
      largest_step * max(sum(abs(right), -2)).item<double>() <= largest_exact)
    at_a_time = terms;
  const auto part = [&](int64_t first) {
    const Slice some{first, first + at_a_time};
    return matmul(astype(slice_axis(left, -1, some), float32),
                  astype(slice_axis(right, -2, some), float32));
  };
  Tensor total = part(0);
  for (int64_t first = at_a_time; first < terms; first += at_a_time)
    total = astype(total, float64) + part(first);
  return total;
}

/// The operands are a, its scale and zero point, the same of b, and the scale and zero point of the
/// result.
Tensor requantized(const Call& call, const Tensor& y, int a_axis, int b_axis) {
  const Tensor scale = aligned(call, 1, a_axis, y.ndim()) * aligned(call, 4, b_axis, y.ndim()) /
                       aligned(call, 6, a_axis, y.ndim());
  return quantized(y * scale, aligned(call, 7, a_axis, y.ndim()), call[7].dtype());
}

Tensor linear_product(const Call& call) {
  return requantized(call, exact_product(call, 0, 2, 3, 5), -2, -1);
}

Tensor linear_convolution(const Call& call) {
  return requantized(call,
                     convolve(call, centred(call, 0, 2, 1), centred(call, 3, 5, 0),
                              call.has(8) ? call[8] : Tensor()),
                     1, 1);
}

Tensor integer_product(const Call& call) { return astype(exact_product(call, 0, 2, 1, 3), int32); }

Tensor integer_convolution(const Call& call) {
  return astype(convolve(call, centred(call, 0, 2, 1), centred(call, 1, 3, 0), {}), int32);
}

}  // namespace

Operators quantization_operators() {
  return {
      {"QuantizeLinear", quantize, "axis block_size output_dtype precision saturate"},
      {"DequantizeLinear", dequantize, "axis block_size output_dtype"},
      {"DynamicQuantizeLinear", quantize_dynamically},
      {"MatMulInteger", integer_product},
      {"QLinearMatMul", linear_product},
      {"ConvInteger", integer_convolution, "auto_pad dilations group kernel_shape pads strides"},
      {"QLinearConv", linear_convolution, "auto_pad dilations group kernel_shape pads strides"},
  };
}

}  // namespace bk::detail::onnx

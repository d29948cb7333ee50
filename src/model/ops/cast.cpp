// Casts, those to the small types included.

#include "src/model/ops/cast.hpp"

#include "src/core/graph.hpp"
#include "src/model/tensor_formats.hpp"

namespace bk::detail::onnx {
namespace {

/// 2 to the power `exponent`, which is first brought within `least` and `most`. Unlike `pow`, it is
/// exact.
Tensor power_of_two(const Tensor& exponent, int least, int most, const Call& call) {
  std::vector<double> powers;
  for (int power = least; power <= most; ++power) powers.push_back(std::ldexp(1.0, power));
  return take(astype(asarray(powers, call.device), exponent.dtype()),
              clip(astype(exponent, int64), least, most) - least);
}

Tensor to_power_of_two(const Call& call, const Tensor& x) {
  const double most = call.node.small_result->largest, least = 1 / most;
  const Tensor size = abs(astype(x, float64)),
               near = power_of_two(round(log2(size)), -128, 129, call),
               below = where(near > size, near / 2, near);
  const std::string_view mode = call.choice("round_mode", {"up", "down", "nearest"});
  const Tensor y = mode == "down"
                       ? below
                       : where(mode == "up" ? size > below : size >= 1.5 * below, 2 * below, below);
  return call.flag("saturate", true) ? where(isnan(size), NAN, clip(y, least, most))
                                     : where((size >= least) & (y <= most), y, NAN);
}

/// Integers keep their low bits. A float out of range gives 0, as in ONNX's published results.
Tensor to_small_integer(const Tensor& x, const SmallType& type) {
  const int least = type.holder == int8 ? -(1 << (type.bits - 1)) : 0;
  const Tensor whole = astype(x, int64),
               wrapped = ((whole - least) & ((1 << type.bits) - 1)) + least;
  return astype(is_floating(x.dtype()) ? where(wrapped == whole, whole, 0) : wrapped, type.holder);
}

Tensor cast(const Call& call) {
  if (const SmallType* type = call.node.small_result)
    return type->holder == float32 ? to_small_float(call, call[0])
                                   : to_small_integer(call[0], *type);
  return astype(call[0], call.node.op == "CastLike" ? call[1].dtype() : call.dtype("to"));
}

/// Kernels cannot see the bits of a float, so those go through the host.
Tensor reinterpreted(const Call& call) {
  const Tensor& x = call[0];
  const DType dtype = call.dtype("to");
  require(itemsize(dtype) == itemsize(x.dtype()), "{} and {} differ in width", name(x.dtype()),
          name(dtype));
  if (dtype == x.dtype() || itemsize(dtype) == 1 || (is_integer(dtype) && is_integer(x.dtype())))
    return astype(x, dtype);
  const Tensor plain = stop_gradient(x);
  require_concrete("the bits of a float are read on the host", plain);
  return tensor_of_bytes(bytes_of_tensor(plain), x.shape(), dtype).to(call.device);
}

}  // namespace

Tensor to_small_float(const Call& call, const Tensor& x) {
  using Specials = SmallType::Specials;
  const SmallType& type = *call.node.small_result;
  if (type.is_power_of_two()) return astype(to_power_of_two(call, x), float32);
  const Tensor wide = astype(x, x.dtype() == float64 ? float64 : float32), size = abs(wide);
  // The logarithm may be misjudged only next to a power of two, to which either spacing rounds.
  const Tensor spacing =
      power_of_two(floor(log2(size)) - type.mantissa_bits, 1 - type.bias - type.mantissa_bits,
                   std::ilogb(type.largest), call);
  const Tensor rounded = round(size / spacing) * spacing;
  const bool saturates = type.specials == Specials::none || call.flag("saturate", true);
  const double beyond = saturates ? type.largest : type.specials == Specials::ieee ? infinity : NAN;
  Tensor y = copysign(where(rounded > type.largest, beyond, rounded), wide);
  if (type.specials == Specials::none) y = where(isnan(y), 0, y);
  if (type.specials == Specials::minus_zero_nan) {
    y = where(y == 0, 0, y);
    if (call.opset() < 24) y = where(isinf(size), NAN, y);
  }
  return astype(y, float32);
}

Operators cast_operators() {
  return {
      {"Cast", cast, "to round_mode saturate", pointwise},
      {.name = "CastLike",
       .body = cast,
       .attributes = "round_mode saturate",
       .form_only = operands<1>},
      {"BitCast", reinterpreted, "to", uncompiled},
  };
}

}  // namespace bk::detail::onnx

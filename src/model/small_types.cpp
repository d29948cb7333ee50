#include "src/model/small_types.hpp"

#include <algorithm>
#include <cmath>

#include "bk/ops/creation.hpp"
#include "src/core/fail.hpp"
#include "src/core/printable.hpp"
#include "src/core/registry.hpp"
#include "src/model/tensor_formats.hpp"

namespace bk::detail::onnx {
namespace {

using Specials = SmallType::Specials;

constexpr std::array small_types{
    SmallType{17, "float8e4m3fn", 8, float32, 448, 3, 7, Specials::all_ones_nan},
    SmallType{18, "float8e4m3fnuz", 8, float32, 240, 3, 8, Specials::minus_zero_nan},
    SmallType{19, "float8e5m2", 8, float32, 57344, 2, 15, Specials::ieee},
    SmallType{20, "float8e5m2fnuz", 8, float32, 57344, 2, 16, Specials::minus_zero_nan},
    SmallType{21, "uint4", 4, uint8, 15},
    SmallType{22, "int4", 4, int8, 7},
    SmallType{23, "float4e2m1", 4, float32, 6, 1, 1},
    SmallType{24, "float8e8m0", 8, float32, 0x1p127, 0, 127, Specials::all_ones_nan},
    SmallType{25, "uint2", 2, uint8, 3},
    SmallType{26, "int2", 2, int8, 1},
    SmallType{27, "float6e2m3", 6, float32, 7.5, 3, 1},
    SmallType{28, "float6e3m2", 6, float32, 28, 2, 3},
};

template <class T>
Tensor unpack_as(std::string_view bytes, const Shape& shape, const SmallType& type, int stride) {
  std::vector<T> meanings(std::size_t{1} << type.bits), values(byte_count(shape, uint8));
  for (unsigned pattern = 0; pattern < meanings.size(); ++pattern)
    meanings[pattern] = static_cast<T>(type.decode(pattern));
  const auto byte = [&](std::size_t at) {
    return at < bytes.size() ? static_cast<unsigned char>(bytes[at]) : 0U;
  };
  for (std::size_t i = 0, bit = 0; i < values.size(); ++i, bit += stride)
    values[i] = meanings[((byte(bit / 8) | byte(bit / 8 + 1) << 8) >> bit % 8) % meanings.size()];
  return asarray(values, shape, host_device());
}

bool is_one_of(std::string_view op, std::initializer_list<std::string_view> ops) {
  return std::ranges::find(ops, op) != ops.end();
}

}  // namespace

double SmallType::decode(unsigned pattern) const {
  const unsigned sign = 1U << (bits - 1), magnitude = pattern & (sign - 1);
  if (holder == uint8) return pattern;
  if (holder == int8) return static_cast<double>(magnitude) - (pattern & sign);
  if (is_power_of_two())
    return pattern == 255 ? NAN : std::ldexp(1.0, static_cast<int>(pattern) - bias);
  if (specials == Specials::minus_zero_nan && pattern == sign) return NAN;
  const unsigned one = 1U << mantissa_bits, fraction = magnitude % one;
  const int exponent = static_cast<int>(magnitude / one);
  double size = std::ldexp(exponent == 0 ? fraction : one + fraction,
                           std::max(exponent, 1) - bias - mantissa_bits);
  if (size > largest) size = specials == Specials::ieee && fraction == 0 ? INFINITY : NAN;
  return pattern >= sign ? -size : size;
}

const SmallType* find_small_type(int64_t code) {
  const auto* found = std::ranges::find(small_types, code, &SmallType::code);
  return found == small_types.end() ? nullptr : found;
}

std::uint64_t packed_bytes(const Shape& shape, int stride) {
  const std::uint64_t count = byte_count(shape, uint8);
  return count / 8 * stride + (count % 8 * stride + 7) / 8;
}

Tensor unpack_small(std::string_view bytes, const Shape& shape, const SmallType& type, int stride) {
  if (packed_bytes(shape, stride) != bytes.size())
    fail<FileError>("{}{} takes {} bytes, but there are {}", type.name, to_string(shape),
                    packed_bytes(shape, stride), bytes.size());
  return (type.holder == float32 ? unpack_as<float>
          : type.holder == int8  ? unpack_as<std::int8_t>
                                 : unpack_as<std::uint8_t>)(bytes, shape, type, stride);
}

void follow_small_types(Node& node, SmallValues& values, std::set<std::string>& lacking) {
  const auto of_operand = [&](int operand) {
    const auto found = operand < node.own_inputs ? values.find(node.inputs[operand]) : values.end();
    return found == values.end() ? nullptr : found->second;
  };
  const auto of_attribute = [&](std::string_view name) {
    const auto found = node.attributes.find(name);
    const auto* code =
        found == node.attributes.end() ? nullptr : std::get_if<int64_t>(&found->second);
    return code == nullptr ? nullptr : find_small_type(*code);
  };
  if (node.op == "Cast") {
    node.small_result = of_attribute("to");
  } else if (node.op == "CastLike") {
    node.small_result = of_operand(1);
  } else if (node.op == "QuantizeLinear") {
    node.small_result = of_operand(2) != nullptr ? of_operand(2) : of_attribute("output_dtype");
  } else if (is_one_of(node.op, {"Concat", "Expand", "Flatten", "Gather", "Pad", "Reshape", "Slice",
                                 "Split", "Squeeze", "TensorScatter", "Transpose", "Unsqueeze"})) {
    node.small_result = of_operand(0);
  } else if (!is_one_of(node.op, {"DequantizeLinear", "IsInf", "IsNaN", "Shape", "Size"})) {
    for (int i = 0; i < node.own_inputs; ++i) {
      if (const SmallType* type = of_operand(i))
        lacking.insert(fmt::format("{} of {}", printable(node.op), type->name));
    }
  }
  for (const int value : node.outputs) {
    if (node.small_result != nullptr && value != absent) values[value] = node.small_result;
  }
}

}  // namespace bk::detail::onnx

// Pack and Unpack, between small codes and the words that store them.

#include <bit>

#include "src/model/ops/common.hpp"

namespace bk::detail::onnx {
namespace {

/// A group of codes makes a number, whose digits they are. The numbers then make a stream of bits.
struct Grouping {
  explicit Grouping(const Call& call) {
    require(call.has("bits") != call.has("radix"), "it takes either bits, or radix and group_size");
    const int64_t bits = call.integer("bits", 1);
    require(bits >= 1 && bits <= 8, "bits is {}, and must be from 1 to 8", bits);
    radix = call.integer("radix", int64_t{1} << bits);
    size = call.has("bits") ? 1 : bounded(call.integer("group_size"), "group_size");
    require(radix >= 2 && radix <= 256, "radix is {}, and must be from 2 to 256", radix);
    int64_t limit = 1;
    for (int64_t digit = 0; digit < size; ++digit, limit *= radix)
      require(limit <= INT64_MAX / radix, "{} digits of radix {} need over 63 bits", size, radix);
    width = static_cast<int64_t>(std::bit_width(static_cast<std::uint64_t>(limit - 1)));
  }

  int64_t radix;
  int64_t size;
  int64_t width;  ///< The bits of each number.
};

Tensor digit_values(int64_t radix, int64_t count, Device& device) {
  Integers values{1};
  while (std::ssize(values) < count) values.push_back(values.back() * radix);
  return asarray(values, device);
}

/// The numbers that each `count` digits along the last axis make, with the lowest digit first.
Tensor from_digits(const Tensor& digits, int64_t radix, int64_t count) {
  const int64_t numbers = (digits.shape(-1) + count - 1) / count;
  std::vector<Padding> widths(digits.ndim());
  widths.back().after = numbers * count - digits.shape(-1);
  return sum(reshape(pad(digits, widths),
                     joined(sizes_of(digits, 0, digits.ndim() - 1), {numbers, count})) *
                 digit_values(radix, count, digits.device()),
             -1);
}

/// The inverse.
Tensor to_digits(const Tensor& numbers, int64_t radix, int64_t count) {
  return reshape(
      floor_divide(expand_dims(numbers, -1), digit_values(radix, count, numbers.device())) % radix,
      joined(sizes_of(numbers, 0, numbers.ndim() - 1), {numbers.shape(-1) * count}));
}

int64_t word_bits(DType dtype) {
  require(dtype == uint8 || dtype == uint32, "the words are {}, and must be uint8 or uint32",
          name(dtype));
  return dtype == uint8 ? 8 : 32;
}

Tensor packed(const Call& call) {
  const Grouping group(call);
  const DType word = call.dtype("output_type", uint8);
  const Tensor codes = astype(moveaxis(call[0], call.axis(-1), -1), int64);
  const Tensor bits = to_digits(from_digits(codes, group.radix, group.size), 2, group.width);
  return moveaxis(astype(from_digits(bits, 2, word_bits(word)), word), -1, call.axis(-1));
}

Tensor unpacked(const Call& call) {
  const Grouping group(call);
  const Tensor words = astype(moveaxis(call[0], call.axis(-1), -1), int64);
  const int64_t count = bounded(call[1].item<int64_t>(), "count", 0),
                each = word_bits(call[0].dtype()),
                used = (count + group.size - 1) / group.size * group.width;
  require(words.shape(-1) == (used + each - 1) / each, "{} codes take {} words, and there are {}",
          count, (used + each - 1) / each, words.shape(-1));
  const Tensor bits = slice_axis(to_digits(words, 2, each), -1, {.stop = used});
  const Tensor codes = to_digits(from_digits(bits, 2, group.width), group.radix, group.size);
  return moveaxis(astype(slice_axis(codes, -1, {.stop = count}), uint8), -1, call.axis(-1));
}

}  // namespace

Operators packing_operators() {
  return {
      {"Pack", packed, "axis bits group_size output_type radix"},
      {"Unpack", unpacked, "axis bits group_size radix", 0, operands<1>},
  };
}

}  // namespace bk::detail::onnx

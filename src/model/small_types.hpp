#pragma once

#include "src/model/graph.hpp"

/// ONNX's floats of 8 bits or fewer, and its integers of 4 or fewer. The library has no such
/// dtypes, so it holds their values in float32, int8 or uint8, and works out at load which values
/// of a graph have which type.
namespace bk::detail::onnx {

struct SmallType {
  /// Which bit patterns of a float are not ordinary numbers.
  enum class Specials {
    none,
    ieee,           ///< The greatest exponent gives infinities and NaN.
    all_ones_nan,   ///< All ones, besides the sign, is NaN.
    minus_zero_nan  ///< The pattern of -0 is NaN.
  };

  /// float8e8m0 has neither a sign nor a mantissa.
  bool is_power_of_two() const { return holder == float32 && mantissa_bits == 0; }
  /// The value of a bit pattern.
  double decode(unsigned pattern) const;

  int code;  ///< ONNX's number for it.
  std::string_view name;
  int bits;
  DType holder;
  double largest;
  int mantissa_bits = 0;
  int bias = 0;
  Specials specials = Specials::none;
};

/// Null if `code` is that of no small type.
const SmallType* find_small_type(int64_t code);

/// The bytes that the elements take, each `stride` bits after the last.
std::uint64_t packed_bytes(const Shape& shape, int stride);
/// Such elements, the first in the lowest bits, as a tensor on the host.
Tensor unpack_small(std::string_view bytes, const Shape& shape, const SmallType& type, int stride);

/// The values of a graph that have small types.
using SmallValues = std::map<int, const SmallType*>;

/// Sets the `small_result` of `node`, and adds its outputs to `values`. An op that would compute
/// with a small type goes into `lacking`.
void follow_small_types(Node& node, SmallValues& values, std::set<std::string>& lacking);

}  // namespace bk::detail::onnx

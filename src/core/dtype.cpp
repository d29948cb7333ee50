// The names of the dtypes, and type promotion.

#include "bk/dtype.hpp"

#include <algorithm>
#include <ostream>
#include <utility>

namespace bk {
namespace {

/// The narrowest floating dtype that NumPy pairs with an integer dtype.
DType floating_for(DType integer) {
  if (itemsize(integer) == 1) return float16;
  return itemsize(integer) == 2 ? float32 : float64;
}

}  // namespace

std::string_view name(DType dtype) {
  constexpr std::array<std::string_view, all_dtypes.size()> names{
      "bool",   "int8",    "int16",    "int32",   "int64",   "uint8",     "uint16",    "uint32",
      "uint64", "float16", "bfloat16", "float32", "float64", "complex64", "complex128"};
  return names[static_cast<std::size_t>(dtype)];
}

std::ostream& operator<<(std::ostream& stream, DType dtype) { return stream << name(dtype); }

DType promote_types(DType a, DType b) {
  if (a > b) std::swap(a, b);
  if (a == b || a == bool_) return b;
  if (is_complex(b))
    return promote_types(real_dtype(a), real_dtype(b)) == float64 ? complex128 : complex64;
  if (is_floating(a)) return b == bfloat16 ? float32 : b;
  if (is_floating(b)) return itemsize(a) == 1 ? b : promote_types(floating_for(a), b);
  if (is_signed_integer(a) == is_signed_integer(b)) return b;
  if (b == uint64) return float64;
  const auto wider_signed = static_cast<int>(int16) + static_cast<int>(b) - static_cast<int>(uint8);
  return std::max(a, static_cast<DType>(wider_signed));
}

}  // namespace bk

#pragma once

#include <array>
#include <complex>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <string_view>
#include <type_traits>

#include "bk/export.hpp"

namespace bk {

/// The type of a tensor's elements. Each is also a constant in `bk`, such as `bk::float32`.
enum class DType : std::uint8_t {
  bool_,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float16,
  bfloat16,
  float32,
  float64,
  complex64,
  complex128,
};

inline constexpr DType bool_ = DType::bool_;            ///< One byte, 0 or 1.
inline constexpr DType int8 = DType::int8;              ///< As std::int8_t.
inline constexpr DType int16 = DType::int16;            ///< As std::int16_t.
inline constexpr DType int32 = DType::int32;            ///< As std::int32_t.
inline constexpr DType int64 = DType::int64;            ///< That of indices and counts.
inline constexpr DType uint8 = DType::uint8;            ///< As std::uint8_t.
inline constexpr DType uint16 = DType::uint16;          ///< As std::uint16_t.
inline constexpr DType uint32 = DType::uint32;          ///< As std::uint32_t.
inline constexpr DType uint64 = DType::uint64;          ///< As std::uint64_t.
inline constexpr DType float16 = DType::float16;        ///< IEEE half, computed in float32.
inline constexpr DType bfloat16 = DType::bfloat16;      ///< The upper half of a float32.
inline constexpr DType float32 = DType::float32;        ///< As float.
inline constexpr DType float64 = DType::float64;        ///< As double.
inline constexpr DType complex64 = DType::complex64;    ///< A pair of float32.
inline constexpr DType complex128 = DType::complex128;  ///< A pair of float64.

/// In the order of `DType`.
inline constexpr std::array all_dtypes{bool_,    int8,    int16,   int32,     int64,
                                       uint8,    uint16,  uint32,  uint64,    float16,
                                       bfloat16, float32, float64, complex64, complex128};

/// True for int8 to int64.
constexpr bool is_signed_integer(DType dtype) { return dtype >= int8 && dtype <= int64; }
/// True for uint8 to uint64, and not for bool.
constexpr bool is_unsigned_integer(DType dtype) { return dtype >= uint8 && dtype <= uint64; }
/// True for the signed and the unsigned integers, and not for bool.
constexpr bool is_integer(DType dtype) { return dtype >= int8 && dtype <= uint64; }
/// True for the real floating types alone.
constexpr bool is_floating(DType dtype) { return dtype >= float16 && dtype <= float64; }
/// True for complex64 and complex128.
constexpr bool is_complex(DType dtype) { return dtype == complex64 || dtype == complex128; }

namespace detail {
/// Floating or complex, as NumPy has it. The rest are bool and the integers.
constexpr bool is_inexact(DType dtype) { return is_floating(dtype) || is_complex(dtype); }
// Inside a function, this would be built on the stack at each call.
inline constexpr std::array<std::uint8_t, all_dtypes.size()> element_bytes{1, 1, 2, 4, 8, 1, 2, 4,
                                                                           8, 2, 2, 4, 8, 8, 16};

}  // namespace detail

/// The bytes in one element.
constexpr std::size_t itemsize(DType dtype) {
  return detail::element_bytes[static_cast<std::size_t>(dtype)];
}

/// The dtype of one part of a complex dtype; any other dtype unchanged.
constexpr DType real_dtype(DType dtype) {
  if (dtype == complex64) return float32;
  return dtype == complex128 ? float64 : dtype;
}

/// NumPy's name: "bool", "float32".
BK_API std::string_view name(DType dtype);
/// Prints its `name`.
BK_API std::ostream& operator<<(std::ostream& stream, DType dtype);

/// The dtype in which tensors of these two dtypes are combined, by NumPy's rules.
BK_API DType promote_types(DType a, DType b);

/// The C++ types that have a dtype. float16 and bfloat16 have none: convert with `astype`.
template <class T>
concept Element =
    (std::integral<T> && sizeof(T) <= 8) || std::same_as<T, float> || std::same_as<T, double> ||
    std::same_as<T, std::complex<float>> || std::same_as<T, std::complex<double>>;

/// The dtype of a C++ type. An integer type goes by its size and sign.
template <Element T>
inline constexpr DType dtype_of = [] {
  if constexpr (std::same_as<T, bool>) {
    return bool_;
  } else if constexpr (std::integral<T>) {
    constexpr int doublings = sizeof(T) == 8 ? 3 : sizeof(T) / 2;
    return static_cast<DType>(static_cast<int>(std::is_signed_v<T> ? int8 : uint8) + doublings);
  } else if constexpr (std::floating_point<T>) {
    return sizeof(T) == 4 ? float32 : float64;
  } else {
    return sizeof(T) == 8 ? complex64 : complex128;
  }
}();

}  // namespace bk

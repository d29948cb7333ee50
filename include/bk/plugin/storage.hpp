#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#include "bk/dtype.hpp"
#include "bk/plugin/kernel.hpp"

/// Conversions between stored elements and the types that a Kernel computes in, for host code.
namespace bk::plugin {

/// The bytes of `value`, with zeros after them.
template <class T>
Word to_word(T value) {
  Word word = 0;
  std::memcpy(&word, &value, sizeof value);
  return word;
}

/// Undoes `to_word`.
template <class T>
T from_word(Word word) {
  T value;
  std::memcpy(&value, &word, sizeof value);
  return value;
}

/// The meaning of `Op::convert`.
template <class To, class From>
To convert(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> &&
                !std::is_same_v<To, bool>) {
    using Limits = std::numeric_limits<To>;
    if (value >= static_cast<From>(Limits::max())) return Limits::max();
    if (value <= static_cast<From>(Limits::min())) return Limits::min();
    return value == value ? static_cast<To>(value) : 0;
  } else {
    return static_cast<To>(value);
  }
}

namespace detail {

/// `value` as a float that is odd in its last bit if it is inexact. Rounding that to a narrower
/// format gives the same as rounding `value` to it directly.
inline float round_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  if (nearest == value || value != value) return nearest;
  auto bits = std::bit_cast<std::uint32_t>(nearest);
  if (std::abs(nearest) > std::abs(value)) --bits;
  return std::bit_cast<float>(bits | 1U);
}

}  // namespace detail

/// An IEEE binary16 element, held as its `bits`.
struct Float16 {
  Float16() = default;
  /// Rounds once, to the nearest and on a tie to even.
  explicit Float16(double value) : Float16(detail::round_to_odd(value)) {}
  /// The same. A value that is too large gives an infinity.
  explicit Float16(float value) {
    const auto wide = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t magnitude = wide & 0x7fffffffU;
    // Adding 0.5 leaves a subnormal's multiple of 2^-24, rounded to even, in the lowest bits.
    const std::uint32_t subnormal = std::bit_cast<std::uint32_t>(std::abs(value) + 0.5F) & 0x7ffU;
    const std::uint32_t normal =
        (magnitude - (112U << 23) + 0xfffU + ((magnitude >> 13) & 1U)) >> 13;
    std::uint32_t result = magnitude < (113U << 23) ? subnormal : normal;
    if (magnitude >= (143U << 23)) result = magnitude > 0x7f800000U ? 0x7e00U : 0x7c00U;
    bits = static_cast<std::uint16_t>(result | ((wide >> 16) & 0x8000U));
  }
  /// It is exact.
  explicit operator float() const {
    const std::uint32_t magnitude = bits & 0x7fffU;
    const std::uint32_t rebias = magnitude >= 0x7c00U ? 224U << 23 : 112U << 23;
    const float value = magnitude < 0x400U ? static_cast<float>(magnitude) * 0x1p-24F
                                           : std::bit_cast<float>((magnitude << 13) + rebias);
    return (bits & 0x8000U) != 0 ? -value : value;
  }

  std::uint16_t bits;
};

/// The upper half of a float's `bits`.
struct BFloat16 {
  BFloat16() = default;
  /// Rounds once, to the nearest and on a tie to even.
  explicit BFloat16(double value) : BFloat16(detail::round_to_odd(value)) {}
  /// The same. Every NaN gives one quiet NaN.
  explicit BFloat16(float value) {
    const auto wide = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t rounded = wide + 0x7fffU + ((wide >> 16) & 1U);
    bits = static_cast<std::uint16_t>(value == value ? rounded >> 16 : 0x7fc0U);
  }
  /// It is exact.
  explicit operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

  std::uint16_t bits;
};

/// The C++ type in which a stored type is computed.
template <class Stored>
using Computed = std::conditional_t<
    std::is_class_v<Stored>, float,
    std::conditional_t<std::is_floating_point_v<Stored> || std::is_same_v<Stored, bool> ||
                           std::is_same_v<Stored, std::uint64_t>,
                       Stored, std::int64_t>>;

/// Calls `visit` with a value of the C++ type of a compute type.
template <class Visitor>
decltype(auto) visit_computed(DType type, Visitor&& visit) {
  switch (type) {
    case bool_: return visit(bool{});
    case int64: return visit(std::int64_t{});
    case uint64: return visit(std::uint64_t{});
    case float32: return visit(float{});
    default: return visit(double{});
  }
}

/// Calls `visit` with a value of the C++ type in which an element, or one complex part, is stored.
template <class Visitor>
decltype(auto) visit_stored(DType dtype, Visitor&& visit) {
  switch (dtype) {
    case int8: return visit(std::int8_t{});
    case int16: return visit(std::int16_t{});
    case int32: return visit(std::int32_t{});
    case uint8: return visit(std::uint8_t{});
    case uint16: return visit(std::uint16_t{});
    case uint32: return visit(std::uint32_t{});
    case float16: return visit(Float16{});
    case bfloat16: return visit(BFloat16{});
    default: return visit_computed(real_dtype(dtype), visit);
  }
}

/// Reads one element, or one part of a complex one, into its compute type.
inline Word load_element(DType dtype, const void* buffer, std::int64_t address, int part = 0) {
  const std::int64_t at = is_complex(dtype) ? 2 * address + part : address;
  // Any byte may be met: the rows of the steps that a loop does not take are copied unwritten.
  if (dtype == bool_) return to_word(static_cast<const std::uint8_t*>(buffer)[at] != 0);
  return visit_stored(dtype, [&]<class Stored>(Stored) {
    return to_word(static_cast<Computed<Stored>>(static_cast<const Stored*>(buffer)[at]));
  });
}

/// Writes one element, or one part of a complex one, from its compute type.
inline void store_element(DType dtype, void* buffer, std::int64_t address, int part, Word value) {
  const std::int64_t at = is_complex(dtype) ? 2 * address + part : address;
  visit_stored(dtype, [&]<class Stored>(Stored) {
    static_cast<Stored*>(buffer)[at] = static_cast<Stored>(from_word<Computed<Stored>>(value));
  });
}

}  // namespace bk::plugin

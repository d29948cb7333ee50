#pragma once

#include <cstddef>
#include <cstring>

/// SIMD vector types, at the width that this backend is compiled for.
namespace bk::cpu {

#if defined(__AVX512F__)
inline constexpr std::size_t vector_bytes = 64;
#elif defined(__AVX__)
inline constexpr std::size_t vector_bytes = 32;
#else
inline constexpr std::size_t vector_bytes = 16;
#endif

/// Whether a multiply-add is one instruction. Clang does not define C's FP_FAST_FMA.
#if defined(__FMA__) || defined(__ARM_FEATURE_FMA) || defined(__FP_FAST_FMA)
inline constexpr bool has_fma = true;
#else
inline constexpr bool has_fma = false;
#endif

template <class T, std::size_t lanes>
struct VectorOf {
  using Type [[gnu::vector_size(lanes * sizeof(T))]] = T;
};
template <class T>
struct VectorOf<T, 1> {
  using Type = T;
};

template <class T>
inline constexpr int vector_lanes = vector_bytes / sizeof(T);

/// A register's worth of T, or fewer.
template <class T, int lanes = vector_lanes<T>>
using Simd = typename VectorOf<T, lanes>::Type;

template <class V>
[[gnu::always_inline]] inline V load_unaligned(const void* source) {
  V vector;
  std::memcpy(&vector, source, sizeof vector);
  return vector;
}

}  // namespace bk::cpu

#pragma once

#include <algorithm>
#include <cstdint>

#include "vector.hpp"

#ifdef __SSE2__
#include <immintrin.h>
#endif

/// Non-temporal stores, which bypass the cache and so do not first read the lines that they
/// overwrite.
namespace bk::cpu {

/// A result of this size would not stay in the cache anyway.
inline constexpr std::int64_t streamed_bytes = std::int64_t{32} << 20;

inline void stream_vector(std::byte* to, const std::byte* from) {
#if defined(__AVX512F__)
  _mm512_stream_si512(reinterpret_cast<__m512i*>(to), load_unaligned<__m512i>(from));
#elif defined(__AVX__)
  _mm256_stream_si256(reinterpret_cast<__m256i*>(to), load_unaligned<__m256i>(from));
#elif defined(__SSE2__)
  _mm_stream_si128(reinterpret_cast<__m128i*>(to), load_unaligned<__m128i>(from));
#else
  std::memcpy(to, from, vector_bytes);
#endif
}

inline void stream(std::byte* to, const std::byte* from, std::size_t bytes) {
  std::size_t done = std::min(bytes, -reinterpret_cast<std::uintptr_t>(to) % 64);
  std::memcpy(to, from, done);
  for (const std::size_t end = bytes - (bytes - done) % 64; done < end; done += vector_bytes)
    stream_vector(to + done, from + done);
  std::memcpy(to + done, from + done, bytes - done);
}

/// Other threads may not see such stores before this.
inline void finish_streaming() {
#ifdef __SSE2__
  _mm_sfence();
#endif
}

}  // namespace bk::cpu

#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "vector.hpp"

namespace bk::cpu {

/// Transposes 4 x 4 elements. Those of 4 or 8 bytes go through registers as if they were reals.
template <class Element>
[[gnu::always_inline]] inline void transpose_block(const Element* from, std::int64_t from_pitch,
                                                   Element* to, std::int64_t to_pitch) {
  if constexpr (sizeof(Element) == 8 && vector_bytes >= 32) {
    using Row = Simd<double, 4>;
    const Row a = load_unaligned<Row>(from), b = load_unaligned<Row>(from + from_pitch),
              c = load_unaligned<Row>(from + 2 * from_pitch),
              d = load_unaligned<Row>(from + 3 * from_pitch);
    const auto put = [&](int row, const Row& upper, const Row& lower) {
      const Row near = __builtin_shufflevector(upper, lower, 0, 1, 4, 5),
                far = __builtin_shufflevector(upper, lower, 2, 3, 6, 7);
      std::memcpy(static_cast<void*>(to + row * to_pitch), &near, sizeof near);
      std::memcpy(static_cast<void*>(to + (row + 2) * to_pitch), &far, sizeof far);
    };
    put(0, __builtin_shufflevector(a, b, 0, 4, 2, 6), __builtin_shufflevector(c, d, 0, 4, 2, 6));
    put(1, __builtin_shufflevector(a, b, 1, 5, 3, 7), __builtin_shufflevector(c, d, 1, 5, 3, 7));
  } else if constexpr (sizeof(Element) == 4) {
    using Row = Simd<float, 4>;
    const Row a = load_unaligned<Row>(from), b = load_unaligned<Row>(from + from_pitch),
              c = load_unaligned<Row>(from + 2 * from_pitch),
              d = load_unaligned<Row>(from + 3 * from_pitch);
    const auto put = [&](int row, const Row& upper, const Row& lower) {
      const Row first = __builtin_shufflevector(upper, lower, 0, 1, 4, 5),
                second = __builtin_shufflevector(upper, lower, 2, 3, 6, 7);
      std::memcpy(static_cast<void*>(to + row * to_pitch), &first, sizeof first);
      std::memcpy(static_cast<void*>(to + (row + 1) * to_pitch), &second, sizeof second);
    };
    put(0, __builtin_shufflevector(a, b, 0, 4, 1, 5), __builtin_shufflevector(c, d, 0, 4, 1, 5));
    put(2, __builtin_shufflevector(a, b, 2, 6, 3, 7), __builtin_shufflevector(c, d, 2, 6, 3, 7));
  } else {
    for (int i = 0; i < 4; ++i) {
      for (int j = 0; j < 4; ++j) to[i * to_pitch + j] = from[j * from_pitch + i];
    }
  }
}

/// Copies a strip of [rows, columns] to [columns, rows]. It goes along the longer side, so that it
/// visits each cache line of the larger array once, and fetches the lines ahead.
template <class Element>
void transpose(const Element* from, std::int64_t from_pitch, std::int64_t rows,
               std::int64_t columns, Element* to, std::int64_t to_pitch) {
  constexpr std::int64_t ahead = 8, line = 64 / sizeof(Element);
  const std::int64_t whole_rows = rows / 4 * 4, whole_columns = columns / 4 * 4;
  const bool tall = rows > columns;
  const std::int64_t along = tall ? whole_rows : whole_columns,
                     across = tall ? whole_columns : whole_rows;
  for (std::int64_t i = 0; i < along; i += 4) {
    for (std::int64_t next = i + ahead; next < std::min(i + ahead + 4, along); ++next) {
      for (std::int64_t j = 0; j < across; j += line)
        __builtin_prefetch(tall ? from + next * from_pitch + j : to + next * to_pitch + j, 0, 2);
    }
    for (std::int64_t j = 0; j < across; j += 4) {
      const std::int64_t row = tall ? i : j, column = tall ? j : i;
      transpose_block(from + row * from_pitch + column, from_pitch, to + column * to_pitch + row,
                      to_pitch);
    }
  }
  for (std::int64_t row = whole_columns < columns ? 0 : whole_rows; row < rows; ++row) {
    for (std::int64_t column = row < whole_rows ? whole_columns : 0; column < columns; ++column)
      to[column * to_pitch + row] = from[row * from_pitch + column];
  }
}

}  // namespace bk::cpu

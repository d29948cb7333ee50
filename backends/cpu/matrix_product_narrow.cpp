// A few rows of the result stay in registers, while elements of a are broadcast against rows of b.
// The two parts of a complex row of a are two real rows, which are joined at the end.

#include "matrix_product_narrow.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "vector.hpp"

namespace bk::cpu {
namespace {

using plugin::MatrixProduct;
using std::int64_t;

constexpr int accumulators = vector_bytes == 64 ? 16 : 8;
constexpr int max_vectors = accumulators / 4;
/// So many rows of b are copied at a time. Summing in such blocks also limits the rounding error.
constexpr int64_t depth = 128;
/// Up to this side, going through a real a once for each strip of b is still quicker than OpenBLAS.
constexpr int64_t max_side_in_strips = 40;

template <class T, int parts, int lanes, int vectors>
class Narrow {
 public:
  /// For a strip of so many `columns`.
  Narrow(const MatrixProduct& product, int64_t columns)
      : product_(product), width_(columns * parts), pitch_(product.n * parts) {}

  void multiply(int64_t count, const T* a, const T* b, T* result) {
    for (int64_t first = 0; first < product_.k; first += depth) {
      const int64_t terms = std::min(depth, product_.k - first);
      pack(b + first * product_.b.row_stride * parts, terms);
      for (int64_t row = 0; row < count; row += rows)
        tile(a + (row * product_.a.row_stride + first * product_.a.column_stride) * parts,
             std::min<int64_t>(rows, count - row), terms, first > 0, result + row * pitch_);
    }
  }

 private:
  using Vector = Simd<T, lanes>;
  using Row = std::array<Vector, vectors>;
  static constexpr int rows = std::min(8, accumulators / vectors) / parts;

  void pack(const T* b, int64_t terms) {
    for (int64_t term = 0; term < terms; ++term, b += product_.b.row_stride * parts) {
      if (product_.b.column_stride == 1 && width_ == int64_t{lanes} * vectors) {
        std::memcpy(&packed_[term], b, sizeof(Row));
        continue;
      }
      packed_[term] = {};
      T* values = reinterpret_cast<T*>(&packed_[term]);
      for (int64_t column = 0; column < width_ / parts; ++column)
        std::copy_n(b + column * product_.b.column_stride * parts, parts, values + column * parts);
    }
  }

  /// real + i imaginary, where both hold complex numbers.
  template <std::size_t... lane>
  static Vector joined(Vector real, Vector imaginary, std::index_sequence<lane...> /*all*/) {
    return real + Vector{(lane % 2 == 0 ? T{-1} : T{1})...} *
                      __builtin_shufflevector(imaginary, imaginary, (lane ^ 1U)...);
  }

  void tile(const T* a, int64_t count, int64_t terms, bool adds, T* result) const {
    // Rows beyond the last repeat it, and are dropped.
    std::array<const T*, rows> starts;
    for (int r = 0; r < rows; ++r)
      starts[r] = a + std::min<int64_t>(r, count - 1) * product_.a.row_stride * parts;
    Row sums[rows * parts];
#pragma GCC unroll 8
    for (Row& sum : sums) sum = {};
    const int64_t gap = product_.a.column_stride * parts;
    for (int64_t term = 0; term < terms; ++term) {
#pragma GCC unroll 8
      for (int r = 0; r < rows * parts; ++r) {
        const T factor = starts[r / parts][term * gap + r % parts];
#pragma GCC unroll 4
        for (int v = 0; v < vectors; ++v) sums[r][v] += factor * packed_[term][v];
      }
    }
    // A call between these stores would make GCC keep the sums in memory throughout.
    const bool whole = count == rows && width_ == int64_t{lanes} * vectors;
    std::array<Row, rows> ragged;
#pragma GCC unroll 8
    for (int r = 0; r < rows; ++r) {
#pragma GCC unroll 4
      for (int v = 0; v < vectors; ++v) {
        Vector sum = sums[r * parts][v];
        if constexpr (parts == 2)
          sum = joined(sum, sums[2 * r + 1][v], std::make_index_sequence<lanes>());
        whole ? put(sum, adds, result + r * pitch_ + v * lanes) : void(ragged[r][v] = sum);
      }
    }
    if (!whole) put_ragged(ragged, count, adds, result);
  }

  [[gnu::always_inline]] static void put(Vector sum, bool adds, T* place) {
    if (adds) sum += load_unaligned<Vector>(place);
    std::memcpy(place, &sum, sizeof sum);
  }

  [[gnu::noinline]] void put_ragged(const std::array<Row, rows>& sums, int64_t count, bool adds,
                                    T* result) const {
    for (int64_t r = 0; r < count; ++r, result += pitch_) {
      const T* __restrict values = reinterpret_cast<const T*>(&sums[r]);
      for (int64_t i = 0; i < width_; ++i) result[i] = adds ? result[i] + values[i] : values[i];
    }
  }

  const MatrixProduct& product_;
  int64_t width_;
  int64_t pitch_;
  std::array<Row, depth> packed_;
};

template <class T, int parts, int lanes = 16 / sizeof(T), int vectors = 1>
void multiply_with_least_width(const MatrixProduct& product, int64_t rows, int64_t columns,
                               const T* a, const T* b, T* result) {
  if constexpr (vectors < max_vectors) {
    constexpr bool full = lanes == vector_lanes<T>;
    if (columns * parts > int64_t{lanes} * vectors)
      return multiply_with_least_width < T, parts, full ? lanes : 2 * lanes,
             full ? vectors + 1 : 1 > (product, rows, columns, a, b, result);
  }
  Narrow<T, parts, lanes, vectors>(product, columns).multiply(rows, a, b, result);
}

}  // namespace

bool is_narrow(const MatrixProduct& product) {
  const bool in_strips = !is_complex(product.dtype) && product.b.column_stride == 1 &&
                         std::max({product.m, product.k, product.n}) <= max_side_in_strips;
  return product.m > 1 && product.n > 1 &&
         (in_strips || product.n * itemsize(product.dtype) <= max_vectors * vector_bytes);
}

template <class T>
void multiply_narrow(const MatrixProduct& product, int64_t rows, const T* a, const T* b,
                     T* result) {
  const int parts = is_complex(product.dtype) ? 2 : 1,
            strip = max_vectors * vector_lanes<T> / parts;
  for (int64_t first = 0; first < product.n; first += strip) {
    (parts == 2 ? multiply_with_least_width<T, 2>
                : multiply_with_least_width<T, 1>)(product, rows,
                                                   std::min<int64_t>(strip, product.n - first), a,
                                                   b + first * product.b.column_stride * parts,
                                                   result + first * parts);
  }
}

template void multiply_narrow(const MatrixProduct&, int64_t, const float*, const float*, float*);
template void multiply_narrow(const MatrixProduct&, int64_t, const double*, const double*, double*);

}  // namespace bk::cpu

#include "matrix_product_small.hpp"

namespace bk::cpu {

template <class T>
void multiply_small(const plugin::MatrixProduct& product, std::int64_t rows, const T* a, const T* b,
                    T* result) {
  const std::int64_t terms = product.k, columns = product.n, along_a = product.a.column_stride,
                     down_b = product.b.row_stride, along_b = product.b.column_stride;
  for (std::int64_t row = 0; row < rows; ++row, a += product.a.row_stride, result += columns) {
    // Two columns at a time share their loads of `a`. An odd last one is computed twice.
    for (std::int64_t column = 0; column < columns; column += 2) {
      const std::int64_t next = column + 1 < columns ? column + 1 : column;
      T first = a[0] * b[column * along_b], second = a[0] * b[next * along_b];
      for (std::int64_t term = 1; term < terms; ++term) {
        first += a[term * along_a] * b[term * down_b + column * along_b];
        second += a[term * along_a] * b[term * down_b + next * along_b];
      }
      result[column] = first;
      result[next] = second;
    }
  }
}

template void multiply_small(const plugin::MatrixProduct&, std::int64_t, const float*, const float*,
                             float*);
template void multiply_small(const plugin::MatrixProduct&, std::int64_t, const double*,
                             const double*, double*);

}  // namespace bk::cpu

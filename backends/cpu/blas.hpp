#pragma once

#include <cblas.h>

#include <algorithm>
#include <complex>
#include <limits>
#include <tuple>

#include "bk/dtype.hpp"

/// OpenBLAS, for row-major matrices of any of its four element types.
namespace bk::cpu::blas {

/// The largest size or stride. BLAS counts in int, and doubles that for complex elements.
inline constexpr std::int64_t max_size = std::numeric_limits<int>::max() / 2;

/// While it lives, OpenBLAS does this thread's calls on this thread alone. Our own pool shares out
/// the products, since OpenBLAS's threads spin for each other whether or not they have a core.
class SingleThreaded {
 public:
  SingleThreaded();
  SingleThreaded(const SingleThreaded&) = delete;
  SingleThreaded& operator=(const SingleThreaded&) = delete;
  ~SingleThreaded();

 private:
  int openmp_threads_;
};

template <class T>
struct Matrix {
  CBLAS_TRANSPOSE operation() const { return transposed ? CblasTrans : CblasNoTrans; }
  /// The matrix from this row and column on.
  Matrix from(std::int64_t row, std::int64_t column) const {
    return {data + (transposed ? column * leading + row : row * leading + column), leading,
            transposed};
  }

  const T* data;
  int leading;  ///< The distance between the lines that are stored.
  bool transposed = false;
};

template <class T, class... Functions>
auto for_type(Functions... functions) {
  return std::get<static_cast<int>(dtype_of<T>) - static_cast<int>(float32)>(
      std::tuple(functions...));
}

/// BLAS takes real factors by value and complex ones by address.
template <class T>
auto factor(const T& value) {
  if constexpr (std::is_floating_point_v<T>) {
    return value;
  } else {
    return &value;
  }
}

/// result [m, n] = a [m, k] b [k, n].
template <class T>
void gemm(int m, int k, int n, Matrix<T> a, Matrix<T> b, T* result, int result_leading) {
  for_type<T>(cblas_sgemm, cblas_dgemm, cblas_cgemm, cblas_zgemm)(
      CblasRowMajor, a.operation(), b.operation(), m, n, k, factor(T(1)), a.data, a.leading, b.data,
      b.leading, factor(T(0)), result, result_leading);
}

/// result [m] = a [m, k] vector [k].
template <class T>
void gemv(int m, int k, Matrix<T> a, const T* vector, int stride, T* result) {
  // Some of OpenBLAS's kernels multiply the old result by zero, which keeps a NaN.
  std::fill_n(result, m, T(0));
  for_type<T>(cblas_sgemv, cblas_dgemv, cblas_cgemv, cblas_zgemv)(
      CblasRowMajor, a.operation(), a.transposed ? k : m, a.transposed ? m : k, factor(T(1)),
      a.data, a.leading, vector, stride, factor(T(1)), result, 1);
}

}  // namespace bk::cpu::blas

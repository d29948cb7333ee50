#include "matrix_product_small.hpp"

// GCC 12 warns about its own AVX-512 intrinsics.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <Eigen/Core>
#pragma GCC diagnostic pop

namespace bk::cpu {

template <class T>
void multiply_small(const plugin::MatrixProduct& product, std::int64_t rows, const T* a, const T* b,
                    T* result) {
  using Rows = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  using AnyStrides = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;
  const Eigen::Map<const Rows, 0, AnyStrides> left(a, rows, product.k,
                                                   {product.a.row_stride, product.a.column_stride});
  Eigen::Map<Rows> out(result, rows, product.n);
  if (product.b.column_stride == 1) {
    using RowStride = Eigen::OuterStride<>;
    out.noalias() = left.lazyProduct(Eigen::Map<const Rows, 0, RowStride>(
        b, product.k, product.n, RowStride(product.b.row_stride)));
  } else {
    out.noalias() = left.lazyProduct(Eigen::Map<const Rows, 0, AnyStrides>(
        b, product.k, product.n, {product.b.row_stride, product.b.column_stride}));
  }
}

template void multiply_small(const plugin::MatrixProduct&, std::int64_t, const float*, const float*,
                             float*);
template void multiply_small(const plugin::MatrixProduct&, std::int64_t, const double*,
                             const double*, double*);

}  // namespace bk::cpu

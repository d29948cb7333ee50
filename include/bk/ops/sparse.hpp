#pragma once

#include <cstdint>
#include <memory>

#include "bk/tensor.hpp"

namespace bk {

class SparseMatrix;

namespace detail {
struct SparseData;
struct SparseAccess;
/// Equal only for matrices that share one pattern.
BK_API std::int64_t pattern_number(const SparseMatrix& matrix);
}  // namespace detail

/// A cheap handle to an immutable matrix in compressed sparse rows. Its entries are in row-major
/// order, each place at most once. It has fewer than 2^31 rows and columns, and any dtype but bool.
class BK_API SparseMatrix {
 public:
  /// `indices` is [entries, 2], rows and columns in any order; the values of repeated ones add up.
  /// The matrix is on the device of `values`. Under `compile` the values may be traced, but not the
  /// indices.
  SparseMatrix(const Tensor& indices, const Tensor& values, const Shape& shape);

  /// [rows, columns].
  const Shape& shape() const;
  /// That of the values.
  DType dtype() const { return values().dtype(); }
  /// That of the values.
  Device& device() const { return values().device(); }

  /// A vector with the value of each entry, in row-major order.
  const Tensor& values() const;
  /// The int64 row and column of each value, as [entries, 2].
  Tensor indices() const;

  /// The same pattern with other values.
  SparseMatrix with_values(const Tensor& values) const;
  /// This matrix on `device`.
  SparseMatrix to(Device& device) const;
  /// [rows, columns], with zeros where there is no entry.
  Tensor to_dense() const;

 private:
  friend struct detail::SparseAccess;
  explicit SparseMatrix(std::shared_ptr<const detail::SparseData> data) : data_(std::move(data)) {}

  std::shared_ptr<const detail::SparseData> data_;
};

/// "sparse float64[3, 4]".
BK_API std::string describe(const SparseMatrix& matrix);

/// It is built on first use, and kept.
BK_API SparseMatrix matrix_transpose(const SparseMatrix& matrix);

/// Sparse times dense. The dense operand is a vector, a matrix or a batch of matrices.
BK_API Tensor matmul(const SparseMatrix& a, const Tensor& b);
/// Dense times sparse, by way of the `matrix_transpose` of `b`.
BK_API Tensor matmul(const Tensor& a, const SparseMatrix& b);

/// The sparse product. It works out the new pattern on the host, on each call.
BK_API SparseMatrix matmul(const SparseMatrix& a, const SparseMatrix& b);
/// The sparse sum of matrices of one shape. It too works out the pattern on each call.
BK_API SparseMatrix add(const SparseMatrix& a, const SparseMatrix& b);

}  // namespace bk

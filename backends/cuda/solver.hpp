#pragma once

#include <cusolverDn.h>

#include <mutex>

#include "blas_handle.hpp"

namespace bk::cuda {

/// A batch of column-major matrices with no gaps in their columns. Each call below takes them in
/// turn, overwrites them as LAPACK's routine of its name does, and writes an `info` for each.
struct ColumnMajor {
  void* item(std::int64_t number) const { return advanced(memory, number * pitch, dtype); }

  void* memory;
  DType dtype;
  std::int64_t count;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t pitch = rows * columns;  ///< From one matrix to the next.
};

/// cuSOLVER's dense routines and cuBLAS's trsm, with handles that are opened on first use.
class Solver {
 public:
  explicit Solver(Context& context) : context_(context) {}

  /// On the upper triangle.
  void potrf(const ColumnMajor& a, int* info);
  void getrf(const ColumnMajor& a, std::int64_t* pivots, int* info);
  void geqrf(const ColumnMajor& a, void* tau, int* info);
  void orgqr(const ColumnMajor& a, std::int64_t reflections, void* tau, int* info);
  void syevd(const ColumnMajor& a, bool vectors, void* values, int* info);
  /// `u` has no columns if there are to be no vectors.
  void gesvd(const ColumnMajor& a, void* values, const ColumnMajor& u, const ColumnMajor& vh,
             int* info);
  /// On row-major matrices, in place of the right sides.
  void trsm(const plugin::TriangularSolve& work, void* a, void* x);

 private:
  static void close(cusolverDnHandle_t handle);
  static void close_options(cusolverDnParams_t options);

  void open();
  template <class Query, class Call>
  void for_each_item(std::string_view action, std::int64_t count, Query query, Call call);

  Context& context_;
  std::mutex mutex_;
  BlasHandle blas_;
  Owned<cusolverDnHandle_t, close> handle_;
  Owned<cusolverDnParams_t, close_options> options_;
};

}  // namespace bk::cuda

#include <cublas_v2.h>

#include <algorithm>

#include "bk/plugin/storage.hpp"
#include "simulator.hpp"

using namespace bk::simulator;

struct cublasContext {
  int device = current_device();
  cudaStream_t stream = nullptr;
  bool may_reduce_in_16_bits = true;
};

namespace {

/// A batch of column-major matrices, each of which is [rows, columns] after its operation.
template <class T>
class Matrices {
 public:
  Matrices(const void* address, cublasOperation_t operation, int64_t rows, int64_t columns,
           int64_t leading, int64_t stride, int64_t count)
      : transposed_(operation == CUBLAS_OP_T), leading_(leading), stride_(stride) {
    require(operation == CUBLAS_OP_N || transposed_, "the simulator lacks this operation");
    if (transposed_) std::swap(rows, columns);
    require(leading >= std::max<int64_t>(1, rows),
            "a leading dimension is less than the rows as stored");
    require(stride >= 0, "a negative stride is not documented");
    data_ = elements<T>(address, (count - 1) * stride + (columns - 1) * leading + rows);
  }

  T& at(int64_t number, int64_t row, int64_t column) const {
    return data_[number * stride_ +
                 (transposed_ ? column + row * leading_ : row + column * leading_)];
  }

 private:
  bool transposed_;
  int64_t leading_, stride_;
  T* data_;
};

/// Calls `visit` with an element of the type, and one of the type that sums are in.
template <class Visitor>
void visit_types(cudaDataType type, Visitor visit) {
  if (type == CUDA_R_16F) return visit(bk::plugin::Float16{}, float{});
  if (type != CUDA_R_16BF) return visit_type(type, [&](auto element) { visit(element, element); });
  require(setting("CAPABILITY", 90) >= 80, "this card has no bfloat16");
  visit(bk::plugin::BFloat16{}, float{});
}

}  // namespace

const char* cublasGetStatusString(cublasStatus_t) { return "refused by the simulator"; }

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  *handle = new cublasContext;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  handle->may_reduce_in_16_bits = (mode & CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION) == 0;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGemmStridedBatchedEx_64(
    cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, int64_t m, int64_t n,
    int64_t k, const void* alpha, const void* A, cudaDataType Atype, int64_t lda, long long strideA,
    const void* B, cudaDataType Btype, int64_t ldb, long long strideB, const void* beta, void* C,
    cudaDataType Ctype, int64_t ldc, long long strideC, int64_t batchCount,
    cublasComputeType_t computeType, cublasGemmAlgo_t /*algo*/) {
  return call(CUBLAS_STATUS_INVALID_VALUE, [&] {
    require(handle->device == current_device(), "the handle's device must be current");
    require(m > 0 && n > 0 && k > 0 && batchCount > 0, "the simulator lacks empty products");
    require(Atype == Ctype && Btype == Ctype, "the operands' types differ");
    require(computeType == (Ctype == CUDA_R_64F || Ctype == CUDA_C_64F ? CUBLAS_COMPUTE_64F
                                                                       : CUBLAS_COMPUTE_32F),
            "the compute type does not suit the operands");
    require(batchCount == 1 || strideC >= ldc * (n - 1) + m, "the results overlap");
    visit_types(Ctype, [&]<class T, class Sum>(T, Sum) {
      const Matrices<T> a(A, transa, m, k, lda, strideA, batchCount),
          b(B, transb, k, n, ldb, strideB, batchCount);
      const Matrices<T> c(C, CUBLAS_OP_N, m, n, ldc, strideC, batchCount);
      enqueue(handle->stream,
              [=, scale = *static_cast<const Sum*>(alpha), kept = *static_cast<const Sum*>(beta),
               rounds = handle->may_reduce_in_16_bits] {
                for (int64_t at = 0; at < batchCount * n * m; ++at) {
                  const int64_t number = at / (n * m), column = at / m % n, row = at % m;
                  // No order is promised, so this is the one that drifts most.
                  Sum sum{};
                  for (int64_t i = 0; i < k; ++i) {
                    sum += Sum(a.at(number, row, i)) * Sum(b.at(number, i, column));
                    if (rounds) sum = Sum(T(sum));
                  }
                  T& result = c.at(number, row, column);
                  result = T(scale * sum + (kept == Sum{} ? Sum{} : kept * Sum(result)));
                }
              });
    });
  });
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t transa,
                            cublasOperation_t transb, int m, int n, int k, const void* alpha,
                            const void* A, cudaDataType Atype, int lda, const void* B,
                            cudaDataType Btype, int ldb, const void* beta, void* C,
                            cudaDataType Ctype, int ldc, cublasComputeType_t computeType,
                            cublasGemmAlgo_t algo) {
  return cublasGemmStridedBatchedEx_64(handle, transa, transb, m, n, k, alpha, A, Atype, lda, 0, B,
                                       Btype, ldb, 0, beta, C, Ctype, ldc, 0, 1, computeType, algo);
}

namespace {

/// Solves X op(A) = B in place, for B [m, n].
template <class T>
cublasStatus_t trsm(cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t uplo,
                    cublasOperation_t operation, cublasDiagType_t diagonal, int64_t m, int64_t n,
                    const void* alpha, const void* A, int64_t lda, void* B, int64_t ldb) {
  return call(CUBLAS_STATUS_INVALID_VALUE, [&] {
    require(handle->device == current_device(), "the handle's device must be current");
    require(side == CUBLAS_SIDE_RIGHT && *static_cast<const T*>(alpha) == T(1),
            "the simulator lacks this side, or a factor");
    const bool transposed = operation != CUBLAS_OP_N;
    const Matrices<T> a(A, transposed ? CUBLAS_OP_T : CUBLAS_OP_N, n, n, lda, 0, 1),
        b(B, CUBLAS_OP_N, m, n, ldb, 0, 1);
    enqueue(handle->stream, [=, upper = (uplo == CUBLAS_FILL_MODE_UPPER) != transposed] {
      const auto element = [&](int64_t i, int64_t j) {
        if constexpr (std::is_class_v<T>) {
          if (operation == CUBLAS_OP_C) return std::conj(a.at(0, i, j));
        }
        return a.at(0, i, j);
      };
      const auto column = [&](int64_t step) { return upper ? step : n - 1 - step; };
      for (int64_t at = 0; at < m * n; ++at) {
        const int64_t row = at % m, j = column(at / m);
        for (int64_t done = 0; done < at / m; ++done)
          b.at(0, row, j) -= b.at(0, row, column(done)) * element(column(done), j);
        if (diagonal != CUBLAS_DIAG_UNIT) b.at(0, row, j) /= element(j, j);
      }
    });
  });
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses)
#define BK_TRSM(name, Given, T)                                                                 \
  cublasStatus_t name(cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t uplo,      \
                      cublasOperation_t trans, cublasDiagType_t diag, int64_t m, int64_t n,     \
                      const Given* alpha, const Given* A, int64_t lda, Given* B, int64_t ldb) { \
    return trsm<T>(handle, side, uplo, trans, diag, m, n, alpha, A, lda, B, ldb);               \
  }
// NOLINTEND(bugprone-macro-parentheses)
BK_TRSM(cublasStrsm_64, float, float)
BK_TRSM(cublasDtrsm_64, double, double)
BK_TRSM(cublasCtrsm_64, cuComplex, std::complex<float>)
BK_TRSM(cublasZtrsm_64, cuDoubleComplex, std::complex<double>)

#include <cublas_v2.h>

#include <algorithm>

#include "simulator.hpp"

using namespace bk::simulator;

struct cublasContext {
  int device = current_device();
  cudaStream_t stream = nullptr;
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
    require(computeType == (Ctype == CUDA_R_32F || Ctype == CUDA_C_32F ? CUBLAS_COMPUTE_32F
                                                                       : CUBLAS_COMPUTE_64F),
            "the compute type is not the operands' precision");
    require(batchCount == 1 || strideC >= ldc * (n - 1) + m, "the results overlap");
    visit_type(Ctype, [&]<class T>(T) {
      const Matrices<T> a(A, transa, m, k, lda, strideA, batchCount),
          b(B, transb, k, n, ldb, strideB, batchCount);
      const Matrices<T> c(C, CUBLAS_OP_N, m, n, ldc, strideC, batchCount);
      enqueue(handle->stream,
              [=, scale = *static_cast<const T*>(alpha), kept = *static_cast<const T*>(beta)] {
                for (int64_t at = 0; at < batchCount * n * m; ++at) {
                  const int64_t number = at / (n * m), column = at / m % n, row = at % m;
                  // No order is promised, so this is the one that drifts most.
                  T sum{};
                  for (int64_t i = 0; i < k; ++i)
                    sum += a.at(number, row, i) * b.at(number, i, column);
                  T& result = c.at(number, row, column);
                  result = scale * sum + (kept == T{} ? T{} : kept * result);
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

#include <cusparse.h>

#include <cstring>

#include "simulator.hpp"

using namespace bk::simulator;

struct cusparseContext {
  int device = current_device();
  cudaStream_t stream = nullptr;
};

struct cusparseSpMatDescr {
  int64_t rows, columns, entries;
  void *starts, *indices, *values;
  cusparseIndexType_t width;
  cudaDataType type;
};

struct cusparseDnMatDescr {
  int64_t rows, columns, row_stride, column_stride;
  void* values;
  cudaDataType type;

  int64_t span() const { return (rows - 1) * row_stride + (columns - 1) * column_stride + 1; }
};

struct cusparseDnVecDescr : cusparseDnMatDescr {};

namespace {

constexpr std::size_t work_bytes = 1024;
constexpr cusparseStatus_t invalid = CUSPARSE_STATUS_INVALID_VALUE;

template <class Index>
void queue_product(cudaStream_t stream, const void* alpha, const cusparseSpMatDescr& a,
                   const cusparseDnMatDescr& b, const void* beta, const cusparseDnMatDescr& c,
                   std::byte* work) {
  const Index* starts = elements<Index>(a.starts, a.rows + 1);
  const Index* indices = elements<Index>(a.indices, a.entries);
  visit_type(a.type, [&]<class T>(T) {
    const T *values = elements<T>(a.values, a.entries), *x = elements<T>(b.values, b.span());
    enqueue(stream, [=, y = elements<T>(c.values, c.span()), scale = *static_cast<const T*>(alpha),
                     kept = *static_cast<const T*>(beta)] {
      std::memset(work, 0, work_bytes);
      if (starts[0] != 0 || starts[a.rows] != a.entries)
        return spoil(cudaErrorIllegalAddress, "the row starts do not span the entries");
      for (int64_t at = 0; at < c.rows * c.columns; ++at) {
        const int64_t row = at / c.columns, column = at % c.columns;
        T sum{};
        for (Index i = starts[row]; i < starts[row + 1]; ++i)
          sum += values[i] * x[indices[i] * b.row_stride + column * b.column_stride];
        T& result = y[row * c.row_stride + column * c.column_stride];
        result = scale * sum + kept * result;
      }
    });
  });
}

template <class Handle>
cusparseStatus_t create(Handle** handle, Handle contents) {
  *handle = new Handle(contents);
  return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t destroy(auto* handle) {
  delete handle;
  return CUSPARSE_STATUS_SUCCESS;
}

}  // namespace

const char* cusparseGetErrorString(cusparseStatus_t) { return "refused by the simulator"; }

cusparseStatus_t cusparseCreate(cusparseHandle_t* handle) { return create(handle, {}); }
cusparseStatus_t cusparseDestroy(cusparseHandle_t handle) { return destroy(handle); }
cusparseStatus_t cusparseDestroySpMat(cusparseConstSpMatDescr_t matrix) { return destroy(matrix); }
cusparseStatus_t cusparseDestroyDnMat(cusparseConstDnMatDescr_t matrix) { return destroy(matrix); }
cusparseStatus_t cusparseDestroyDnVec(cusparseConstDnVecDescr_t vector) { return destroy(vector); }

cusparseStatus_t cusparseSetStream(cusparseHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseCreateCsr(cusparseSpMatDescr_t* matrix, int64_t rows, int64_t cols,
                                   int64_t nnz, void* starts, void* indices, void* values,
                                   cusparseIndexType_t start_type, cusparseIndexType_t index_type,
                                   cusparseIndexBase_t base, cudaDataType type) {
  return call(CUSPARSE_STATUS_NOT_SUPPORTED, [&] {
    require(start_type == index_type, "row starts and columns must have one width");
    require(base == CUSPARSE_INDEX_BASE_ZERO, "the simulator lacks indices from 1");
    require(nnz <= rows * cols, "there are more entries than elements");
    create(matrix, {rows, cols, nnz, starts, indices, values, index_type, type});
  });
}

cusparseStatus_t cusparseCreateDnMat(cusparseDnMatDescr_t* matrix, int64_t rows, int64_t cols,
                                     int64_t ld, void* values, cudaDataType type,
                                     cusparseOrder_t order) {
  return call(invalid, [&] {
    const bool by_row = order == CUSPARSE_ORDER_ROW;
    require(ld >= (by_row ? cols : rows), "the leading dimension is too small");
    create(matrix, {rows, cols, by_row ? ld : 1, by_row ? 1 : ld, values, type});
  });
}

cusparseStatus_t cusparseCreateDnVec(cusparseDnVecDescr_t* vector, int64_t size, void* values,
                                     cudaDataType type) {
  return create(vector, {{size, 1, 1, 1, values, type}});
}

cusparseStatus_t cusparseSpMM_bufferSize(cusparseHandle_t handle, cusparseOperation_t opA,
                                         cusparseOperation_t opB, const void*,
                                         cusparseConstSpMatDescr_t a, cusparseConstDnMatDescr_t b,
                                         const void*, cusparseDnMatDescr_t c, cudaDataType type,
                                         cusparseSpMMAlg_t algorithm, std::size_t* bytes) {
  return call(invalid, [&] {
    require(handle->device == current_device(), "the handle's device must be current");
    require(opA == CUSPARSE_OPERATION_NON_TRANSPOSE && opB == opA,
            "the simulator lacks transposed operands");
    require(a->rows == c->rows && a->columns == b->rows && b->columns == c->columns,
            "the sizes do not match");
    require(a->type == type && b->type == type && c->type == type, "the types differ");
    require(algorithm == CUSPARSE_SPMM_CSR_ALG3, "this algorithm's results vary from run to run");
    *bytes = work_bytes;
  });
}

cusparseStatus_t cusparseSpMM(cusparseHandle_t handle, cusparseOperation_t opA,
                              cusparseOperation_t opB, const void* alpha,
                              cusparseConstSpMatDescr_t a, cusparseConstDnMatDescr_t b,
                              const void* beta, cusparseDnMatDescr_t c, cudaDataType type,
                              cusparseSpMMAlg_t algorithm, void* work) {
  std::size_t bytes = 0;
  if (const auto status =
          cusparseSpMM_bufferSize(handle, opA, opB, alpha, a, b, beta, c, type, algorithm, &bytes))
    return status;
  return call(invalid, [&] {
    (a->width == CUSPARSE_INDEX_32I
         ? queue_product<int32_t>
         : queue_product<int64_t>)(handle->stream, alpha, *a, *b, beta, *c, translate(work, bytes));
  });
}

// A vector is a matrix of one column, whose repeatable algorithm has another number.

namespace {

cusparseSpMMAlg_t for_matrices(cusparseSpMVAlg_t algorithm) {
  return algorithm == CUSPARSE_SPMV_CSR_ALG2 ? CUSPARSE_SPMM_CSR_ALG3 : CUSPARSE_SPMM_ALG_DEFAULT;
}

}  // namespace

cusparseStatus_t cusparseSpMV_bufferSize(cusparseHandle_t handle, cusparseOperation_t op,
                                         const void* alpha, cusparseConstSpMatDescr_t a,
                                         cusparseConstDnVecDescr_t x, const void* beta,
                                         cusparseDnVecDescr_t y, cudaDataType type,
                                         cusparseSpMVAlg_t algorithm, std::size_t* bytes) {
  return cusparseSpMM_bufferSize(handle, op, op, alpha, a, x, beta, y, type,
                                 for_matrices(algorithm), bytes);
}

cusparseStatus_t cusparseSpMV(cusparseHandle_t handle, cusparseOperation_t op, const void* alpha,
                              cusparseConstSpMatDescr_t a, cusparseConstDnVecDescr_t x,
                              const void* beta, cusparseDnVecDescr_t y, cudaDataType type,
                              cusparseSpMVAlg_t algorithm, void* work) {
  return cusparseSpMM(handle, op, op, alpha, a, x, beta, y, type, for_matrices(algorithm), work);
}

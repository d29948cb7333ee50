#include <cusparse.h>
#include <fmt/core.h>

#include <climits>
#include <mutex>

#include "copy.hpp"
#include "vendor.hpp"
#include "work.hpp"

#define BK_CUSPARSE(name) BK_VENDOR(cusparse, CUSPARSE_VER_MAJOR, name)

namespace bk::cuda {
namespace {

void check(cusparseStatus_t status, std::string_view action) {
  if (status == CUSPARSE_STATUS_SUCCESS) return;
  const std::string message =
      fmt::format("cuSPARSE could not {}: {}", action, BK_CUSPARSE(cusparseGetErrorString)(status));
  if (status == CUSPARSE_STATUS_ALLOC_FAILED) throw MemoryError(message);
  throw BackendError(message);
}

void destroy_handle(cusparseHandle_t handle) { BK_CUSPARSE(cusparseDestroy)(handle); }
void destroy_sparse(cusparseSpMatDescr_t matrix) { BK_CUSPARSE(cusparseDestroySpMat)(matrix); }
void destroy_dense(cusparseDnMatDescr_t matrix) { BK_CUSPARSE(cusparseDestroyDnMat)(matrix); }
void destroy_vector(cusparseDnVecDescr_t vector) { BK_CUSPARSE(cusparseDestroyDnVec)(vector); }

Owned<cusparseDnVecDescr_t, destroy_vector> describe_vector(void* values, std::int64_t size,
                                                            cudaDataType type) {
  cusparseDnVecDescr_t vector = nullptr;
  check(BK_CUSPARSE(cusparseCreateDnVec)(&vector, size, values, type), "describe a vector");
  return Owned<cusparseDnVecDescr_t, destroy_vector>(vector);
}

Owned<cusparseDnMatDescr_t, destroy_dense> describe_dense(void* values, std::int64_t rows,
                                                          std::int64_t n, cudaDataType type) {
  cusparseDnMatDescr_t matrix = nullptr;
  check(BK_CUSPARSE(cusparseCreateDnMat)(&matrix, rows, n, n, values, type, CUSPARSE_ORDER_ROW),
        "describe a matrix");
  return Owned<cusparseDnMatDescr_t, destroy_dense>(matrix);
}

class Sparse {
 public:
  explicit Sparse(Context& context) : context_(context) {}

  void multiply(const plugin::SparseProduct& work, std::span<void* const> buffers) {
    // cuSPARSE takes starts and columns of one width only.
    const bool narrow = work.entries <= INT_MAX && work.rows < INT_MAX;
    const std::int64_t count = narrow ? work.rows + 1 : work.entries;
    const DType from = narrow ? int64 : int32, to = narrow ? int32 : int64;
    const Scratch converted(context_, bytes_of(count, to));
    copy(context_, {count}, {buffers[narrow ? 0 : 1], from, {1}}, {converted.get(), to, {1}});

    const cudaDataType type = vendor_type(work.dtype);
    const cusparseIndexType_t width = narrow ? CUSPARSE_INDEX_32I : CUSPARSE_INDEX_64I;
    cusparseSpMatDescr_t a = nullptr;
    check(BK_CUSPARSE(cusparseCreateCsr)(&a, work.rows, work.columns, work.entries,
                                         narrow ? converted.get() : buffers[0],
                                         narrow ? buffers[1] : converted.get(), buffers[2], width,
                                         width, CUSPARSE_INDEX_BASE_ZERO, type),
          "describe a sparse matrix");
    const Owned<cusparseSpMatDescr_t, destroy_sparse> owner(a);

    const std::lock_guard lock(mutex_);
    if (!handle_) open();
    // The documentation does not promise that beta = 0 keeps the result from being read.
    cuda::check(
        cudaMemsetAsync(buffers[4], 0, bytes_of(work.rows * work.n, work.dtype), context_.stream()),
        "clear memory");
    const void* one = vendor_scalar(work.dtype, 1);
    const void* zero = vendor_scalar(work.dtype, 0);
    constexpr cusparseOperation_t plain = CUSPARSE_OPERATION_NON_TRANSPOSE;
    // Both algorithms are those that give the same bits on every run. The one for vectors is
    // reported to be wrong on a single row or column.
    if (work.n == 1 && work.rows > 1 && work.columns > 1) {
      const auto x = describe_vector(buffers[3], work.columns, type),
                 y = describe_vector(buffers[4], work.rows, type);
      run(BK_CUSPARSE(cusparseSpMV_bufferSize), BK_CUSPARSE(cusparseSpMV), plain, one, a, x.get(),
          zero, y.get(), type, CUSPARSE_SPMV_CSR_ALG2);
    } else {
      const auto x = describe_dense(buffers[3], work.columns, work.n, type),
                 y = describe_dense(buffers[4], work.rows, work.n, type);
      run(BK_CUSPARSE(cusparseSpMM_bufferSize), BK_CUSPARSE(cusparseSpMM), plain, plain, one, a,
          x.get(), zero, y.get(), type, CUSPARSE_SPMM_CSR_ALG3);
    }
  }

 private:
  void open() {
    cusparseHandle_t handle = nullptr;
    check(BK_CUSPARSE(cusparseCreate)(&handle), "start");
    Owned<cusparseHandle_t, destroy_handle> owner(handle);
    check(BK_CUSPARSE(cusparseSetStream)(handle, context_.stream()), "take the stream");
    handle_ = std::move(owner);
  }

  void run(auto measure, auto product, auto... arguments) {
    std::size_t bytes = 0;
    check(measure(handle_.get(), arguments..., &bytes), "size its workspace");
    const Scratch workspace(context_, static_cast<std::int64_t>(bytes));
    check(product(handle_.get(), arguments..., workspace.get()), "multiply");
  }

  Context& context_;
  std::mutex mutex_;
  Owned<cusparseHandle_t, destroy_handle> handle_;
};

}  // namespace

Preparer<plugin::SparseProduct> sparse_products(Context& context) {
  return [&context, sparse = std::make_shared<Sparse>(context)](const plugin::SparseProduct& work) {
    return make_work(context, [sparse, work](const plugin::Arguments& arguments) {
      sparse->multiply(work, arguments.buffers);
    });
  };
}

}  // namespace bk::cuda

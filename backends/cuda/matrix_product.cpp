// Matrix products through cuBLAS.

#include <algorithm>
#include <mutex>

#include "blas_handle.hpp"
#include "work.hpp"

namespace bk::cuda {
namespace {

/// How cuBLAS, which is column-major, reads the transpose of a matrix.
struct Transposed {
  Transposed(const plugin::MatrixLayout& layout, std::int64_t rows, std::int64_t columns) {
    const bool row_major = layout.column_stride == 1 && layout.row_stride >= columns;
    operation = row_major ? CUBLAS_OP_N : CUBLAS_OP_T;
    leading = row_major ? layout.row_stride : std::max(layout.column_stride, rows);
  }

  cublasOperation_t operation;
  std::int64_t leading;
};

struct BatchAxis {
  std::int64_t count = 1, a = 0, b = 0, c = 0;
};

/// The batch on as few axes as may be. The first is the longest that one call can stride along.
std::vector<BatchAxis> batch_axes(const plugin::MatrixProduct& work) {
  std::vector<BatchAxis> axes{{.c = work.m * work.n}};
  for (int i = work.batch.size() - 1; i >= 0; --i) {
    BatchAxis& last = axes.back();
    const BatchAxis next{work.batch[i], work.a.batch_strides[i], work.b.batch_strides[i],
                         last.c * last.count};
    if (next.count == 1) continue;
    if (last.count > 1 && next.a == last.a * last.count && next.b == last.b * last.count) {
      last.count *= next.count;
    } else {
      axes.push_back(next);
    }
  }
  std::iter_swap(axes.begin(), std::ranges::max_element(axes, {}, [](const BatchAxis& axis) {
                   return axis.a < 0 || axis.b < 0 ? 0 : axis.count;
                 }));
  return axes;
}

class Blas {
 public:
  explicit Blas(Context& context) : context_(context) {}

  void multiply(const plugin::MatrixProduct& work, const std::vector<BatchAxis>& axes,
                std::span<void* const> buffers) {
    const std::lock_guard lock(mutex_);
    if (!handle_) handle_ = open_cublas(context_);
    const Transposed a(work.a, work.m, work.k), b(work.b, work.k, work.n);
    const DType dtype = work.dtype;
    const cudaDataType type = vendor_type(dtype);
    std::int64_t calls = 1;
    for (const BatchAxis& axis : std::span(axes).subspan(1)) calls *= axis.count;
    for (std::int64_t call = 0; call < calls; ++call) {
      BatchAxis at{.count = call};
      for (const BatchAxis& axis : std::span(axes).subspan(1)) {
        const std::int64_t i = at.count % axis.count;
        at = {at.count / axis.count, at.a + i * axis.a, at.b + i * axis.b, at.c + i * axis.c};
      }
      // The row-major C = A B is the column-major C' = B' A'. These compute types never use TF32.
      check_cublas(
          BK_CUBLAS(cublasGemmStridedBatchedEx_64)(
              handle_.get(), b.operation, a.operation, work.n, work.m, work.k,
              vendor_scalar(dtype, 1), advanced(buffers[1], at.b, dtype), type, b.leading,
              axes[0].b, advanced(buffers[0], at.a, dtype), type, a.leading, axes[0].a,
              vendor_scalar(dtype, 0), advanced(buffers[2], at.c, dtype), type, work.n, axes[0].c,
              axes[0].count, real_dtype(dtype) == float64 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F,
              CUBLAS_GEMM_DEFAULT),
          "multiply matrices");
      context_.count_launch();
    }
  }

 private:
  Context& context_;
  std::mutex mutex_;
  BlasHandle handle_;
};

}  // namespace

Preparer<plugin::MatrixProduct> matrix_products(Context& context) {
  return [&context, blas = std::make_shared<Blas>(context)](const plugin::MatrixProduct& work) {
    return make_work(context,
                     [blas, work, axes = batch_axes(work)](const plugin::Arguments& arguments) {
                       blas->multiply(work, axes, arguments.buffers);
                     });
  };
}

}  // namespace bk::cuda

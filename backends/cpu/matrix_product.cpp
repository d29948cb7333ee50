#include "matrix_product.hpp"

#include <cblas.h>
#include <omp.h>

#include <algorithm>
#include <complex>
#include <limits>
#include <optional>
#include <tuple>

#include "bk/plugin/fork.hpp"

namespace bk::cpu {
namespace {

using plugin::MatrixLayout;
using plugin::MatrixProduct;
using std::int64_t;

/// Up to this many multiplications, Eigen is faster than OpenBLAS.
constexpr double small_product = 128;

/// Lets OpenBLAS use `threads`. It takes its number from the calling thread's OpenMP setting, and
/// resizes one shared pool to match, so threaded calls take turns.
class BlasThreads {
 public:
  explicit BlasThreads(int threads) : previous_(omp_get_max_threads()) {
    if (threads > 1) turn_ = std::unique_lock(plugin::fork_safe_mutex<BlasThreads>());
    omp_set_num_threads(threads);
  }
  BlasThreads(const BlasThreads&) = delete;
  BlasThreads& operator=(const BlasThreads&) = delete;
  ~BlasThreads() { omp_set_num_threads(previous_); }

 private:
  int previous_;
  std::unique_lock<std::mutex> turn_;
};

/// A matrix as row-major BLAS sees it.
struct Stored {
  Stored(const MatrixLayout& layout, int64_t columns)
      : transposed(layout.column_stride != 1 || layout.row_stride < columns),
        leading(static_cast<int>(transposed ? layout.column_stride : layout.row_stride)) {}

  CBLAS_TRANSPOSE operation() const { return transposed ? CblasTrans : CblasNoTrans; }

  bool transposed;
  int leading;
};

template <class T>
class Product final : public plugin::Work {
 public:
  Product(const MatrixProduct& product, Context& context)
      : product_(product),
        context_(context),
        a_(product.a, product.k),
        b_(product.b, product.n),
        m_(static_cast<int>(product.m)),
        k_(static_cast<int>(product.k)),
        n_(static_cast<int>(product.n)) {
    for (const int64_t size : product.batch) items_ *= size;
  }

  void launch(const plugin::Arguments& arguments) const override {
    const auto multiply_items = [&](int64_t begin, int64_t end, int threads) {
      std::optional<BlasThreads> limit;
      if (!is_small()) limit.emplace(threads);
      for (int64_t item = begin; item < end; ++item) {
        multiply(static_cast<const T*>(arguments.buffers[0]) + address(item, product_.a),
                 static_cast<const T*>(arguments.buffers[1]) + address(item, product_.b),
                 static_cast<T*>(arguments.buffers[2]) + item * m_ * n_);
      }
    };
    // Multiply-adds in registers take a fraction of the time of a tile's additions.
    const double work = multiplications() / 4 + static_cast<double>(m_ + n_) * k_;
    if (items_ == 1 || (items_ < 4 * int64_t{context_.threads()} && work > 16 * parallel_work)) {
      return multiply_items(0, items_, context_.threads_for(work));
    }
    context_.parallel_for(items_, (work + 500) * static_cast<double>(items_),
                          [&](int64_t begin, int64_t end) { multiply_items(begin, end, 1); });
  }

 private:
  double multiplications() const { return static_cast<double>(m_) * k_ * n_; }
  bool is_small() const {
    return std::is_floating_point_v<T> && multiplications() <= small_product;
  }

  int64_t address(int64_t item, const MatrixLayout& layout) const {
    int64_t at = 0;
    for (int axis = product_.batch.size() - 1; axis >= 0; item /= product_.batch[axis--]) {
      at += item % product_.batch[axis] * layout.batch_strides[axis];
    }
    return at;
  }

  void multiply(const T* a, const T* b, T* result) const {
    if constexpr (std::is_floating_point_v<T>) {
      if (is_small()) return multiply_small(product_, a, b, result);
    }
    if (n_ == 1) return gemv(a, a_.leading, a_.transposed, m_, b, product_.b.row_stride, result);
    if (m_ == 1)
      return gemv(b, b_.leading, !b_.transposed, n_, a, product_.a.column_stride, result);
    std::get<position>(std::make_tuple(cblas_sgemm, cblas_dgemm, cblas_cgemm, cblas_zgemm))(
        CblasRowMajor, a_.operation(), b_.operation(), m_, n_, k_, factor(one), a, a_.leading, b,
        b_.leading, factor(zero), result, n_);
  }

  void gemv(const T* matrix, int leading, bool transposed, int length, const T* vector,
            int64_t stride, T* result) const {
    // Some of OpenBLAS's kernels multiply the old result by zero, which keeps a NaN.
    std::fill_n(result, length, zero);
    std::get<position>(std::make_tuple(cblas_sgemv, cblas_dgemv, cblas_cgemv, cblas_zgemv))(
        CblasRowMajor, transposed ? CblasTrans : CblasNoTrans, transposed ? k_ : length,
        transposed ? length : k_, factor(one), matrix, leading, vector, static_cast<int>(stride),
        factor(one), result, 1);
  }

  /// BLAS takes real factors by value and complex ones by address.
  static auto factor(const T& value) {
    if constexpr (std::is_floating_point_v<T>) {
      return value;
    } else {
      return &value;
    }
  }

  static constexpr auto position =
      static_cast<std::size_t>(dtype_of<T>) - static_cast<std::size_t>(float32);
  static constexpr T zero = 0;
  static constexpr T one = 1;

  MatrixProduct product_;
  Context& context_;
  Stored a_;
  Stored b_;
  int m_;
  int k_;
  int n_;
  int64_t items_ = 1;
};

}  // namespace

std::unique_ptr<plugin::Work> prepare_product(const MatrixProduct& product, Context& context) {
  if (std::max({product.m, product.k, product.n, product.a.row_stride, product.a.column_stride,
                product.b.row_stride, product.b.column_stride}) >
      std::numeric_limits<int>::max() / 2) {
    return nullptr;
  }
  switch (product.dtype) {
    case float32: return std::make_unique<Product<float>>(product, context);
    case float64: return std::make_unique<Product<double>>(product, context);
    case complex64: return std::make_unique<Product<std::complex<float>>>(product, context);
    default: return std::make_unique<Product<std::complex<double>>>(product, context);
  }
}

}  // namespace bk::cpu

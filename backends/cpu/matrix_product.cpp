// Matrix products: the choice among our own loops and OpenBLAS, and the blocks that threads
// share.

#include <algorithm>
#include <optional>

#include "blas.hpp"
#include "correlation.hpp"
#include "matrix_product_narrow.hpp"
#include "matrix_product_small.hpp"
#include "work.hpp"

namespace bk::cpu {
namespace {

using plugin::MatrixLayout;
using plugin::MatrixProduct;
using std::int64_t;

/// Up to this many multiplications, plain loops are faster than OpenBLAS.
constexpr double small_product = 100;

template <class T>
blas::Matrix<T> as_matrix(const T* data, const MatrixLayout& layout, int64_t columns) {
  const bool transposed = layout.column_stride != 1 || layout.row_stride < columns;
  return {data, static_cast<int>(transposed ? layout.column_stride : layout.row_stride),
          transposed};
}

/// Cuts an [m, n] result into a block for each thread. BLAS rounds by the shape that it is given,
/// so the blocks stay the same however many of the threads take part.
class Grid {
 public:
  struct Block {
    int row;
    int rows;
    int column;
    int columns;
  };

  Grid(int m, int n, int threads) : m_(m), n_(n) {
    // Each block packs its own rows of one operand and columns of the other, so of grids with as
    // many blocks, the one with the squarest is best.
    const auto perimeter = [&](int down, int across) { return m / down + n / across; };
    for (int down = 1; down <= std::min(threads, units(m)); ++down) {
      const int across = std::min(threads / down, units(n));
      if (down * across > size() ||
          (down * across == size() && perimeter(down, across) <= perimeter(down_, across_))) {
        down_ = down;
        across_ = across;
      }
    }
  }

  int size() const { return down_ * across_; }

  Block block(int number) const {
    const int i = number / across_, j = number % across_;
    const int row = edge(m_, i, down_), column = edge(n_, j, across_);
    return {row, edge(m_, i + 1, down_) - row, column, edge(n_, j + 1, across_) - column};
  }

 private:
  /// Blocks start at multiples of this, which keeps BLAS's vectors full.
  static constexpr int unit = 8;

  static int units(int length) { return (length - 1) / unit + 1; }
  static int edge(int length, int part, int parts) {
    return std::min(length, static_cast<int>(int64_t{units(length)} * part / parts * unit));
  }

  int m_;
  int n_;
  int down_ = 1;
  int across_ = 1;
};

template <class T>
class Product final : public RowWork {
 public:
  Product(const MatrixProduct& product, Context& context)
      : product_(product),
        context_(context),
        m_(static_cast<int>(product.m)),
        k_(static_cast<int>(product.k)),
        n_(static_cast<int>(product.n)) {
    for (const int64_t size : product.batch) items_ *= size;
  }

  void launch(const plugin::Arguments& arguments) const override {
    if (has_narrow_rows()) return launch_narrow(arguments);
    const double work = cost_of_an_item();
    const bool splits =
        items_ == 1 || (items_ < 4 * int64_t{context_.threads()} && work > 16 * parallel_work);
    const Grid grid(m_, n_, splits ? context_.threads_for(work) : 1);
    const auto multiply_blocks = [&](int64_t begin, int64_t end) {
      std::optional<blas::SingleThreaded> single_threaded;
      if (!is_small()) single_threaded.emplace();
      for (int64_t task = begin; task < end; ++task) {
        const int64_t item = task / grid.size();
        const Grid::Block block = grid.block(static_cast<int>(task % grid.size()));
        multiply(static_cast<const T*>(arguments.buffers[0]) + address(item, product_.a),
                 static_cast<const T*>(arguments.buffers[1]) + address(item, product_.b),
                 static_cast<T*>(arguments.buffers[2]) + (item * m_ + block.row) * n_, block);
      }
    };
    context_.parallel_for(items_ * grid.size(), rows().cost, std::cref(multiply_blocks));
  }

  Rows rows() const override {
    // OpenBLAS packs all of b on each call.
    return {items_ * m_,
            n_,
            has_narrow_rows() ? 64 : std::clamp(m_, 2, 512),
            cost_of_an_item() * static_cast<double>(items_),
            1,
            2 * items_ * m_ < int64_t{context_.threads()} * n_};
  }

  void compute_rows(void* const* operands, int64_t begin, int64_t end,
                    void* result) const override {
    std::optional<blas::SingleThreaded> single_threaded;
    if (!has_narrow_rows() && !is_small()) single_threaded.emplace();
    for (int64_t item = begin / m_; item * m_ < end; ++item) {
      const int64_t first = std::max<int64_t>(begin - item * m_, 0),
                    stop = std::min<int64_t>(end - item * m_, m_);
      multiply(static_cast<const T*>(operands[0]) + address(item, product_.a),
               static_cast<const T*>(operands[1]) + address(item, product_.b),
               static_cast<T*>(result) + (item * m_ + first - begin) * n_,
               {static_cast<int>(first), static_cast<int>(stop - first), 0, n_});
    }
  }

  /// A constant b is packed once, as the filters of a correlation over the rows of a.
  std::unique_ptr<RowWork> with_constant(const void* b) const override {
    if (!std::is_floating_point_v<T> || items_ != 1 || m_ == 1 || n_ == 1 || has_narrow_rows() ||
        product_.a.row_stride != k_ || product_.a.column_stride != 1)
      return nullptr;
    return prepare_by_filters(
        {.dtype = product_.dtype, .in = k_, .out = n_, .input = {1, 1, m_}, .output = {1, 1, m_}},
        context_, {b, product_.b.row_stride, product_.b.column_stride});
  }

 private:
  using Real = decltype(std::real(T()));
  static constexpr int64_t strip = 32;

  /// Threads share the rows of all items, in strips.
  void launch_narrow(const plugin::Arguments& arguments) const {
    constexpr int min_part = 2048;
    if (items_ == 1 && m_ <= strip && k_ >= 2 * min_part)
      return launch_in_parts(arguments, std::min(k_ / min_part, 16));
    const auto multiply_strips = [&](int64_t begin, int64_t end) {
      compute_rows(arguments.buffers.data(), begin * strip, std::min(end * strip, items_ * m_),
                   static_cast<T*>(arguments.buffers[2]) + begin * strip * n_);
    };
    context_.parallel_for((items_ * m_ - 1) / strip + 1, rows().cost, std::cref(multiply_strips));
  }

  /// With few results and long sums, as in a covariance, threads share the terms.
  void launch_in_parts(const plugin::Arguments& arguments, int64_t parts) const {
    const int64_t size = int64_t{m_} * n_;
    const Scratch scratch(context_.allocator(), parts * size * sizeof(T));
    T* const sums = reinterpret_cast<T*>(scratch.data());
    context_.parallel_for(parts, rows().cost, [&](int64_t begin, int64_t end) {
      MatrixProduct some = product_;
      for (int64_t part = begin; part < end; ++part) {
        const int64_t first = k_ * part / parts;
        some.k = k_ * (part + 1) / parts - first;
        multiply_narrow(some, m_,
                        reinterpret_cast<const Real*>(static_cast<const T*>(arguments.buffers[0]) +
                                                      first * some.a.column_stride),
                        reinterpret_cast<const Real*>(static_cast<const T*>(arguments.buffers[1]) +
                                                      first * some.b.row_stride),
                        reinterpret_cast<Real*>(sums + part * size));
      }
    });
    T* result = static_cast<T*>(arguments.buffers[2]);
    std::copy_n(sums, size, result);
    for (int64_t part = 1; part < parts; ++part)
      std::transform(result, result + size, sums + part * size, result, std::plus());
  }

  /// Multiply-adds in registers take a fraction of the time of a tile's additions.
  double cost_of_an_item() const {
    if (has_narrow_rows())
      return static_cast<double>(m_) * k_ * std::max(2.0, n_ * sizeof(T) / 16.0);
    return multiplications() / 4 + static_cast<double>(m_ + n_) * k_ + 500;
  }

  bool has_narrow_rows() const { return !is_small() && is_narrow(product_); }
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

  /// Computes one block of an item. `result` is the place of the block's first row.
  void multiply(const T* a, const T* b, T* result, const Grid::Block& block) const {
    const auto [row, rows, column, columns] = block;
    if constexpr (std::is_floating_point_v<T>) {
      if (is_small())
        return multiply_small(product_, rows, a + row * product_.a.row_stride, b, result);
    }
    if (has_narrow_rows())
      return multiply_narrow(product_, rows,
                             reinterpret_cast<const Real*>(a + row * product_.a.row_stride),
                             reinterpret_cast<const Real*>(b), reinterpret_cast<Real*>(result));
    const blas::Matrix<T> left = as_matrix(a, product_.a, k_).from(row, 0);
    const blas::Matrix<T> right = as_matrix(b, product_.b, n_).from(0, column);
    result += column;
    if (n_ == 1)
      return blas::gemv(rows, k_, left, b, static_cast<int>(product_.b.row_stride), result);
    if (m_ == 1)
      return blas::gemv(columns, k_, {right.data, right.leading, !right.transposed}, a,
                        static_cast<int>(product_.a.column_stride), result);
    blas::gemm(rows, k_, columns, left, right, result, n_);
  }

  MatrixProduct product_;
  Context& context_;
  int m_;
  int k_;
  int n_;
  int64_t items_ = 1;
};

}  // namespace

std::unique_ptr<plugin::Work> prepare(const MatrixProduct& product, Context& context) {
  if (std::max({product.m, product.k, product.n, product.a.row_stride, product.a.column_stride,
                product.b.row_stride, product.b.column_stride}) > blas::max_size) {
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

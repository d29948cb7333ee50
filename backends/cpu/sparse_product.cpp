// The product of a CSR matrix and a dense one.

#include <algorithm>
#include <array>

#include "vector.hpp"
#include "work.hpp"

namespace bk::cpu {
namespace {

using std::int64_t;

/// Complex values and rows are read as pairs of T.
template <class T, bool complex>
class Rows {
 public:
  Rows(const plugin::SparseProduct& product, const plugin::Arguments& arguments)
      : starts_(static_cast<const int64_t*>(arguments.buffers[0])),
        columns_(static_cast<const std::int32_t*>(arguments.buffers[1])),
        values_(static_cast<const T*>(arguments.buffers[2])),
        dense_(static_cast<const T*>(arguments.buffers[3])),
        result_(static_cast<T*>(arguments.buffers[4])),
        width_(product.n * parts) {}

  /// Rows go in blocks, so that their entries stay cached from one band of columns to the next.
  void multiply(int64_t begin, int64_t end) const {
    constexpr int64_t block = 64;
    for (int64_t row = begin; row < end; row += block)
      bands<vector_lanes<T>, 4>(row, std::min(row + block, end), 0);
  }

 private:
  static constexpr int parts = complex ? 2 : 1;
  static constexpr int64_t max_plain_sum_length = 64;

  /// Covers the columns from `first` on with ever narrower bands.
  template <int lanes, int vectors>
  void bands(int64_t begin, int64_t end, int64_t first) const {
    for (constexpr int64_t band = int64_t{lanes} * vectors; first + band <= width_; first += band) {
      for (int64_t row = begin; row < end; ++row) {
        const auto sums = sum_entries<lanes, vectors>(starts_[row], starts_[row + 1], first);
        std::memcpy(result_ + row * width_ + first, sums.data(), sizeof sums);
      }
    }
    if constexpr (vectors > 1) {
      bands<lanes, vectors / 2>(begin, end, first);
    } else if constexpr (lanes > parts) {
      bands<lanes / 2, 1>(begin, end, first);
    }
  }

  /// The sums stay in registers through all these entries.
  template <int lanes, int vectors>
  [[gnu::always_inline]] std::array<Simd<T, lanes>, vectors> sum_entries(int64_t begin, int64_t end,
                                                                         int64_t first) const {
    using V = Simd<T, lanes>;
    if (end - begin > max_plain_sum_length) return sum_halves<lanes, vectors>(begin, end, first);
    std::array<V, vectors> sums{};
    [[maybe_unused]] std::array<V, vectors> imaginary_sums{};
    for (int64_t at = begin; at < end; ++at) {
      const T* source = dense_ + columns_[at] * width_ + first;
#pragma GCC unroll 4
      for (int64_t i = 0; i < vectors; ++i) {
        const V terms = load_unaligned<V>(source + i * lanes);
        sums[i] += values_[at * parts] * terms;
        if constexpr (complex) imaginary_sums[i] += values_[at * parts + 1] * terms;
      }
    }
    if constexpr (complex) {
#pragma GCC unroll 4
      for (int64_t i = 0; i < vectors; ++i) {
        for (int lane = 0; lane < lanes; lane += 2) {
          sums[i][lane] -= imaginary_sums[i][lane + 1];
          sums[i][lane + 1] += imaginary_sums[i][lane];
        }
      }
    }
    return sums;
  }

  /// Pairwise, so that the error of a long row does not grow with its length.
  template <int lanes, int vectors>
  [[gnu::noinline]] std::array<Simd<T, lanes>, vectors> sum_halves(int64_t begin, int64_t end,
                                                                   int64_t first) const {
    auto sums = sum_entries<lanes, vectors>(begin, (begin + end) / 2, first);
    const auto rest = sum_entries<lanes, vectors>((begin + end) / 2, end, first);
    for (int i = 0; i < vectors; ++i) sums[i] += rest[i];
    return sums;
  }

  const int64_t* starts_;
  const std::int32_t* columns_;
  const T* values_;
  const T* dense_;
  T* result_;
  int64_t width_;
};

template <class T, bool complex>
class SparseWork final : public plugin::Work {
 public:
  SparseWork(const plugin::SparseProduct& product, Context& context)
      : product_(product), context_(context) {}

  void launch(const plugin::Arguments& arguments) const override {
    const auto* starts = static_cast<const int64_t*>(arguments.buffers[0]);
    // Threads get equal shares of rows plus entries.
    const auto row_at = [&](int64_t share) {
      return std::partition_point(
                 starts, starts + product_.rows,
                 [&](const int64_t& start) { return start + (&start - starts) < share; }) -
             starts;
    };
    const int64_t shares = product_.rows + product_.entries;
    context_.parallel_for(
        shares, static_cast<double>(shares) * static_cast<double>(product_.n + 8),
        [&](int64_t begin, int64_t end) {
          Rows<T, complex>(product_, arguments).multiply(row_at(begin), row_at(end));
        });
  }

 private:
  plugin::SparseProduct product_;
  Context& context_;
};

}  // namespace

std::unique_ptr<plugin::Work> prepare(const plugin::SparseProduct& product, Context& context) {
  switch (product.dtype) {
    case float32: return std::make_unique<SparseWork<float, false>>(product, context);
    case float64: return std::make_unique<SparseWork<double, false>>(product, context);
    case complex64: return std::make_unique<SparseWork<float, true>>(product, context);
    default: return std::make_unique<SparseWork<double, true>>(product, context);
  }
}

}  // namespace bk::cpu

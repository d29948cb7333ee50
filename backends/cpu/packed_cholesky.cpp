// Cholesky by bands of rows, with vectors down each band. Every tile of the factor is summed and
// solved in registers, and written once. At a few hundred rows, BLAS would spend as long on packing
// its operands, and on thin triangles, as on multiplying.

#include "packed_cholesky.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <thread>

#include "transpose.hpp"
#include "vector.hpp"

namespace bk::cpu {
namespace {

using std::int64_t;

template <class T>
class Bands {
 public:
  static constexpr int vectors = 3, height = vectors * vector_lanes<T>;
  /// One column of a band.
  using Column = std::array<Simd<T>, vectors>;

  Bands(const T* whole, T* a, int64_t pitch, int n, Context& context)
      : whole_(whole),
        a_(a),
        pitch_(pitch),
        n_(n),
        count_((n - 1) / height + 1),
        packed_(context.allocator(), columns_before(count_) * sizeof(Column)),
        inverses_(context.allocator(), count_ * sizeof(Column)) {}

  /// Takes bands in order until none is left. A band needs those above it, which are in the hands
  /// of threads that are running.
  void work() {
    for (int band = taken_++; band < count_; band = taken_++) {
      const int first = band * height, rows = std::min(height, n_ - first);
      Column* const own = columns_of(band);
      pack(first, rows, own);
      for (int above = 0; above < band; ++above) {
        while (finished_.load(std::memory_order_acquire) <= above) std::this_thread::yield();
        for (int j = above * height; j < (above + 1) * height; j += width)
          solve_tile<false>(own, j);
      }
      for (int j = first; j < first + rows; j += width) solve_tile<true>(own, j);
      finished_.store(band + 1, std::memory_order_release);
      unpack(first, rows, own);
    }
  }

  bool is_definite() const { return definite_; }

 private:
  /// The columns of a tile. Its sums fill twelve registers.
  static constexpr int width = height % 4 == 0 ? 4 : 3;

  static T* elements(Column* column) { return reinterpret_cast<T*>(column); }
  static int64_t columns_before(int64_t band) { return band * (band + 1) / 2 * height; }
  Column* columns_of(int band) const {
    return reinterpret_cast<Column*>(packed_.data()) + columns_before(band);
  }

  /// Rows past the matrix's last are zeros.
  void pack(int first, int rows, Column* own) const {
    const int end = first + rows;
    if (rows < height) std::fill_n(own, first + height, Column{});
    transpose((whole_ != nullptr ? whole_ : a_) + first * pitch_, pitch_, rows, end, elements(own),
              height);
    for (int j = 0; whole_ != nullptr && j < end; ++j) {
      constexpr int ahead = 16;
      const T* mirrored = whole_ + j * pitch_ + first;
      for (int i = 0; j + ahead < end && i < rows; i += vector_lanes<T>)
        __builtin_prefetch(mirrored + ahead * pitch_ + i);
      Column other{};
      rows == height ? std::memcpy(&other, mirrored, sizeof other)
                     : std::memcpy(&other, mirrored, rows * sizeof(T));
      for (int v = 0; v < vectors; ++v) own[j][v] = T(0.5) * own[j][v] + T(0.5) * other[v];
    }
  }

  void unpack(int first, int rows, Column* own) const {
    transpose(elements(own), height, first + rows, rows, a_ + first * pitch_, pitch_);
    for (int row = first; row < first + rows; ++row)
      std::fill(a_ + row * pitch_ + row + 1,
                a_ + row * pitch_ + (whole_ != nullptr ? n_ : first + rows), T(0));
  }

  /// Finishes the columns of a band from `first` on, given those before. On the diagonal, what it
  /// leaves above that diagonal is never read again.
  template <bool on_diagonal>
  [[gnu::noinline]] void solve_tile(Column* own, int first) {
    // Element c of column k of these rows is L[first + c][k].
    const T* rows = elements(columns_of(first / height)) + first % height;
    T* const inverses = reinterpret_cast<T*>(inverses_.data()) + first;
    Column sums[width] = {};
#pragma GCC unroll 2
    for (int64_t k = 0; k < first; ++k) {
#pragma GCC unroll 4
      for (int c = 0; c < width; ++c) {
#pragma GCC unroll 4
        for (int v = 0; v < vectors; ++v) sums[c][v] += rows[k * height + c] * own[k][v];
      }
    }
#pragma GCC unroll 4
    for (int c = 0; c < width; ++c) {
      Column& column = own[first + c];
#pragma GCC unroll 4
      for (int v = 0; v < vectors; ++v) {
#pragma GCC unroll 4
        for (int k = first; k < first + c; ++k) sums[c][v] += rows[k * height + c] * own[k][v];
        column[v] -= sums[c][v];
      }
      T& pivot = elements(&column)[first % height + c];
      T root = 1;
      if (on_diagonal && first + c < n_) {
        definite_ = definite_ && pivot > 0;
        root = std::sqrt(pivot);
      }
      if (on_diagonal) inverses[c] = 1 / root;
      const T inverse = inverses[c];
      for (int v = 0; v < vectors; ++v) column[v] *= inverse;
      if (on_diagonal) pivot = root;
    }
  }

  const T* whole_;
  T* a_;
  int64_t pitch_;
  int n_;
  int count_;
  Scratch packed_;    ///< Each band's columns, up to the end of its diagonal block.
  Scratch inverses_;  ///< Of the factor's diagonal.
  std::atomic<int> taken_ = 0;
  std::atomic<int> finished_ = 0;
  bool definite_ = true;  ///< Only the band that is next to finish touches it.
};

}  // namespace

template <class T>
bool packed_cholesky(const T* whole, T* a, int64_t pitch, int n, Context& context) {
  Bands<T> bands(whole, a, pitch, n, context);
  context.parallel_for(context.threads(), 1.0 * n * n * n / 12,
                       [&](int64_t, int64_t) { bands.work(); });
  return bands.is_definite();
}

template bool packed_cholesky(const float*, float*, int64_t, int, Context&);
template bool packed_cholesky(const double*, double*, int64_t, int, Context&);

}  // namespace bk::cpu

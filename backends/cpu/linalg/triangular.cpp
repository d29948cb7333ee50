// Cholesky, LU and triangular solves of large matrices. Each halves its matrix until a part is
// small enough to take whole, so that most of the work is in products, which our own threads share.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "linalg/lapack.hpp"
#include "linalg/matrix.hpp"
#include "linalg/small.hpp"
#include "packed_cholesky.hpp"
#include "substitution.hpp"
#include "work.hpp"

namespace bk::cpu::linalg {
namespace {

constexpr int max_trsm_side = 32;
constexpr int max_potrf_side = 64;
constexpr int max_panel_columns = 16;

/// About half, at a multiple that keeps BLAS's vectors full.
int half_of(int n) { return (n / 2 + 7) / 8 * 8; }

/// Part of a row-major matrix.
template <class T>
struct Block {
  Block from(int64_t row, int64_t column) const { return {data + row * pitch + column, pitch}; }

  T* data;
  int pitch;
};

CBLAS_TRANSPOSE operation(bool adjoint) { return adjoint ? CblasConjTrans : CblasNoTrans; }

template <class T>
class Recursion {
 public:
  explicit Recursion(Context& context) : context_(context) {}

  /// Solves for the columns of x [n, columns] in place.
  void substitute(Block<T> a, int n, const plugin::TriangularSolve& how, Block<T> x,
                  int columns) const {
    share(columns, 0.5 * n * n * columns, [&](int begin, int end) {
      substitute_serially(a, n, how, x.from(0, begin), end - begin);
    });
  }

  /// Overwrites the lower triangle. False if the matrix is not positive definite.
  bool cholesky(Block<T> a, int n) const {
    if constexpr (!is_complex_type<T>) {
      if (n <= max_packed_cholesky_side)
        return packed_cholesky<T>(nullptr, a.data, a.pitch, n, context_);
    } else if (n <= max_potrf_side) {
      int info = 0;
      (dtype_of<T> == complex64 ? lapack::cpotrf_ : lapack::zpotrf_)("U", &n, a.data, &a.pitch,
                                                                     &info, 1);
      for (int i = 0; i < n; ++i) info += std::isnan(std::real(*a.from(i, i).data)) ? 1 : 0;
      return info == 0;
    }
    const int top = half_of(n), rest = n - top;
    if (!cholesky(a, top)) return false;
    const Block<T> below = a.from(top, 0), corner = a.from(top, top);
    share(rest, 0.5 * top * top * rest, [&](int begin, int end) {
      divide_by_adjoint(below.from(begin, 0), end - begin, a, top);
    });
    // The first rows of a triangle are short, so a share of them is longer.
    const auto row_of = [&](int part) { return static_cast<int>(std::sqrt(1.0 * part * rest)); };
    share(rest, 0.5 * top * rest * rest, [&](int begin, int end) {
      const int first = row_of(begin), count = row_of(end) - first;
      subtract_product(count, top, first, below.from(first, 0), false, below, true,
                       corner.from(first, 0));
      blas::for_type<T>(cblas_ssyrk, cblas_dsyrk, cblas_cherk, cblas_zherk)(
          CblasRowMajor, CblasLower, CblasNoTrans, count, top, -1, below.from(first, 0).data,
          a.pitch, 1, corner.from(first, first).data, a.pitch);
    });
    return cholesky(corner, rest);
  }

  /// Eliminates in the `n` columns of a [m, width] from `first` on, where m >= first + n. Row i is
  /// swapped with row `pivots[i]`, in those columns.
  void eliminate(Block<T> a, int m, int first, int n, int* pivots) const {
    if (n <= max_panel_columns) return eliminate_panel(a, m, first, n, pivots);
    const int left = half_of(n), middle = first + left;
    eliminate(a, m, first, left, pivots);
    update_columns(a, m, first, left, n - left, pivots);
    eliminate(a, m, middle, n - left, pivots);
    swap_rows(a.from(0, first), left, middle, first + n, pivots);
  }

  /// Applies the elimination of `done` columns from `first` on to the `columns` after them.
  void update_columns(Block<T> a, int m, int first, int done, int columns,
                      const int* pivots) const {
    const int next = first + done;
    share(columns, 1.0 * (m - first) * done * columns, [&](int begin, int end) {
      const Block<T> part = a.from(0, next + begin);
      swap_rows(part, end - begin, first, next, pivots);
      substitute_serially(a.from(first, first), done, {.lower = true, .unit_diagonal = true},
                          part.from(first, 0), end - begin);
      if (m > next)
        subtract_product(m - next, done, end - begin, a.from(next, first), false,
                         part.from(first, 0), false, part.from(next, 0));
    });
  }

 private:
  /// Calls `body` on a range of [0, length) for each thread. BLAS rounds by the shape that it is
  /// given, so the ranges do not depend on how many of the threads take part.
  template <class Body>
  void share(int length, double multiplications, Body body) const {
    const double cost = multiplications / 2;
    const int units = (length + 7) / 8, parts = std::min(context_.threads_for(cost), units);
    if (parts <= 1) return body(0, length);
    const auto edge = [&](int64_t part) {
      return static_cast<int>(std::min<int64_t>(units * part / parts * 8, length));
    };
    context_.parallel_for(parts, cost, [&](int64_t begin, int64_t end) {
      const blas::SingleThreaded single_threaded;
      for (int64_t part = begin; part < end; ++part) body(edge(part), edge(part + 1));
    });
  }

  /// c [m, n] -= a [m, k] b [k, n], where either operand may be stored as its adjoint.
  static void subtract_product(int m, int k, int n, Block<T> a, bool a_adjoint, Block<T> b,
                               bool b_adjoint, Block<T> c) {
    blas::for_type<T>(cblas_sgemm, cblas_dgemm, cblas_cgemm, cblas_zgemm)(
        CblasRowMajor, operation(a_adjoint), operation(b_adjoint), m, n, k, blas::factor(T(-1)),
        a.data, a.pitch, b.data, b.pitch, blas::factor(T(1)), c.data, c.pitch);
  }

  static void trsm(CBLAS_SIDE side, Block<T> a, const plugin::TriangularSolve& how, Block<T> x,
                   int rows, int columns) {
    blas::for_type<T>(cblas_strsm, cblas_dtrsm, cblas_ctrsm, cblas_ztrsm)(
        CblasRowMajor, side, how.lower ? CblasLower : CblasUpper, operation(how.adjoint),
        how.unit_diagonal ? CblasUnit : CblasNonUnit, rows, columns, blas::factor(T(1)), a.data,
        a.pitch, x.data, x.pitch);
  }

  static void substitute_serially(Block<T> a, int n, const plugin::TriangularSolve& how, Block<T> x,
                                  int columns) {
    if (columns == 1) {
      return blas::for_type<T>(cblas_strsv, cblas_dtrsv, cblas_ctrsv, cblas_ztrsv)(
          CblasRowMajor, how.lower ? CblasLower : CblasUpper, operation(how.adjoint),
          how.unit_diagonal ? CblasUnit : CblasNonUnit, n, a.data, a.pitch, x.data, x.pitch);
    }
    if constexpr (is_complex_type<T>) {
      if (n <= max_trsm_side) return trsm(CblasLeft, a, how, x, n, columns);
    } else if (n <= max_substitution_side) {
      return substitute_by_vectors(a.data, a.pitch, n, how, x.data, x.pitch, columns);
    }
    const int top = half_of(n);
    const bool forward = how.lower != how.adjoint;
    const int early = forward ? 0 : top, late = forward ? top : 0;
    const int early_rows = forward ? top : n - top, late_rows = n - early_rows;
    substitute_serially(a.from(early, early), early_rows, how, x.from(early, 0), columns);
    subtract_product(late_rows, early_rows, columns, how.lower ? a.from(top, 0) : a.from(0, top),
                     how.adjoint, x.from(early, 0), false, x.from(late, 0));
    substitute_serially(a.from(late, late), late_rows, how, x.from(late, 0), columns);
  }

  /// x [rows, n] becomes x inv(L').
  static void divide_by_adjoint(Block<T> x, int rows, Block<T> l, int n) {
    if (n <= max_trsm_side)
      return trsm(CblasRight, l, {.lower = true, .adjoint = true}, x, rows, n);
    const int left = half_of(n);
    divide_by_adjoint(x, rows, l, left);
    subtract_product(rows, left, n - left, x, false, l.from(left, 0), true, x.from(0, left));
    divide_by_adjoint(x.from(0, left), rows, l.from(left, left), n - left);
  }

  static void swap_rows(Block<T> a, int columns, int begin, int end, const int* pivots) {
    for (int i = begin; i < end; ++i) {
      if (pivots[i] != i)
        std::swap_ranges(a.from(i, 0).data, a.from(i, columns).data, a.from(pivots[i], 0).data);
    }
  }

  void eliminate_panel(Block<T> a, int m, int first, int n, int* pivots) const {
    int rows = m - first, info = 0;
    const Array<T> panel(context_, int64_t{rows} * n);
    transpose(a.from(first, first).data, a.pitch, rows, n, panel.data(), rows);
    blas::for_type<T>(lapack::sgetrf_, lapack::dgetrf_, lapack::cgetrf_, lapack::zgetrf_)(
        &rows, &n, panel.data(), &rows, pivots + first, &info);
    transpose(panel.data(), rows, n, rows, a.from(first, first).data, a.pitch);
    for (int i = first; i < first + n; ++i) pivots[i] += first - 1;
  }

  Context& context_;
};

/// Writes the lower triangle of (a + a') / 2, with zeros above it.
template <class T>
void copy_hermitian_part(const Context& context, const T* a, int64_t n, T* lower) {
  constexpr int64_t strip = 8;
  const int64_t strips = (n + strip - 1) / strip;
  context.parallel_for(strips, 4.0 * n * n, [&](int64_t begin, int64_t end) {
    for (int64_t turn = begin; turn < end; ++turn) {
      // Long strips and short ones alternate, so that the shares are even.
      const int64_t first = (turn % 2 == 0 ? turn / 2 : strips - 1 - turn / 2) * strip;
      const int64_t last = std::min(first + strip, n);
      transpose(a + first, n, last, last - first, lower + first * n, n);
      for (int64_t i = first; i < last; ++i) {
        T* row = lower + i * n;
        for (int64_t j = 0; j <= i; ++j)
          row[j] = RealOf<T>(0.5) * a[i * n + j] + RealOf<T>(0.5) * conjugate(row[j]);
        std::fill(row + i + 1, row + n, T(0));
      }
    }
  });
}

/// Makes `l` the Cholesky factor of the Hermitian part of `a`. False if there is none.
template <class T>
bool factor(const T* a, int n, T* l, Context& context) {
  if constexpr (!is_complex_type<T>) {
    if (n <= max_packed_cholesky_side) return packed_cholesky(a, l, n, n, context);
  }
  copy_hermitian_part(context, a, n, l);
  return Recursion<T>(context).cholesky({l, n}, n);
}

template <class T>
void copy_in_parallel(const Context& context, const T* from, int64_t size, T* to) {
  context.parallel_for(size, 2.0 * size, [&](int64_t begin, int64_t end) {
    std::copy(from + begin, from + end, to + begin);
  });
}

template <class T>
void run_item(const plugin::Cholesky& work, Context& context, const plugin::Arguments& arguments,
              int64_t item) {
  const auto n = static_cast<int>(work.n);
  T* l = item_of<T>(arguments, 1, item, work.n * n);
  const bool definite = factor(item_of<T>(arguments, 0, item, work.n * n), n, l, context);
  if (!definite) std::fill_n(l, work.n * n, T(NAN));
  *item_of<bool>(arguments, 2, item, 1) = !definite;
}

template <class T>
void run_item(const plugin::Lu& work, Context& context, const plugin::Arguments& arguments,
              int64_t item) {
  const auto m = static_cast<int>(work.m), n = static_cast<int>(work.n), k = std::min(m, n);
  const Block<T> a{item_of<T>(arguments, 1, item, work.m * n), n};
  copy_in_parallel(context, item_of<T>(arguments, 0, item, work.m * n), work.m * n, a.data);
  std::vector<int> pivots(k);
  const Recursion<T> recursion(context);
  recursion.eliminate(a, m, 0, k, pivots.data());
  if (n > k) recursion.update_columns(a, m, 0, k, n - k, pivots.data());
  int64_t* order = item_of<int64_t>(arguments, 2, item, m);
  std::iota(order, order + m, 0);
  bool odd = false;
  for (int i = 0; i < k; ++i) {
    std::swap(order[i], order[pivots[i]]);
    odd = odd != (pivots[i] != i);
  }
  *item_of<bool>(arguments, 3, item, 1) = odd;
}

template <class T>
void run_item(const plugin::TriangularSolve& work, Context& context,
              const plugin::Arguments& arguments, int64_t item) {
  const auto n = static_cast<int>(work.n), columns = static_cast<int>(work.columns);
  T* x = item_of<T>(arguments, 2, item, n * work.columns);
  copy_in_parallel(context, item_of<T>(arguments, 1, item, n * work.columns), n * work.columns, x);
  Recursion<T>(context).substitute({item_of<T>(arguments, 0, item, work.n * n), n}, n, work,
                                   {x, columns}, columns);
}

/// `other` is the size that `n` is not.
template <class Kind>
std::unique_ptr<plugin::Work> prepare_by_size(const Kind& work, int64_t other, Context& context) {
  if (auto small = prepare_small(work, context)) return small;
  if (std::max(work.n, other) > blas::max_size) return nullptr;
  return work_for(work.dtype, [&]<class T>(T) -> Launch {
    return [work, other, &context](const plugin::Arguments& arguments) {
      for_items(context, work.count, 0.5 * work.n * work.n * other,
                [&](int64_t begin, int64_t end) {
                  for (int64_t item = begin; item < end; ++item)
                    run_item<T>(work, context, arguments, item);
                });
    };
  });
}

}  // namespace
}  // namespace bk::cpu::linalg

namespace bk::cpu {

std::unique_ptr<plugin::Work> prepare(const plugin::Cholesky& work, Context& context) {
  return linalg::prepare_by_size(work, work.n, context);
}

std::unique_ptr<plugin::Work> prepare(const plugin::Lu& work, Context& context) {
  return linalg::prepare_by_size(work, work.m, context);
}

std::unique_ptr<plugin::Work> prepare(const plugin::TriangularSolve& work, Context& context) {
  return linalg::prepare_by_size(work, work.columns, context);
}

}  // namespace bk::cpu

// Linear algebra by the textbook's methods, in complex long double whatever the dtype.

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>
#include <numeric>

#include "textbook.hpp"

namespace bk::reference {
namespace {

using std::int64_t;
using Scalar = std::complex<long double>;

class Matrix {
 public:
  Matrix(int64_t row_count, int64_t column_count, Scalar value = 0)
      : rows(row_count), columns(column_count), elements_(rows * columns, value) {}

  /// Matrix number `item` of a buffer.
  Matrix(int64_t row_count, int64_t column_count, DType dtype, const void* buffer, int64_t item)
      : Matrix(row_count, column_count) {
    visit_inexact(dtype, [&]<class T>(T) {
      const T* first = static_cast<const T*>(buffer) + item * rows * columns;
      std::transform(first, first + rows * columns, elements_.begin(),
                     [](T x) { return Scalar(x); });
    });
  }

  static Matrix identity(int64_t rows, int64_t columns) {
    Matrix unit(rows, columns);
    for (int64_t i = 0; i < std::min(rows, columns); ++i) unit(i, i) = 1;
    return unit;
  }

  void store(DType dtype, void* buffer, int64_t item) const {
    visit_inexact(dtype, [&]<class T>(T) {
      std::ranges::transform(elements_, static_cast<T*>(buffer) + item * rows * columns,
                             [](Scalar x) {
                               if constexpr (std::is_class_v<T>) {
                                 return static_cast<T>(x);
                               } else {
                                 return static_cast<T>(x.real());
                               }
                             });
    });
  }

  Scalar& operator()(int64_t i, int64_t j) { return elements_[i * columns + j]; }
  Scalar operator()(int64_t i, int64_t j) const { return elements_[i * columns + j]; }

  Matrix adjoint() const {
    Matrix result(columns, rows);
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t j = 0; j < columns; ++j) result(j, i) = std::conj((*this)(i, j));
    }
    return result;
  }

  Matrix columns_in(const std::vector<int64_t>& order) const {
    Matrix result(rows, std::ssize(order));
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t j = 0; j < result.columns; ++j) result(i, j) = (*this)(i, order[j]);
    }
    return result;
  }

  /// The inner product of two columns, from row `first` on.
  Scalar dot(int64_t p, const Matrix& other, int64_t q, int64_t first = 0) const {
    Scalar sum = 0;
    for (int64_t i = first; i < rows; ++i) sum += std::conj((*this)(i, p)) * other(i, q);
    return sum;
  }

  bool is_finite() const {
    return std::ranges::all_of(elements_, [](Scalar x) { return std::isfinite(std::abs(x)); });
  }

  int64_t rows;
  int64_t columns;

 private:
  std::vector<Scalar> elements_;
};

constexpr long double not_a_number = std::numeric_limits<long double>::quiet_NaN();
constexpr long double negligible = std::numeric_limits<long double>::epsilon();
constexpr int max_sweeps = 100;

/// Makes `a` upper triangular by Householder's reflections, and gives the first `k` columns of Q.
Matrix triangularize(Matrix& a, int64_t k) {
  const int64_t steps = std::min(a.rows, a.columns);
  Matrix vectors(a.rows, steps);
  std::vector<Scalar> taus(steps);
  // Multiplies by I - tau v v'.
  const auto reflect = [&](int64_t step, Scalar tau, Matrix& target) {
    for (int64_t j = step; j < target.columns; ++j) {
      const Scalar weight = tau * vectors.dot(step, target, j, step);
      for (int64_t i = step; i < a.rows; ++i) target(i, j) -= weight * vectors(i, step);
    }
  };
  for (int64_t j = 0; j < steps; ++j) {
    const Scalar head = a(j, j);
    if (a.dot(j, a, j, j + 1) == 0.0L && head.imag() == 0) continue;
    const long double pivot = -std::copysign(std::sqrt(a.dot(j, a, j, j).real()), head.real());
    taus[j] = (pivot - head) / pivot;
    for (int64_t i = j; i < a.rows; ++i) vectors(i, j) = i == j ? 1 : a(i, j) / (head - pivot);
    reflect(j, std::conj(taus[j]), a);
    for (int64_t i = j; i < a.rows; ++i) a(i, j) = i == j ? pivot : 0;
  }
  Matrix q = Matrix::identity(a.rows, k);
  for (int64_t j = steps - 1; j >= 0; --j) reflect(j, taus[j], q);
  return q;
}

/// The plane rotation J for which J' [[first, off], [conj(off), second]] J is diagonal.
class Rotation {
 public:
  Rotation(long double first, long double second, Scalar off) {
    const long double ratio = (second - first) / (2 * std::abs(off));
    const long double tangent =
        std::copysign(1.0L, ratio) / (std::abs(ratio) + std::hypot(1.0L, ratio));
    cosine_ = 1 / std::hypot(1.0L, tangent);
    sine_ = off / std::abs(off) * (tangent * cosine_);
  }

  void turn_columns(Matrix& a, int64_t p, int64_t q) const {
    for (int64_t i = 0; i < a.rows; ++i) turn(a(i, p), a(i, q), sine_);
  }
  void turn_rows(Matrix& a, int64_t p, int64_t q) const {
    for (int64_t j = 0; j < a.columns; ++j) turn(a(p, j), a(q, j), std::conj(sine_));
  }

 private:
  void turn(Scalar& x, Scalar& y, Scalar sine) const {
    y = sine * std::exchange(x, cosine_ * x - std::conj(sine) * y) + cosine_ * y;
  }

  long double cosine_;
  Scalar sine_;
};

/// Jacobi's method: calls `rotate` on each pair below `n`, until it finds none to turn.
template <class Rotate>
void sweep_until_still(int64_t n, Rotate rotate) {
  bool turned = true;
  for (int sweep = 0; turned && sweep < max_sweeps; ++sweep) {
    turned = false;
    for (int64_t p = 0; p < n; ++p) {
      for (int64_t q = p + 1; q < n; ++q) turned = rotate(p, q) || turned;
    }
  }
}

/// The positions that put a row of real numbers in order.
std::vector<int64_t> order_of(const Matrix& row, bool descending) {
  std::vector<int64_t> order(row.columns);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {},
                           [&](int64_t j) { return (descending ? -1 : 1) * row(0, j).real(); });
  return order;
}

}  // namespace

void compute(const plugin::Cholesky& work, const plugin::Arguments& arguments) {
  for (int64_t item = 0, n = work.n; item < work.count; ++item) {
    const Matrix a(n, n, work.dtype, arguments.buffers[0], item);
    Matrix u(n, n);
    bool definite = true;
    for (int64_t j = 0; j < n; ++j) {
      for (int64_t i = 0; i <= j; ++i) {
        const Scalar rest = (a(i, j) + std::conj(a(j, i))) / 2.0L - u.dot(i, u, j);
        u(i, j) = i < j ? rest / u(i, i).real() : std::sqrt(rest.real());
      }
      definite = definite && u(j, j).real() > 0;
    }
    (definite ? u.adjoint() : Matrix(n, n, not_a_number))
        .store(work.dtype, arguments.buffers[1], item);
    static_cast<bool*>(arguments.buffers[2])[item] = !definite;
  }
}

void compute(const plugin::Lu& work, const plugin::Arguments& arguments) {
  for (int64_t item = 0; item < work.count; ++item) {
    Matrix a(work.m, work.n, work.dtype, arguments.buffers[0], item);
    int64_t* order = static_cast<int64_t*>(arguments.buffers[2]) + item * work.m;
    std::iota(order, order + work.m, 0);
    bool odd = false;
    for (int64_t k = 0; k < std::min(work.m, work.n); ++k) {
      const auto size = [&](int64_t i) {
        return std::abs(a(i, k).real()) + std::abs(a(i, k).imag());
      };
      int64_t pivot = k;
      for (int64_t i = k; i < work.m; ++i) pivot = size(i) > size(pivot) ? i : pivot;
      for (int64_t j = 0; j < work.n; ++j) std::swap(a(k, j), a(pivot, j));
      std::swap(order[k], order[pivot]);
      odd = odd != (pivot != k);
      for (int64_t i = k + 1; i < work.m && size(k) != 0; ++i) {
        a(i, k) /= a(k, k);
        for (int64_t j = k + 1; j < work.n; ++j) a(i, j) -= a(i, k) * a(k, j);
      }
    }
    a.store(work.dtype, arguments.buffers[1], item);
    static_cast<bool*>(arguments.buffers[3])[item] = odd;
  }
}

void compute(const plugin::TriangularSolve& work, const plugin::Arguments& arguments) {
  for (int64_t item = 0, n = work.n; item < work.count; ++item) {
    const Matrix given(n, n, work.dtype, arguments.buffers[0], item);
    const Matrix a = work.adjoint ? given.adjoint() : given;
    Matrix x(n, work.columns, work.dtype, arguments.buffers[1], item);
    const auto row = [&](int64_t step) { return work.lower != work.adjoint ? step : n - 1 - step; };
    for (int64_t step = 0; step < n; ++step) {
      for (int64_t j = 0, i = row(step); j < work.columns; ++j) {
        for (int64_t done = 0; done < step; ++done) x(i, j) -= a(i, row(done)) * x(row(done), j);
        if (!work.unit_diagonal) x(i, j) /= a(i, i);
      }
    }
    x.store(work.dtype, arguments.buffers[2], item);
  }
}

void compute(const plugin::Qr& work, const plugin::Arguments& arguments) {
  for (int64_t item = 0; item < work.count; ++item) {
    Matrix a(work.m, work.n, work.dtype, arguments.buffers[0], item), r(work.k, work.n);
    triangularize(a, work.k).store(work.dtype, arguments.buffers[1], item);
    std::copy_n(&a(0, 0), work.k * work.n, &r(0, 0));
    r.store(work.dtype, arguments.buffers[2], item);
  }
}

void compute(const plugin::Eigh& work, const plugin::Arguments& arguments) {
  for (int64_t item = 0, n = work.n; item < work.count; ++item) {
    Matrix a(n, n, work.dtype, arguments.buffers[0], item);
    Matrix values(1, n, not_a_number), vectors(n, n, not_a_number);
    if (a.is_finite()) {
      vectors = Matrix::identity(n, n);
      sweep_until_still(n, [&](int64_t p, int64_t q) {
        if (std::abs(a(p, q)) <= negligible * std::sqrt(std::abs(a(p, p) * a(q, q)))) return false;
        const Rotation rotation(a(p, p).real(), a(q, q).real(), a(p, q));
        rotation.turn_columns(a, p, q);
        rotation.turn_rows(a, p, q);
        rotation.turn_columns(vectors, p, q);
        a(p, q) = a(q, p) = 0;
        return true;
      });
      for (int64_t j = 0; j < n; ++j) values(0, j) = a(j, j);
      const std::vector<int64_t> order = order_of(values, false);
      values = values.columns_in(order);
      vectors = vectors.columns_in(order);
    }
    values.store(real_dtype(work.dtype), arguments.buffers[1], item);
    if (work.vectors) vectors.store(work.dtype, arguments.buffers[2], item);
  }
}

// Rotations from the right make the columns orthogonal, which leaves U times the singular values.
// QR then finds U, with columns of its own where those values are 0.
void compute(const plugin::Svd& work, const plugin::Arguments& arguments) {
  for (int64_t item = 0, n = work.n; item < work.count; ++item) {
    Matrix a(work.m, n, work.dtype, arguments.buffers[0], item);
    Matrix values(1, n, not_a_number), u(work.m, work.k, not_a_number), v(n, n, not_a_number);
    if (a.is_finite()) {
      v = Matrix::identity(n, n);
      sweep_until_still(n, [&](int64_t p, int64_t q) {
        const long double first = a.dot(p, a, p).real(), second = a.dot(q, a, q).real();
        const Scalar off = a.dot(p, a, q);
        if (!(std::abs(off) > 16 * negligible * std::sqrt(first * second))) return false;
        const Rotation rotation(first, second, off);
        rotation.turn_columns(a, p, q);
        rotation.turn_columns(v, p, q);
        return true;
      });
      for (int64_t j = 0; j < n; ++j) values(0, j) = std::sqrt(a.dot(j, a, j).real());
      const std::vector<int64_t> order = order_of(values, true);
      values = values.columns_in(order);
      v = v.columns_in(order);
      a = a.columns_in(order);
      u = triangularize(a, work.k);
      for (int64_t j = 0; j < n; ++j) {
        for (int64_t i = 0; i < n && a(j, j).real() < 0; ++i) v(i, j) = -v(i, j);
      }
    }
    values.store(real_dtype(work.dtype), arguments.buffers[1], item);
    if (work.k == 0) continue;
    u.store(work.dtype, arguments.buffers[2], item);
    v.adjoint().store(work.dtype, arguments.buffers[3], item);
  }
}

}  // namespace bk::reference

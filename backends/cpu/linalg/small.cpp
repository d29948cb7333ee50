// Real matrices go one to each lane of a vector, so the code has no branch that depends on the
// data. It is written for a type V, which is such a vector or else one number.

#include "linalg/small.hpp"

#include <array>
#include <cmath>

#include "linalg/matrix.hpp"
#include "vector.hpp"
#include "work.hpp"

namespace bk::cpu::linalg {
namespace {

constexpr int max_side = 12;

/// Stands for `width` matrices at a time, of elements T.
template <class T, int width>
struct Lanes {
  using V = Simd<T, width>;
  using Real = Simd<RealOf<T>, width>;
  /// Room for a matrix. Complex numbers would be cleared in a plain array.
  union Matrix {
    Matrix() {}                 // NOLINT(modernize-use-equals-default)
    V at[max_side * max_side];  // NOLINT(modernize-avoid-c-arrays)
  };

  template <class Vector>
  static auto lane(const Vector& vector, int number) {
    if constexpr (width == 1) {
      return vector;
    } else {
      return vector[number];
    }
  }

  /// The vector of `element(lane)`.
  template <class Element>
  static V gather(Element element) {
    return [&]<int... number>(std::integer_sequence<int, number...>) {
      return V{element(number)...};
    }
    (std::make_integer_sequence<int, width>());
  }

  /// The `size` elements of each of the matrices from `first` on.
  static void load(const T* first, int size, V* to) {
    int at = 0;
    for (; width % 4 == 0 && at + 4 <= size; at += 4) {
      for (int64_t number = 0; number < width; number += 4)
        transpose_block(first + number * size + at, size, reinterpret_cast<T*>(to + at) + number,
                        width);
    }
    for (; at < size; ++at) to[at] = gather([&](int number) { return first[number * size + at]; });
  }
  /// Here the matrices are `pitch` apart.
  static void store(const V* from, int size, int64_t pitch, T* first) {
    int at = 0;
    for (; width % 4 == 0 && at + 4 <= size; at += 4) {
      for (int64_t number = 0; number < width; number += 4)
        transpose_block(reinterpret_cast<const T*>(from + at) + number, width,
                        first + number * pitch + at, pitch);
    }
    for (; at < size; ++at) {
      for (int number = 0; number < width; ++number)
        first[number * pitch + at] = lane(from[at], number);
    }
  }
  /// Whether each lane is not 0.
  static void store_flags(const Real& flags, bool* first) {
    for (int number = 0; number < width; ++number) first[number] = lane(flags, number) != 0;
  }

  static Real real_part(const V& x) {
    if constexpr (is_complex_type<T>) {
      return x.real();
    } else {
      return x;
    }
  }
  /// LAPACK's measure of a pivot.
  static Real magnitude(const V& x) {
    if constexpr (is_complex_type<T>) {
      return std::abs(x.real()) + std::abs(x.imag());
    } else {
      return x < 0 ? -x : x;
    }
  }
  static Real all(double value) { return Real{} + static_cast<RealOf<T>>(value); }

  /// Gives 1 where the matrix is not positive definite.
  static Real cholesky(V* a, int n) {
    Real failed{};
    for (int j = 0; j < n; ++j) {
      Real pivot{};
      for (int i = j; i < n; ++i) {
        V rest = a[i * n + j] * all(0.5) + conjugate(a[j * n + i]) * all(0.5);
        for (int k = 0; k < j; ++k) rest -= a[i * n + k] * conjugate(a[j * n + k]);
        if (i == j) {
          failed = real_part(rest) > 0 ? failed : all(1);
          pivot =
              real_part(gather([&](int at) { return T(std::sqrt(lane(real_part(rest), at))); }));
        }
        a[j * n + i] = V{};
        a[i * n + j] = i == j ? V(pivot) : rest / pivot;
      }
    }
    for (int i = 0; i < n * n; ++i) a[i] = failed == 0 ? a[i] : V(all(NAN));
    return failed;
  }

  /// As `plugin::Lu`. It gives 1 where the permutation is odd.
  static Real eliminate(V* a, int m, int n, Real* order) {
    Real odd{};
    for (int i = 0; i < m; ++i) order[i] = all(i);
    for (int k = 0; k < std::min(m, n); ++k) {
      Real best = magnitude(a[k * n + k]), pivot = all(k);
      for (int i = k + 1; i < m; ++i) {
        const Real size = magnitude(a[i * n + k]);
        pivot = size > best ? all(i) : pivot;
        best = size > best ? size : best;
      }
      odd = pivot == all(k) ? odd : 1 - odd;
      for (int i = k + 1; i < m; ++i) {
        const auto swap_if_pivot = [chosen = pivot == all(i)](auto& x, auto& y) {
          const auto old = x;
          x = chosen ? y : x;
          y = chosen ? old : y;
        };
        swap_if_pivot(order[k], order[i]);
        for (int j = 0; j < n; ++j) swap_if_pivot(a[k * n + j], a[i * n + j]);
      }
      const V divisor = best == 0 ? V(all(1)) : a[k * n + k];
      for (int i = k + 1; i < m; ++i) {
        const V factor = a[i * n + k] /= divisor;
        for (int j = k + 1; j < n; ++j) a[i * n + j] -= factor * a[k * n + j];
      }
    }
    return odd;
  }

  static void substitute(const V* a, int n, bool lower, bool unit_diagonal, V* x, int columns) {
    for (int step = 0; step < n; ++step) {
      const int i = lower ? step : n - 1 - step, first = lower ? 0 : i + 1;
      for (int j = 0; j < columns; ++j) {
        V rest = x[i * columns + j];
        for (int k = first; k < first + step; ++k) rest -= a[i * n + k] * x[k * columns + j];
        x[i * columns + j] = unit_diagonal ? rest : rest / a[i * n + i];
      }
    }
  }

  // Each of these does the items from `item` on. `n` is that of the work.

  static void run(const plugin::Cholesky& /*work*/, int n, const plugin::Arguments& arguments,
                  int64_t item) {
    Matrix a;
    load(item_of<T>(arguments, 0, item, int64_t{n} * n), n * n, a.at);
    store_flags(cholesky(a.at, n), item_of<bool>(arguments, 2, item, 1));
    store(a.at, n * n, int64_t{n} * n, item_of<T>(arguments, 1, item, int64_t{n} * n));
  }

  static void run(const plugin::Lu& work, int n, const plugin::Arguments& arguments, int64_t item) {
    const auto m = static_cast<int>(work.m);
    Matrix a;
    std::array<Real, max_side> order;
    load(item_of<T>(arguments, 0, item, work.m * n), m * n, a.at);
    store_flags(eliminate(a.at, m, n, order.data()), item_of<bool>(arguments, 3, item, 1));
    store(a.at, m * n, work.m * n, item_of<T>(arguments, 1, item, work.m * n));
    int64_t* rows = item_of<int64_t>(arguments, 2, item, m);
    for (int number = 0; number < width; ++number) {
      for (int i = 0; i < m; ++i) *rows++ = static_cast<int64_t>(lane(order[i], number));
    }
  }

  static void run(const plugin::TriangularSolve& work, int n, const plugin::Arguments& arguments,
                  int64_t item) {
    const auto columns = static_cast<int>(work.columns);
    Matrix a, x;
    load(item_of<T>(arguments, 0, item, int64_t{n} * n), n * n, a.at);
    for (int i = 0; i < n && work.adjoint; ++i) {
      for (int j = 0; j <= i; ++j)
        a.at[j * n + i] = conjugate(std::exchange(a.at[i * n + j], conjugate(a.at[j * n + i])));
    }
    load(item_of<T>(arguments, 1, item, n * work.columns), n * columns, x.at);
    substitute(a.at, n, work.lower != work.adjoint, work.unit_diagonal, x.at, columns);
    store(x.at, n * columns, n * work.columns, item_of<T>(arguments, 2, item, n * work.columns));
  }

  static void run(const plugin::Solve& work, int n, const plugin::Arguments& arguments,
                  int64_t item) {
    Matrix a, x;
    std::array<Real, max_side> order;
    load(item_of<T>(arguments, 0, item, int64_t{n} * n), n * n, a.at);
    eliminate(a.at, n, n, order.data());
    Real singular{};
    for (int i = 0; i < n; ++i) singular = magnitude(a.at[i * n + i]) == 0 ? all(1) : singular;
    store_flags(singular, item_of<bool>(arguments, 3, item, 1));
    for (int64_t first = 0; first < work.columns; first += max_side) {
      const auto columns = static_cast<int>(std::min<int64_t>(work.columns - first, max_side));
      const T* b = item_of<T>(arguments, 1, item, n * work.columns) + first;
      for (int i = 0; i < n; ++i) {
        for (int j = 0; j < columns; ++j) {
          x.at[i * columns + j] = gather([&](int number) {
            return b[(number * n + static_cast<int>(lane(order[i], number))) * work.columns + j];
          });
        }
      }
      substitute(a.at, n, true, true, x.at, columns);
      substitute(a.at, n, false, false, x.at, columns);
      T* result = item_of<T>(arguments, 2, item, n * work.columns) + first;
      for (int64_t i = 0; i < n; ++i)
        store(x.at + i * columns, columns, n * work.columns, result + i * work.columns);
    }
  }
};

template <class Kind>
std::unique_ptr<plugin::Work> prepare_in_lanes(const Kind& work, int64_t columns,
                                               Context& context) {
  if (work.n > max_side) return nullptr;
  const double cost = static_cast<double>(work.count * work.n * work.n) * (work.n + columns);
  return work_for(work.dtype, [&]<class T>(T) -> Launch {
    constexpr int width = is_complex_type<T> ? 1 : vector_lanes<T>;
    return [work, cost, &context](const plugin::Arguments& arguments) {
      const auto n = static_cast<int>(work.n);
      const auto run_groups = [&](int64_t begin, int64_t end) {
        for (int64_t item = begin * width; item < end * width; item += width)
          Lanes<T, width>::run(work, n, arguments, item);
      };
      if (work.count >= width)
        context.parallel_for(work.count / width, cost, std::cref(run_groups));
      for (int64_t item = work.count / width * width; item < work.count; ++item)
        Lanes<T, 1>::run(work, n, arguments, item);
    };
  });
}

}  // namespace

std::unique_ptr<plugin::Work> prepare_small(const plugin::Cholesky& work, Context& context) {
  return prepare_in_lanes(work, 0, context);
}

std::unique_ptr<plugin::Work> prepare_small(const plugin::Lu& work, Context& context) {
  return work.m <= max_side ? prepare_in_lanes(work, 0, context) : nullptr;
}

std::unique_ptr<plugin::Work> prepare_small(const plugin::TriangularSolve& work, Context& context) {
  return work.columns <= max_side ? prepare_in_lanes(work, work.columns, context) : nullptr;
}

}  // namespace bk::cpu::linalg

std::unique_ptr<bk::plugin::Work> bk::cpu::prepare(const plugin::Solve& work, Context& context) {
  return linalg::prepare_in_lanes(work, work.columns, context);
}

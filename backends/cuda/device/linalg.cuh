#pragma once

#include "scalar.cuh"
#include "shared.hpp"

// The copies around cuSOLVER's calls, and factorisations of small matrices with a thread for each.
// T is f32, f64, or a Complex of one of them.

template <class R>
struct alignas(2 * sizeof(R)) Complex {
  Complex() = default;
  __device__ Complex(R real, R imaginary = 0) : re(real), im(imaginary) {}

  __device__ Complex operator-(Complex b) const { return {re - b.re, im - b.im}; }
  __device__ Complex operator*(Complex b) const {
    return {re * b.re - im * b.im, re * b.im + im * b.re};
  }
  /// Both are first scaled, so that the squares stay in range.
  __device__ Complex operator/(Complex b) const {
    const R scale = (b.re < 0 ? -b.re : b.re) + (b.im < 0 ? -b.im : b.im);
    const R c = b.re / scale, d = b.im / scale, square = c * c + d * d;
    return Complex(re / scale, im / scale) * Complex(c / square, -d / square);
  }

  R re, im;
};

template <class R>
__device__ R conjugate(R x) {
  return x;
}
template <class R>
__device__ Complex<R> conjugate(Complex<R> z) {
  return {z.re, -z.im};
}
template <class R>
__device__ R real_part(R x) {
  return x;
}
template <class R>
__device__ R real_part(Complex<R> z) {
  return z.re;
}
/// LAPACK's measure of a pivot.
template <class R>
__device__ R magnitude(R x) {
  return x < 0 ? -x : x;
}
template <class R>
__device__ R magnitude(Complex<R> z) {
  return magnitude(z.re) + magnitude(z.im);
}

inline __device__ f32 square_root(f32 x) { return sqrtf(x); }
inline __device__ f64 square_root(f64 x) { return sqrt(x); }

template <class T>
__device__ T undefined() {
  return T(from_word<decltype(real_part(T()))>(~0ULL));
}

/// Element [i, j] of (a + a') / 2.
template <class T>
__device__ T hermitian_part(const T* a, i64 n, i64 i, i64 j) {
  return a[i * n + j] * T(0.5F) - conjugate(a[j * n + i]) * T(-0.5F);
}

template <class Visit>
__device__ void for_each_index(i64 count, Visit visit) {
  for (i64 at = i64(blockIdx.x) * blockDim.x + threadIdx.x; at < count;
       at += i64(gridDim.x) * blockDim.x)
    visit(at);
}

/// Sets the flag of each matrix that has an element that is not finite.
template <class T>
__global__ void flag_non_finite(const T* a, int* flags, i64 count, i64 size) {
  for_each_index(count * size, [&](i64 at) {
    if (magnitude(a[at] * T(0)) != 0) flags[at / size] = 1;
  });
}

/// Both `flags` may be null. A matrix for which either is set becomes zeros, or else NaN.
template <class T>
__global__ void copy_matrices(const T* from, T* to, MatrixCopy copy, const int* flags,
                              const int* more_flags) {
  for_each_index(copy.count * copy.rows * copy.columns, [&](i64 at) {
    const i64 item = at / (copy.rows * copy.columns), i = at / copy.columns % copy.rows,
              j = at % copy.columns;
    const T* source = from + item * copy.from.item;
    T value = T(0);
    if ((flags != nullptr && flags[item] != 0) ||
        (more_flags != nullptr && more_flags[item] != 0)) {
      if (copy.zeros_if_flagged == 0) value = undefined<T>();
    } else if (copy.part == MatrixPart::hermitian) {
      value = hermitian_part(source, copy.rows, i, j);
    } else if (copy.part == MatrixPart::whole ||
               (copy.part == MatrixPart::upper ? i <= j : i >= j)) {
      value = source[i * copy.from.row + j * copy.from.column];
    }
    to[item * copy.to.item + i * copy.to.row + j * copy.to.column] = value;
  });
}

/// potrf need not take a NaN for a failure, so this looks at the diagonal too.
template <class T>
__global__ void check_pivots(const T* l, int* flags, bool* failed, i64 count, i64 n) {
  for_each_index(count, [&](i64 item) {
    bool definite = flags[item] == 0;
    for (i64 i = 0; i < n; ++i) definite = definite && real_part(l[(item * n + i) * n + i]) > 0;
    flags[item] = failed[item] = !definite;
  });
}

template <class T>
__device__ void exchange(T& a, T& b) {
  const T old = a;
  a = b;
  b = old;
}

/// From getrf's `k` swaps, which count rows from 1.
template <class Index>
__global__ void order_rows(const Index* pivots, i64* orders, bool* odd, i64 count, i64 m, i64 k) {
  for_each_index(count, [&](i64 item) {
    i64* order = orders + item * m;
    bool parity = false;
    for (i64 i = 0; i < m; ++i) order[i] = i;
    for (i64 i = 0; i < k; ++i) {
      exchange(order[i], order[pivots[item * k + i] - 1]);
      parity = parity != (pivots[item * k + i] - 1 != i);
    }
    odd[item] = parity;
  });
}

template <class T>
__global__ void small_cholesky(const T* matrices, T* factors, bool* failed, i64 count, i64 n) {
  for_each_index(count, [&](i64 item) {
    T* l = factors + item * n * n;
    bool definite = true;
    for (i64 i = 0; i < n; ++i) {
      for (i64 j = 0; j <= i; ++j) {
        T rest = hermitian_part(matrices + item * n * n, n, i, j);
        for (i64 k = 0; k < j; ++k) rest = rest - l[i * n + k] * conjugate(l[j * n + k]);
        l[j * n + i] = T(0);
        l[i * n + j] = j < i ? rest / l[j * n + j] : T(square_root(real_part(rest)));
      }
      definite = definite && real_part(l[i * n + i]) > 0;
    }
    for (i64 at = 0; at < n * n && !definite; ++at) l[at] = undefined<T>();
    failed[item] = !definite;
  });
}

/// In place, with swaps as getrf gives them.
template <class T>
__global__ void small_lu(T* matrices, i64* pivots, i64 count, i64 m, i64 n) {
  for_each_index(count, [&](i64 item) {
    T* a = matrices + item * m * n;
    for (i64 k = 0; k < minimum(m, n); ++k) {
      i64 pivot = k;
      for (i64 i = k; i < m; ++i) {
        if (magnitude(a[i * n + k]) > magnitude(a[pivot * n + k])) pivot = i;
      }
      pivots[item * minimum(m, n) + k] = pivot + 1;
      for (i64 j = 0; j < n; ++j) exchange(a[k * n + j], a[pivot * n + j]);
      for (i64 i = k + 1; i < m && magnitude(a[k * n + k]) != 0; ++i) {
        const T factor = a[i * n + k] = a[i * n + k] / a[k * n + k];
        for (i64 j = k + 1; j < n; ++j) a[i * n + j] = a[i * n + j] - factor * a[k * n + j];
      }
    }
  });
}

/// A thread takes one column of a right side.
template <class T>
__global__ void small_substitution(const T* matrices, const T* b, T* x, i64 count, i64 n,
                                   i64 columns, i64 lower, i64 adjoint, i64 unit_diagonal) {
  for_each_index(count * columns, [&](i64 at) {
    const T* a = matrices + at / columns * n * n;
    const auto element = [&](i64 i, i64 k) {
      return adjoint != 0 ? conjugate(a[k * n + i]) : a[i * n + k];
    };
    const i64 top = at / columns * n * columns + at % columns;
    for (i64 step = 0; step < n; ++step) {
      const i64 i = lower != adjoint ? step : n - 1 - step, first = lower != adjoint ? 0 : i + 1;
      T rest = b[top + i * columns];
      for (i64 k = first; k < first + step; ++k) rest = rest - element(i, k) * x[top + k * columns];
      x[top + i * columns] = unit_diagonal != 0 ? rest : rest / element(i, i);
    }
  });
}

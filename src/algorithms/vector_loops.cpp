#include "src/algorithms/vector_loops.hpp"

#include <algorithm>
#include <cstddef>

// The library is built for any processor of its kind, and a step can spend half its time here.
#ifdef __x86_64__
#define BK_WIDE [[gnu::target_clones("avx2", "default")]]
#else
#define BK_WIDE
#endif

namespace bk::detail {

BK_WIDE double weighted_dot(Values weights, Values x, Values y) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::size_t i = 0; i < x.size(); ++i) sum += weights[i] * x[i] * y[i];
  return sum;
}

BK_WIDE void add_scaled(std::span<double> y, double factor, Values x) {
#pragma omp simd
  for (std::size_t i = 0; i < y.size(); ++i) y[i] += factor * x[i];
}

BK_WIDE void add_weighted(std::span<double> y, double factor, Values weights, Values x) {
#pragma omp simd
  for (std::size_t i = 0; i < y.size(); ++i) y[i] += factor * weights[i] * x[i];
}

// These two take four rows at a time, which then share the loads and stores of the vector.

BK_WIDE void dot_rows(std::span<double> products, Values matrix, Values x) {
  const std::size_t n = x.size();
  std::size_t row = 0;
  for (; row + 4 <= products.size(); row += 4) {
    const Values rows = matrix.subspan(row * n);
    double a = 0, b = 0, c = 0, d = 0;
#pragma omp simd reduction(+ : a, b, c, d)
    for (std::size_t i = 0; i < n; ++i) {
      a += rows[i] * x[i];
      b += rows[n + i] * x[i];
      c += rows[2 * n + i] * x[i];
      d += rows[3 * n + i] * x[i];
    }
    std::ranges::copy(std::initializer_list<double>{a, b, c, d}, products.subspan(row).begin());
  }
  for (; row < products.size(); ++row) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (std::size_t i = 0; i < n; ++i) sum += matrix[row * n + i] * x[i];
    products[row] = sum;
  }
}

BK_WIDE void add_rows(std::span<double> y, Values matrix, Values factors) {
  const std::size_t n = y.size();
  std::size_t row = 0;
  for (; row + 4 <= factors.size(); row += 4) {
    const Values rows = matrix.subspan(row * n);
    const double a = factors[row], b = factors[row + 1], c = factors[row + 2], d = factors[row + 3];
#pragma omp simd
    for (std::size_t i = 0; i < n; ++i)
      y[i] += (a * rows[i] + b * rows[n + i]) + (c * rows[2 * n + i] + d * rows[3 * n + i]);
  }
  for (; row < factors.size(); ++row) add_scaled(y, factors[row], matrix.subspan(row * n, n));
}

// The velocity at each end of a run must point along the run's sum of momenta. Beside the whole,
// each part is tried with the other's nearest step, or a turn between them would be missed.
BK_WIDE bool join_momenta(Momenta& earlier, const Momenta& later, Values weights) {
  const Values first = earlier.first, before = earlier.last, after = later.first, last = later.last,
               rest = later.sum;
  const std::span<double> sum = earlier.sum;
  double a = 0, b = 0, c = 0, d = 0, e = 0, f = 0;
#pragma omp simd reduction(+ : a, b, c, d, e, f)
  for (std::size_t i = 0; i < weights.size(); ++i) {
    const double whole = weights[i] * (sum[i] + rest[i]);
    const double early = weights[i] * (sum[i] + after[i]);
    const double late = weights[i] * (before[i] + rest[i]);
    a += whole * first[i];
    b += whole * last[i];
    c += early * first[i];
    d += early * after[i];
    e += late * before[i];
    f += late * last[i];
    sum[i] += rest[i];
  }
  return std::min({a, b, c, d, e, f}) > 0;
}

}  // namespace bk::detail

#undef BK_WIDE

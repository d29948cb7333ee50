#include "substitution.hpp"

#include <algorithm>
#include <array>

#include "vector.hpp"

namespace bk::cpu {
namespace {

using std::int64_t;

/// A strip of up to `vectors` registers' width. The rows that are solved stay together in the
/// cache, whatever the pitch.
template <class T, int vectors>
void substitute_strip(const T* a, int64_t a_pitch, int n, const plugin::TriangularSolve& how, T* x,
                      int64_t x_pitch, int columns) {
  using Row = std::array<Simd<T>, vectors>;
  std::array<Row, max_substitution_side> solved;
  const bool forward = how.lower != how.adjoint;
  const int64_t row_step = how.adjoint ? 1 : a_pitch, column_step = how.adjoint ? a_pitch : 1;
  const auto copy = [&](void* to, const void* from) {
    const bool whole = columns == vectors * vector_lanes<T>;
    whole ? std::memcpy(to, from, sizeof(Row)) : std::memcpy(to, from, columns * sizeof(T));
  };
  for (int i = 0; i < n; ++i) {
    solved[i].back() = Simd<T>{};
    copy(&solved[i], x + i * x_pitch);
  }
  for (int step = 0; step < n; ++step) {
    const int i = forward ? step : n - 1 - step;
    const T* weights = a + i * row_step;
    Row rest;
    for (int v = 0; v < vectors; ++v) rest[v] = solved[i][v];
    // The row that was solved last comes last, so that the others need not wait for it.
    for (int done = 0, k = forward ? 0 : n - 1; done < step; ++done, k += forward ? 1 : -1) {
      for (int v = 0; v < vectors; ++v) rest[v] -= weights[k * column_step] * solved[k][v];
    }
    const T inverse = how.unit_diagonal ? 1 : 1 / weights[i * column_step];
    for (int v = 0; v < vectors; ++v) solved[i][v] = rest[v] * inverse;
  }
  for (int i = 0; i < n; ++i) copy(x + i * x_pitch, &solved[i]);
}

}  // namespace

template <class T>
void substitute_by_vectors(const T* a, int64_t a_pitch, int n, const plugin::TriangularSolve& how,
                           T* x, int64_t x_pitch, int columns) {
  constexpr auto strips = []<int... less>(std::integer_sequence<int, less...>) {
    return std::array{substitute_strip<T, less + 1>...};
  }
  (std::make_integer_sequence<int, 8>());
  constexpr int widest = strips.size() * vector_lanes<T>;
  for (int first = 0; first < columns; first += widest) {
    const int width = std::min(columns - first, widest);
    strips[(width - 1) / vector_lanes<T>](a, a_pitch, n, how, x + first, x_pitch, width);
  }
}

template void substitute_by_vectors(const float*, int64_t, int, const plugin::TriangularSolve&,
                                    float*, int64_t, int);
template void substitute_by_vectors(const double*, int64_t, int, const plugin::TriangularSolve&,
                                    double*, int64_t, int);

}  // namespace bk::cpu

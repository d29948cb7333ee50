#pragma once

#include <cstdint>

#include "bk/plugin/linalg_work.hpp"

namespace bk::cpu {

inline constexpr int max_substitution_side = 64;

/// Solves with a real triangle of `a` [n, n] for the columns of x [n, columns], in place. It heeds
/// only the flags of `how`. On so few rows it is about twice as fast as OpenBLAS's trsm.
template <class T>
void substitute_by_vectors(const T* a, std::int64_t a_pitch, int n,
                           const plugin::TriangularSolve& how, T* x, std::int64_t x_pitch,
                           int columns);

}  // namespace bk::cpu

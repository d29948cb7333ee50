#pragma once

#include <cstdint>

#include "context.hpp"

namespace bk::cpu {

/// Up to here the packed factor stays in the last cache.
inline constexpr int max_packed_cholesky_side = 1024;

/// Makes a real a [n, n] the Cholesky factor of the symmetric part of `whole`. If that is null, it
/// factors the lower triangle of `a` in place, above which are zeros. False if the matrix is not
/// positive definite. The result's bits do not depend on the threads.
template <class T>
bool packed_cholesky(const T* whole, T* a, std::int64_t pitch, int n, Context& context);

}  // namespace bk::cpu

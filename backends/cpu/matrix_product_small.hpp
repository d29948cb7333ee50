#pragma once

#include "bk/plugin/work.hpp"

namespace bk::cpu {

/// Some rows of one small real product by plain loops, which have none of BLAS's cost for each
/// call. Their rounding does not depend on where the operands lie in memory.
template <class T>
void multiply_small(const plugin::MatrixProduct& product, std::int64_t rows, const T* a, const T* b,
                    T* result);

}  // namespace bk::cpu

#pragma once

#include "bk/plugin/work.hpp"

namespace bk::cpu {

/// Whether a row of the result fits in a few registers, or all is small. BLAS would then spend more
/// on packing the operands than on multiplying them.
bool is_narrow(const plugin::MatrixProduct& product);

/// Some rows of one item of a narrow product. Complex elements are pairs of T.
template <class T>
void multiply_narrow(const plugin::MatrixProduct& product, std::int64_t rows, const T* a,
                     const T* b, T* result);

}  // namespace bk::cpu

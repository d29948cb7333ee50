#pragma once

#include "bk/plugin/work.hpp"

namespace bk::cpu {

/// One small real product through Eigen, which has none of BLAS's cost for each call.
template <class T>
void multiply_small(const plugin::MatrixProduct& product, const T* a, const T* b, T* result);

}  // namespace bk::cpu

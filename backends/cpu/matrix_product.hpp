#pragma once

#include <memory>

#include "bk/plugin/device.hpp"
#include "context.hpp"

namespace bk::cpu {

/// Null for sizes that BLAS's 32-bit integers cannot express.
std::unique_ptr<plugin::Work> prepare_product(const plugin::MatrixProduct& product,
                                              Context& context);

/// One small real product through Eigen, which has none of BLAS's cost for each call.
template <class T>
void multiply_small(const plugin::MatrixProduct& product, const T* a, const T* b, T* result);

}  // namespace bk::cpu

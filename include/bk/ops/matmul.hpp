#pragma once

#include "bk/tensor.hpp"

namespace bk {

/// NumPy's `matmul`: vectors, matrices, and batches of matrices that broadcast.
BK_API Tensor matmul(const Tensor& a, const Tensor& b);

}  // namespace bk

#pragma once

#include <string_view>
#include <vector>

#include "bk/tensor.hpp"

namespace bk {

/// NumPy's `matmul`: vectors, matrices, and batches of matrices that broadcast.
BK_API Tensor matmul(const Tensor& a, const Tensor& b);

/// NumPy's `einsum`: "ij,jk->ik". It takes "..." and repeated letters, and the result may be left
/// implicit. Operands are contracted in pairs, the cheapest pair first.
BK_API Tensor einsum(std::string_view subscripts, const std::vector<Tensor>& operands);

}  // namespace bk

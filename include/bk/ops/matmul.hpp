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

namespace qualified {

/// The sum of products over each axis of `a_axes` paired with that of `b_axes`. Paired axes have
/// equal sizes, and do not broadcast. The result has the other axes of `a`, and then those of `b`.
BK_API Tensor tensordot(const Tensor& a, const Tensor& b, const Axes& a_axes, const Axes& b_axes);
/// Pairs the last `count` axes of `a` with the first of `b`. 0 gives the outer product.
BK_API Tensor tensordot(const Tensor& a, const Tensor& b, int count = 2);

/// a[i] * b[j]. A tensor that is no vector is flattened first.
BK_API Tensor outer(const Tensor& a, const Tensor& b);
/// The sum of conj(a) * b along `axis`. The other axes broadcast.
BK_API Tensor vecdot(const Tensor& a, const Tensor& b, int axis = -1);

}  // namespace qualified

}  // namespace bk

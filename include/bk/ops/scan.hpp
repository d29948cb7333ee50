#pragma once

#include "bk/tensor.hpp"

/// Running reductions along one axis, with the dtypes and the treatment of NaN of the whole ones.
namespace bk {

BK_API Tensor cumulative_sum(const Tensor& x, int axis = -1);
BK_API Tensor cumulative_prod(const Tensor& x, int axis = -1);
BK_API Tensor cumulative_min(const Tensor& x, int axis = -1);
BK_API Tensor cumulative_max(const Tensor& x, int axis = -1);

}  // namespace bk

#pragma once

#include "src/linalg/matrices.hpp"

namespace bk::detail {

/// The results of `plugin::Lu`. `order` is [..., m, 1] and `odd` is [..., 1, 1].
struct LuFactors {
  Tensor packed;
  Tensor order;
  Tensor odd;
};

/// Of matrices of a working dtype.
LuFactors factor_lu(const Tensor& a);

/// The x with a x = b, or with a' x = b, by the `factors` of `a`. The gradient goes to `a`
/// directly, which costs less than one through the factors.
Tensor solve_by_lu(const Tensor& a, const LuFactors& factors, const Tensor& b, bool by_adjoint);

}  // namespace bk::detail

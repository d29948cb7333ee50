#pragma once

#include "src/core/expr.hpp"

namespace bk::detail {

/// `x` to the power `exponent`. A small constant whole or half-whole exponent is done by products,
/// quotients and a root, which are many times quicker than `pow` and have its special cases.
Expr real_power(Expr x, Expr exponent);

}  // namespace bk::detail

#pragma once

#include "bk/ops/elementwise.hpp"
#include "ops/operands.hpp"
#include "ops/partial.hpp"

/// The machinery under elementwise ops. Each op is one `Elementwise` entry.
namespace bk::detail {

/// The dtypes that an op takes, and what it converts them to.
enum class Accepts : std::uint8_t {
  anything,
  reals,
  numbers,  ///< Not bool.
  counts,   ///< Anything, with bool as int8.
  real_counts,
  inexact,  ///< Anything, with bool and integers as floats.
  real_inexact,
  quotients,  ///< Anything, with bool and integers as float64.
  bits,       ///< Bool and integers.
  integers,   ///< The same, with bool as int8.
  truths,     ///< Anything, as bool.
  compared,   ///< Anything. Integers keep their own values, whatever their dtypes.
  real_compared,
};

/// The result's dtype, given that of the converted operands.
enum class Returns : std::uint8_t { same, real, complex, truth };

struct Elementwise {
  Formula formula;
  Accepts accepts = Accepts::anything;
  Returns returns = Returns::same;
  std::array<Partial, 2> partials = {};
};

Tensor map(const Elementwise& op, const Tensor& x);
Tensor map(const Elementwise& op, const Tensor& a, const Tensor& b);

/// `a = map(op, a, b)`, which reuses the memory of `a` if no other tensor shares it.
Tensor& map_in_place(const Elementwise& op, Tensor& a, const Tensor& b);

/// `x` with 1 in place of 0: a safe divisor for a quotient that is to be 0 at those points.
Tensor or_one(const Tensor& x);

/// `sqrt` with a derivative of 0 at 0.
Tensor sqrt_with_finite_gradient(const Tensor& x);

/// a - b, or 0 if they are equal infinities.
inline Expr difference_or_zero(Expr a, Expr b) { return select(equals(a, b), 0, a - b); }

/// The formula of an op that is one scalar operation.
template <Op op>
Number primitive(Numbers x) {
  if constexpr (plugin::op_info(op).operands == 1) {
    return apply(op, x[0].re);
  } else {
    return apply(op, x[0].re, x[1].re);
  }
}

}  // namespace bk::detail

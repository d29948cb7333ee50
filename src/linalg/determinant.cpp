#include <cmath>

#include "ops/dtype_limits.hpp"
#include "src/control/function_transforms.hpp"
#include "src/linalg/lu.hpp"

namespace bk {

using namespace detail;

namespace {

/// The operands of the two primitives here are a matrix and its LuFactors.
Tensors with_factors(const Tensor& a) {
  const auto [packed, order, odd] = factor_lu(stop_gradient(a));
  return {a, packed, order, odd};
}

Tensor inverse_adjoint(Inputs x) {
  return solve_by_lu(x[0], {x[1], x[2], x[3]}, identity_like(x[0], x[0].shape(-1)), true);
}

Tensor as_matrices(const Tensor& scalars) { return expand_dims(expand_dims(scalars, -1), -1); }

Tensor with_parity(Inputs x, const Tensor& product) {
  return where(squeeze(x[3], {-2, -1}), 0 - product, product);
}

/// gA = g conj(det A) inv(A'). That product is accurate however near A is to singular, if both come
/// from the same factors (G. W. Stewart, "On the adjugate matrix", 1998). So a pivot of exactly 0
/// is replaced by one below the rounding errors of the others.
Tensor determinant(const Tensors& operands) {
  const auto run = [](Inputs x) { return Tensors{with_parity(x, prod(diagonal(x[1]), -1))}; };
  const auto vjp = [](Inputs x, Inputs /*y*/, const Tensors& g, const Marks& /*wanted*/) {
    if (x[0].size() == 0) return Tensors(4);
    const Tensor sizes = abs(diagonal(x[1]));
    const Tensor least = min(where(sizes == 0, HUGE_VAL, sizes), -1);
    const Tensor scale = where(isinf(least), max(abs(triu(x[1])), {-2, -1}), least);
    const Tensor tiny = as_matrices(epsilon_of(scale.dtype()) * where(scale == 0, 1, scale));
    const Tensor on_diagonal = eye(x[0].shape(-1), bool_, x[0].device());
    const Tensors nearby{x[0], where(on_diagonal & (x[1] == 0), tiny, x[1]), x[2], x[3]};
    return Tensors{
        as_matrices(g[0] * conj(determinant(nearby))) * inverse_adjoint(nearby), {}, {}, {}};
  };
  return apply_to_matrices("det", operands, {run, vjp})[0];
}

Tensors run_slogdet(Inputs x) {
  const Tensor pivots = diagonal(x[1]);
  return {with_parity(x, prod(sign(pivots), -1)), sum(log(abs(pivots)), -1)};
}

/// The two results are the parts of log det A, whose gradient is inv(A').
Tensors slogdet_vjp(Inputs x, Inputs y, const Tensors& g, const Marks& /*wanted*/) {
  const bool turns = g[0].has_value() && is_complex(y[0].dtype());
  if (!turns && !g[1].has_value()) return Tensors(4);
  const Tensor by_logarithm = turns ? complex(or_zeros(g[1], y[1]), imag(g[0] * conj(y[0]))) : g[1];
  return {as_matrices(by_logarithm) * inverse_adjoint(x), {}, {}, {}};
}

}  // namespace

Tensor linalg::det(const Tensor& a) {
  require_square("det", a);
  return in_precision_of(a, determinant(with_factors(in_working_dtype(a))));
}

linalg::SlogdetResult linalg::slogdet(const Tensor& a) {
  require_square("slogdet", a);
  const Tensors y =
      apply_to_matrices("slogdet", with_factors(in_working_dtype(a)), {run_slogdet, slogdet_vjp});
  return {in_precision_of(a, y[0]), in_precision_of(a, y[1])};
}

}  // namespace bk

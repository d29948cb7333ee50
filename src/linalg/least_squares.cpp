// Least squares, the pseudo-inverse and the rank, all by the SVD.

#include "ops/dtype_limits.hpp"
#include "src/linalg/matrices.hpp"

namespace bk {

using namespace detail;

namespace {

/// Which of the singular values `s` of `a` are not taken for zero. A NaN is not, so that it
/// spreads.
Tensor is_significant(std::string_view op, const Tensor& a, const Tensor& s, const Tensor& rtol) {
  const Tensor greatest = slice_axis(s, -1, {0, 1});
  if (!rtol.has_value()) {
    const auto longer = static_cast<double>(std::max(a.shape(-2), a.shape(-1)));
    return !(s <= greatest * (longer * epsilon_of(s.dtype())));
  }
  require_real(op, rtol);
  require_broadcast(op, rtol, with_batch_of(a, {}));
  const Tensor given = astype(rtol.ndim() == 0 ? rtol : expand_dims(rtol, -1), s.dtype());
  return !(s <= greatest * where(given < 0, epsilon_of(s.dtype()), given));
}

/// A matrix, with its pseudo-inverse as `left` times `right`. Those two carry no gradient.
struct PseudoInverse {
  PseudoInverse of_adjoint() const { return {adjoint(matrix), adjoint(right), adjoint(left)}; }
  Tensor times(const Tensor& b) const;

  Tensor matrix;
  Tensor left;
  Tensor right;
};

/// With P for the pseudo-inverse and x = P b, gb = P' g and, while the rank stays the same,
/// gA = -gb x' + (b - A x) (P gb)' + P' x (g - A' gb)'. Unlike the derivative of the SVD, this
/// holds where singular values are equal.
Tensor PseudoInverse::times(const Tensor& b) const {
  const auto run = [](Inputs x) { return Tensors{matmul(x[1], matmul(x[2], x[3]))}; };
  const auto vjp = [](Inputs x, Inputs y, const Tensors& g, const Marks& wanted) {
    const PseudoInverse p{x[0], x[1], x[2]}, p_adjoint = p.of_adjoint();
    const Tensor by_b = p_adjoint.times(g[0]);
    if (!wanted[0]) return Tensors{{}, {}, {}, by_b};
    const Tensor by_a =
        matmul(x[3] - matmul(p.matrix, y[0]), adjoint(p.times(by_b))) -
        matmul(by_b, adjoint(y[0])) +
        matmul(p_adjoint.times(y[0]), adjoint(g[0] - matmul(p_adjoint.matrix, by_b)));
    return Tensors{by_a, {}, {}, by_b};
  };
  return apply_to_matrices("lstsq", {matrix, left, right, b}, {run, vjp, true})[0];
}

PseudoInverse pseudo_inverse(const Tensor& a, const linalg::SvdResult& factors,
                             const Tensor& kept) {
  const Tensor inverses = where(kept, 1 / stop_gradient(factors.s), 0);
  return {a, adjoint(stop_gradient(factors.vh)) * expand_dims(inverses, -2),
          adjoint(stop_gradient(factors.u))};
}

}  // namespace

linalg::LstsqResult linalg::lstsq(const Tensor& a, const Tensor& b, const RankOptions& options) {
  require_matrix("lstsq", a);
  LstsqResult result;
  result.solution = with_right_side("lstsq", a, b, [&](const Tensor& given, const Tensor& right) {
    // As in NumPy. The cutoff of float32 would drop a column of years beside a constant one.
    const DType wide = is_complex(given.dtype()) ? complex128 : float64;
    const Tensor matrix = astype(given, wide), sides = astype(right, wide);
    const SvdResult factors = svd(matrix, {.full_matrices = false});
    const Tensor kept = is_significant("lstsq", a, factors.s, options.rtol);
    Tensor x = pseudo_inverse(matrix, factors, kept).times(sides);
    result.singular_values = factors.s;
    result.rank = sum(kept, -1);
    const bool deficient =
        a.ndim() == 2 && is_eager(result.rank) && result.rank.item<std::int64_t>() < a.shape(-1);
    result.residuals = a.shape(-2) > a.shape(-1) && !deficient
                           ? sum(abs_squared(sides - matmul(matrix, x)), -2)
                           : zeros(with_batch_of(x, {0}), factors.s.dtype(), a.device());
    return x;
  });
  result.residuals = in_precision_of(result.solution, result.residuals);
  result.singular_values = in_precision_of(result.solution, result.singular_values);
  return result;
}

Tensor linalg::pinv(const Tensor& a, const RankOptions& options) {
  require_matrix("pinv", a);
  const Tensor matrix = in_working_dtype(a);
  const SvdResult factors = svd(stop_gradient(matrix), {.full_matrices = false});
  const PseudoInverse inverse =
      pseudo_inverse(matrix, factors, is_significant("pinv", a, factors.s, options.rtol));
  // It multiplies the smaller identity.
  const Tensor identity = identity_like(matrix, factors.s.shape(-1));
  return in_precision_of(a, a.shape(-2) <= a.shape(-1)
                                ? inverse.times(identity)
                                : adjoint(inverse.of_adjoint().times(identity)));
}

Tensor linalg::matrix_rank(const Tensor& a, const RankOptions& options) {
  require_matrix("matrix_rank", a);
  const Tensor s = svdvals(stop_gradient(in_working_dtype(a)));
  if (is_eager(s)) raise_if("matrix_rank", any(isnan(s), -1), a, "is not finite");
  return sum(is_significant("matrix_rank", a, s, options.rtol), -1);
}

}  // namespace bk

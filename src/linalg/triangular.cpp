// Triangular solves, and the Cholesky factorisation.

#include "src/linalg/matrices.hpp"

namespace bk {

using namespace detail;

namespace {

Tensor run_substitution(const Tensor& a, const Tensor& b,
                        const linalg::TriangularOptions& options) {
  Shape shape = with_batch_of(a, {1, 1});
  broadcast_into(shape, b.shape());
  Tensor sides = broadcast_to(b, shape);
  if (sides.size() == 0) return sides;
  const std::int64_t n = a.shape(-1);
  const plugin::TriangularSolve work{
      a.dtype(),       matrix_count(sides),  n, b.shape(-1), options.lower,
      options.adjoint, options.unit_diagonal};
  return submit_on_matrices("solve_triangular", CallDescription(work),
                            std::array{broadcast_to(a, with_batch_of(sides, {n, n})), sides},
                            {{shape, a.dtype()}})[0];
}

Tensors run_cholesky(Inputs x) {
  const Tensor& a = x[0];
  if (a.size() == 0) return {a, zeros(with_batch_of(a, {}), bool_, a.device())};
  const plugin::Cholesky work{a.dtype(), matrix_count(a), a.shape(-1)};
  return submit_on_matrices("cholesky", CallDescription(work), x,
                            {{a.shape(), a.dtype()}, {with_batch_of(a, {}), bool_}});
}

/// gA = inv(L') M inv(L), where M is the Hermitian matrix whose lower triangle is that of L' gL
/// / 2.
Tensors cholesky_vjp(Inputs /*x*/, Inputs y, const Tensors& g, const Marks& /*wanted*/) {
  const Tensor product = matmul(adjoint(y[0]), g[0]);
  const Tensor middle = hermitian_part(tril(product) + adjoint(tril(product, -1))) * 0.5;
  constexpr linalg::TriangularOptions by_adjoint{.lower = true, .adjoint = true};
  return {substitute(y[0], adjoint(substitute(y[0], middle, by_adjoint)), by_adjoint)};
}

}  // namespace

Tensor detail::substitute(const Tensor& a, const Tensor& b,
                          const linalg::TriangularOptions& options) {
  const auto run = [options](Inputs x) { return Tensors{run_substitution(x[0], x[1], options)}; };
  // For x = inv(T) b, gb = inv(T') g and gT = -gb x'.
  const auto vjp = [options](Inputs x, Inputs y, const Tensors& g, const Marks& wanted) {
    const Tensor by_b =
        substitute(x[0], g[0], {options.lower, !options.adjoint, options.unit_diagonal});
    if (!wanted[0]) return Tensors{{}, by_b};
    const Tensor whole =
        options.adjoint ? matmul(y[0], adjoint(by_b)) : matmul(by_b, adjoint(y[0]));
    const int skipped = options.unit_diagonal ? 1 : 0;
    return Tensors{-(options.lower ? tril(whole, -skipped) : triu(whole, skipped)), by_b};
  };
  return apply_to_matrices("solve_triangular", {a, b}, {run, vjp, true})[0];
}

Tensor linalg::solve_triangular(const Tensor& a, const Tensor& b,
                                const TriangularOptions& options) {
  constexpr std::string_view op = "solve_triangular";
  require_square(op, a);
  if (is_eager(a) && !options.unit_diagonal) raise_if(op, has_zero_pivot(a), a, "is singular");
  return with_right_side(op, a, b, [&](const Tensor& triangle, const Tensor& sides) {
    return substitute(triangle, sides, options);
  });
}

Tensor linalg::cholesky(const Tensor& a, const CholeskyOptions& options) {
  require_square("cholesky", a);
  const Tensors y =
      apply_to_matrices("cholesky", {in_working_dtype(a)}, {run_cholesky, cholesky_vjp});
  raise_if("cholesky", y[1], a, "is not positive definite");
  return in_precision_of(a, options.upper ? adjoint(y[0]) : y[0]);
}

Tensor linalg::cholesky_solve(const Tensor& factor, const Tensor& b,
                              const CholeskyOptions& options) {
  constexpr std::string_view op = "cholesky_solve";
  require_square(op, factor);
  if (is_eager(factor)) raise_if(op, has_zero_pivot(factor), factor, "is singular");
  return with_right_side(op, factor, b, [&](const Tensor& triangle, const Tensor& sides) {
    const bool lower = !options.upper;
    return substitute(triangle, substitute(triangle, sides, {lower, !lower}), {lower, lower});
  });
}

}  // namespace bk

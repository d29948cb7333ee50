// Backends may differ in the signs and phases of unitary factors. So those cases give what does not
// depend on them: the product of the factors, which is the operand if the residual is small, and
// Q' Q, which is the identity if the columns are orthonormal.

#include <algorithm>

#include "src/conformance/cases.hpp"

namespace bk::conformance {
namespace {

using std::int64_t;

constexpr DTypes solved = precisions | complexes;
/// For what only combines other ops, and has no code in a backend.
constexpr DTypes doubles = only(float64) | only(complex128);

Tensor finite_values(Operands& make, const Shape& shape) {
  const Tensor x = make.values(shape);
  return where(isfinite(x), x, 0.5);
}

/// Near a diagonal that rises from 1 to 2, and so well conditioned, with distinct singular values.
Tensor dominant(Operands& make, Shape shape) {
  const int64_t m = shape.end()[-2], n = shape.back();
  return finite_values(make, shape) / (8 * std::max(m, n)) +
         eye(m, n, make.dtype(), make.device()) * linspace(1, 2, n, make.dtype(), make.device());
}

/// With `rows` and `columns` more than the form's side.
template <int rows, int columns>
Tensors dominant_matrices(Operands& make) {
  const Shape cube = make.cube();
  return {dominant(make, {cube[0], cube[1] + rows, cube[1] + columns})};
}

constexpr Recipe squares = dominant_matrices<0, 0>, tall = dominant_matrices<3, 0>,
                 wide = dominant_matrices<0, 2>;

template <Recipe matrices>
Tensors with_right_sides(Operands& make) {
  const Tensor a = matrices(make)[0];
  return {a, finite_values(make, {a.shape(0), a.shape(1), 3})};
}

/// The values of a sparse matrix, and a right side.
Tensors ring_and_vector(Operands& make) {
  const int64_t n = make.cube()[1] + 2;
  return {finite_values(make, {n}), finite_values(make, {n})};
}

/// A positive definite matrix in which each row meets the next, and the last the first.
SparseMatrix ring_of(const Backend& b, const Tensor& links) {
  std::vector<int64_t> places;
  for (int64_t i = 0, n = links.size(); i < n; ++i)
    places.insert(places.end(), {i, i, i, (i + 1) % n, (i + 1) % n, i});
  return {asarray(places, {-1, 2}, b),
          flatten(stack({12 + real(links), links, conj(links)}, 1)),
          {links.size(), links.size()}};
}

Tensor adjoint_of(const Tensor& a) { return matrix_transpose(conj(a)); }
Tensor gram(const Tensor& q) { return matmul(adjoint_of(q), q); }

Tensor end_to_end(Tensors parts) {
  for (Tensor& part : parts) part = flatten(part);
  return concat(parts);
}

/// The rows are reversed, so that each column needs a pivot.
Tensor lu_parts(const Tensor& a) {
  const auto [p, l, u] = linalg::lu(flip(a, -2));
  return end_to_end({p, l, u});
}

Tensor qr_checks(const Tensor& a, bool complete) {
  const auto [q, r] = linalg::qr(a, {complete});
  const Tensor last = slice_axis(q, -1, {std::min(a.shape(-2), a.shape(-1)) - 1});
  return end_to_end({matmul(q, r), gram(q), abs_squared(r), matmul(last, adjoint_of(last))});
}

Tensor eigh_checks(const Tensor& a) {
  const auto [values, vectors] = linalg::eigh(a);
  return end_to_end(
      {values, matmul(vectors * expand_dims(values, -2), adjoint_of(vectors)), gram(vectors)});
}

/// With U V', which is the nearest matrix with orthonormal columns or rows.
Tensor svd_checks(const Tensor& a, bool full_matrices) {
  const auto [u, s, vh] = linalg::svd(a, {full_matrices});
  const Tensor left = slice_axis(u, -1, {0, s.shape(-1)}),
               right = slice_axis(vh, -2, {0, s.shape(-1)});
  return end_to_end({s, matmul(left * expand_dims(s, -2), right), gram(u), gram(adjoint_of(vh)),
                     matmul(left, right)});
}

Tensor slogdet_parts(const Tensor& a) {
  const auto [sign, logabsdet] = linalg::slogdet(flip(a, -2));
  return end_to_end({sign, logabsdet});
}

Tensor lstsq_parts(const Tensors& x) {
  const auto [solution, residuals, rank, s] = linalg::lstsq(x[0], x[1]);
  return end_to_end({solution, residuals, s});
}

Tensor every_matrix_norm(const Tensor& a) {
  Tensors norms;
  for (int ord = 0; ord <= static_cast<int>(linalg::MatrixNorm::min_row_sum); ++ord)
    norms.push_back(linalg::matrix_norm(a, {static_cast<linalg::MatrixNorm>(ord)}));
  return stack(norms);
}

Tensor some_vector_norms(const Tensor& x) {
  Tensors norms;
  for (const double ord : {2.0, 1.0, 2.5, HUGE_VAL})
    norms.push_back(linalg::vector_norm(x, -1, {ord}));
  return stack(norms);
}

Tensor cg_solution(const Backend& b, const Tensors& x) {
  const SparseMatrix a = ring_of(b, x[0]);
  return linalg::cg(a, x[1], {.rtol = 1e-15, .preconditioner = linalg::jacobi_preconditioner(a)}).x;
}

Tensor sparse_cholesky_parts(const Backend& b, const Tensors& x) {
  const linalg::SparseCholesky factor(ring_of(b, x[0]));
  return end_to_end({factor.solve(x[1]), factor.logdet()});
}

}  // namespace

Cases linalg_cases() {
  using enum Accuracy;
  constexpr Recipe systems = with_right_sides<squares>;
  return {
      {"cholesky", solved, squares, whole, BK_ACTION(linalg::cholesky(x[0]))},
      {"cholesky_solve", doubles, systems, whole,
       BK_ACTION(linalg::cholesky_solve(x[0], x[1], {.upper = true}))},
      {"solve_triangular", solved, systems, whole,
       BK_ACTION(linalg::solve_triangular(x[0], x[1], {.lower = true}))},
      {"solve_triangular.adjoint", solved, systems, whole,
       BK_ACTION(linalg::solve_triangular(x[0], x[1], {.adjoint = true, .unit_diagonal = true}))},
      {"solve", solved, systems, whole, BK_ACTION(linalg::solve(flip(x[0], -2), x[1]))},
      {"inv", doubles, squares, whole, BK_ACTION(linalg::inv(x[0]))},
      {"lu", solved, squares, whole, BK_ACTION(lu_parts(x[0]))},
      {"lu.tall", doubles, tall, whole, BK_ACTION(lu_parts(x[0]))},
      {"lu.wide", doubles, wide, whole, BK_ACTION(lu_parts(x[0]))},
      {"det", doubles, squares, whole, BK_ACTION(linalg::det(flip(x[0], -2)))},
      {"slogdet", doubles, squares, whole, BK_ACTION(slogdet_parts(x[0]))},
      {"qr", solved, tall, whole, BK_ACTION(qr_checks(x[0], false))},
      {"qr.complete", doubles, tall, whole, BK_ACTION(qr_checks(x[0], true))},
      {"qr.wide", doubles, wide, whole, BK_ACTION(qr_checks(x[0], false))},
      {"eigh", solved, squares, whole, BK_ACTION(eigh_checks(x[0]))},
      {"eigvalsh", solved, squares, whole, BK_ACTION(linalg::eigvalsh(x[0]))},
      {"svd", solved, tall, whole, BK_ACTION(svd_checks(x[0], false))},
      {"svd.full", doubles, wide, whole, BK_ACTION(svd_checks(x[0], true))},
      {"svdvals", solved, wide, whole, BK_ACTION(linalg::svdvals(x[0]))},
      {"lstsq", doubles, with_right_sides<tall>, whole, BK_ACTION(lstsq_parts(x))},
      {"pinv", doubles, wide, whole, BK_ACTION(linalg::pinv(x[0]))},
      {"matrix_rank", only(float64), wide, exact,
       BK_ACTION(linalg::matrix_rank(concat({x[0], 2 * x[0]}, -2))), TransformChecks::vmap_only},
      {"expm", doubles, squares, whole, BK_ACTION(linalg::expm(-4 * x[0]) * 64)},
      {"matrix_power", only(float64), squares, whole, BK_ACTION(linalg::matrix_power(x[0], -3))},
      {"diagonal.offset", only(int32) | doubles, one_cube, exact,
       BK_ACTION(linalg::diagonal(x[0], -1))},
      {"trace", only(int32) | doubles, one_cube, whole,
       BK_ACTION(linalg::trace(x[0], {.offset = 1}))},
      {"cross", doubles, with_right_sides<squares>, whole,
       BK_ACTION(linalg::cross(x[1], flip(x[1], 1)))},
      {"vector_norm", doubles, wide, whole, BK_ACTION(some_vector_norms(x[0]))},
      {"matrix_norm", doubles, wide, whole, BK_ACTION(every_matrix_norm(x[0]))},
      {"cg", doubles, ring_and_vector, whole, BK_ACTION(cg_solution(b, x))},
      {"SparseCholesky", solved, ring_and_vector, whole, BK_ACTION(sparse_cholesky_parts(b, x))},
  };
}

}  // namespace bk::conformance

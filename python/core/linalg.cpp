// The compiled part of bktensor.linalg.

#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>

#include <cmath>

#include "calls.hpp"

namespace bk::python {
namespace {

using Order = std::variant<double, std::string>;

linalg::MatrixNorm matrix_norm_named(const std::optional<Order>& ord) {
  using enum linalg::MatrixNorm;
  if (!ord) return frobenius;
  for (const auto& [name, norm] :
       std::initializer_list<std::pair<Order, linalg::MatrixNorm>>{{"fro", frobenius},
                                                                   {"nuc", nuclear},
                                                                   {2.0, max_singular_value},
                                                                   {-2.0, min_singular_value},
                                                                   {1.0, max_column_sum},
                                                                   {-1.0, min_column_sum},
                                                                   {HUGE_VAL, max_row_sum},
                                                                   {-HUGE_VAL, min_row_sum}}) {
    if (name == *ord) return norm;
  }
  throw ValueError(
      "matrix_norm: ord must be 'fro', 'nuc', 1, 2, inf or the negative of one of those");
}

/// `trans` is SciPy's. The transpose alone is the adjoint, between two conjugations.
Tensor triangular_solution(In a, In b, const Order& trans, bool lower, bool unit_diagonal) {
  const auto is = [&](double number, const char* letter) {
    return trans == Order(number) || trans == Order(letter);
  };
  if (!is(0, "N") && !is(1, "T") && !is(2, "C"))
    throw ValueError("solve_triangular: trans must be 'N', 'T' or 'C', or 0, 1 or 2");
  const linalg::TriangularOptions options{lower, !is(0, "N"), unit_diagonal};
  return is(1, "T") ? conj(linalg::solve_triangular(a, conj(b), options))
                    : linalg::solve_triangular(a, b, options);
}

/// A SparseMatrix, one of SciPy's, a dense matrix or a function. `given` must outlast the result.
linalg::LinearOperator operator_of(nb::handle given, Device& device) {
  if (given.is_none()) return {};
  if (is_sparse(given)) return [a = sparse_of(given, &device)](In v) { return matmul(a, v); };
  if (PyCallable_Check(given.ptr()) != 0) return tensor_function(given);
  return [a = tensor_of(given, &device)](In v) { return matmul(a, v); };
}

std::tuple<Tensor, Tensor, Tensor> by_conjugate_gradients(nb::handle a, const Operand& given,
                                                          const Operand& x0, double rtol,
                                                          double atol,
                                                          std::optional<int64_t> max_iterations,
                                                          nb::handle m) {
  Device* place =
      nb::isinstance<SparseMatrix>(a) ? &nb::cast<const SparseMatrix&>(a).device() : nullptr;
  const Tensor b =
      tensor_of(given.object, as_tensor(a) != nullptr ? &as_tensor(a)->device() : place);
  const linalg::LinearOperator multiply = operator_of(a, b.device());
  const bool jacobi = nb::isinstance<nb::str>(m);
  if (jacobi && (nb::cast<std::string_view>(m) != "jacobi" || !is_sparse(a)))
    throw ValueError("cg: the only preconditioner with a name is 'jacobi', for a sparse matrix");
  const linalg::CgOptions options{tensor_of(x0.object, &b.device()), rtol, atol, max_iterations,
                                  jacobi ? linalg::jacobi_preconditioner(sparse_of(a, &b.device()))
                                         : operator_of(m, b.device())};
  const Unlocked unlocked;
  const auto [x, converged, iterations] = linalg::cg(multiply, b, options);
  return {x, converged, iterations};
}

/// linalg.py names the parts of these results.
void bind_factorizations(nb::module_& module) {
  module.def("_lu", quick(+[](In a) {
               const auto [p, l, u] = linalg::lu(a);
               return std::tuple(p, l, u);
             }));
  module.def("_qr", lifted(+[](In a, bool complete) {
               const auto [q, r] = linalg::qr(a, {complete});
               return std::pair(q, r);
             }));
  module.def("_eigh", quick(+[](In a) {
               const auto [values, vectors] = linalg::eigh(a);
               return std::pair(values, vectors);
             }));
  module.def("_svd", lifted(+[](In a, bool full_matrices) {
               const auto [u, s, vh] = linalg::svd(a, {full_matrices});
               return std::tuple(u, s, vh);
             }));
  module.def("_slogdet", quick(+[](In a) {
               const auto [sign, logabsdet] = linalg::slogdet(a);
               return std::pair(sign, logabsdet);
             }));
  module.def("_lstsq", quick(+[](In a, In b, In rtol) {
               const auto [x, residuals, rank, s] = linalg::lstsq(a, b, {rtol});
               return std::tuple(x, residuals, rank, s);
             }),
             "a"_a, "b"_a, optional_argument("rtol"));
  module.def("_cg", by_conjugate_gradients, "a"_a, "b"_a, "x0"_a.none(), "rtol"_a, "atol"_a,
             "maxiter"_a.none(), "preconditioner"_a.none());
}

}  // namespace

void bind_linalg(nb::module_ module) {
  const auto x = nb::arg();
  const auto rtol = optional_argument("rtol");
  const auto upper = "upper"_a = false, keepdims = "keepdims"_a = false;
  const nb::kw_only rest;
  bind_factorizations(module);
  module.def("solve", quick(linalg::solve), "The x with a @ x = b. A b with one axis is a vector.");
  module.def("inv", quick(linalg::inv), "The inverse.");
  module.def(
      "solve_triangular", quick(triangular_solution), "a"_a, "b"_a, rest, "trans"_a = "N",
      "lower"_a = false, "unit_diagonal"_a = false,
      "The x with a @ x = b, where only one triangle of a is read. As in SciPy, trans may be "
      "'T' for its transpose or 'C' for its conjugate transpose.");
  module.def("cholesky", quick(+[](In a, bool up) { return linalg::cholesky(a, {up}); }), x, rest,
             upper,
             "The lower triangular L with L @ conj(L).mT equal to the Hermitian part of the "
             "matrix, or the conjugate transpose of L.");
  module.def(
      "cholesky_solve",
      quick(+[](In factor, In b, bool up) { return linalg::cholesky_solve(factor, b, {up}); }),
      "factor"_a, "b"_a, rest, upper, "The x with a @ x = b, given what cholesky gives for a.");
  module.def(
      "pinv", quick(+[](In a, In least) { return linalg::pinv(a, {least}); }), x, rest, rtol,
      "The pseudo-inverse. Singular values of at most rtol times the greatest count as zero.");
  module.def("matrix_rank", quick(+[](In a, In least) { return linalg::matrix_rank(a, {least}); }),
             x, rest, rtol, "How many singular values are above rtol times the greatest.");
  module.def("eigvalsh", quick(linalg::eigvalsh),
             "The eigenvalues of a Hermitian matrix, in ascending order.");
  module.def("svdvals", quick(linalg::svdvals), "The singular values, in descending order.");
  module.def("det", quick(linalg::det), "The determinant.");
  module.def("expm", quick(linalg::expm), "The matrix exponential.");
  module.def("matrix_power", quick(linalg::matrix_power), "The matrix to an integer power.");
  module.def("diagonal", quick(linalg::diagonal), x, rest, "offset"_a = 0,
             "A view of the elements for which column - row is offset.");
  module.def("trace", quick(+[](In a, int64_t offset, std::optional<DType> dtype) {
               return linalg::trace(a, {offset, dtype});
             }),
             x, rest, "offset"_a = 0, optional_argument("dtype"), "The sum of a diagonal.");
  module.def("cross", quick(linalg::cross), x, x, rest, "axis"_a = -1,
             "The cross product along an axis of size 3.");
  module.def("outer", lifted(+[](In a, In b) {
               if (a.ndim() != 1 || b.ndim() != 1)
                 throw ValueError("outer: two vectors are needed, and not " + describe(a) +
                                  " and " + describe(b));
               return outer(a, b);
             }),
             "The product of each element of one vector with each of another.");
  module.def("vector_norm", quick(+[](In v, const Axes& axes, bool keeps, double ord) {
               return linalg::vector_norm(v, axes, {ord, keeps});
             }),
             x, rest, optional_argument("axis"), keepdims, "ord"_a = 2,
             "The norm over some axes, or all.");
  module.def("matrix_norm", quick(+[](In a, bool keeps, const std::optional<Order>& ord) {
               return linalg::matrix_norm(a, {matrix_norm_named(ord), keeps});
             }),
             x, rest, keepdims, "ord"_a.none() = "fro",
             "The norm of each matrix, with NumPy's ord.");

  nb::class_<linalg::SparseCholesky>(module, "SparseCholesky",
                                     "The factorisation of a sparse positive definite matrix.")
      .def(nb::new_([](nb::handle a) {
             return call_converted(
                 [](const SparseMatrix& matrix) { return linalg::SparseCholesky(matrix); },
                 Work::any, sparse_of(a));
           }),
           "a"_a, "a is a SparseMatrix or one of SciPy's, with both triangles.")
      .def("solve", lifted(&linalg::SparseCholesky::solve), "b"_a, "The x with a @ x = b.")
      .def("logdet", lifted(&linalg::SparseCholesky::logdet), "The logarithm of the determinant.");
}

}  // namespace bk::python

// The factorisations with unitary factors: QR, the Hermitian eigendecomposition and the SVD.

#include "bk/detail/inspect.hpp"
#include "src/control/function_transforms.hpp"
#include "src/linalg/matrices.hpp"

namespace bk {

using namespace detail;

namespace {

/// The first k columns of identity matrices of side m, for each matrix of `a`.
Tensor identities(const Tensor& a, std::int64_t m, std::int64_t k) {
  return broadcast_to(eye(m, k, a.dtype(), a.device()), with_batch_of(a, {m, k}));
}

/// The gradient of the first k columns of a unitary matrix, with what the others pass on to them.
/// Those are taken to turn no more than they must to stay orthogonal: dQ2 = -Q1 dQ1' Q2.
Tensor leading_columns_gradient(const Tensor& q, const Tensor& g, std::int64_t k) {
  if (q.shape(-1) == k) return g;
  return columns_of(g, {0, k}) -
         matmul(columns_of(q, {k}), matmul(adjoint(columns_of(g, {k})), columns_of(q, {0, k})));
}

/// `x / divisor`, where a zero stays zero even over zero.
Tensor over_unless_zero(const Tensor& x, const Tensor& divisor) {
  return x / where((divisor == 0) & (x == 0), 1, divisor);
}

/// The Hermitian part of the matrix with inner[i, j] / (values[j] - values[i]) off its diagonal.
/// Equal values have no unique vectors, so a gradient that reaches those is not finite.
Tensor over_gaps(const Tensor& inner, const Tensor& values) {
  const Tensor off_diagonal = where(eye(values.shape(-1), bool_, values.device()), 0, inner);
  return hermitian_part(
      over_unless_zero(off_diagonal, expand_dims(values, -2) - expand_dims(values, -1)));
}

/// For a matrix that is not wide, gA = (gQ + Q M) inv(R'), where M is the Hermitian matrix whose
/// upper triangle is that of gR R' - Q' gQ. The rest of a wide one gives R2 = Q' A2.
Tensors qr_vjp(Inputs x, Inputs y, const Tensors& g, const Marks& /*wanted*/) {
  const std::int64_t n = x[0].shape(-1), k = std::min(x[0].shape(-2), n);
  const Tensor q = columns_of(y[0], {0, k}), r = rows_of(columns_of(y[1], {0, k}), {0, k});
  const Tensor g_r = rows_of(or_zeros(g[1], y[1]), {0, k});
  Tensor g_q = leading_columns_gradient(y[0], or_zeros(g[0], y[0]), k);
  if (n > k) g_q += matmul(columns_of(x[0], {k}), adjoint(columns_of(g_r, {k})));
  const Tensor inner = matmul(columns_of(g_r, {0, k}), adjoint(r)) - matmul(adjoint(q), g_q);
  const Tensor middle = hermitian_part(triu(inner) + triu(inner, 1));
  const Tensor leading = over_adjoint(g_q + matmul(q, middle), r);
  return {n > k ? concat({leading, matmul(q, columns_of(g_r, {k}))}, -1) : leading};
}

/// The eigenvalues of Hermitian matrices and, if `vectors`, their eigenvectors.
Tensors eigen_pairs(const Tensor& a, bool vectors) {
  const auto run = [vectors](Inputs x) {
    const std::int64_t n = x[0].shape(-1);
    std::vector<ResultType> types{{with_batch_of(x[0], {n}), real_dtype(x[0].dtype())},
                                  {x[0].shape(), x[0].dtype()}};
    if (x[0].size() == 0)
      return Tensors{zeros(types[0].shape, types[0].dtype, x[0].device()), x[0]};
    if (!vectors) types.pop_back();
    const plugin::Eigh work{x[0].dtype(), matrix_count(x[0]), n, vectors};
    return submit_on_matrices("eigh", CallDescription(work), x, types);
  };
  // gA = V (diag(gw) + over_gaps(V' gV, w)) V'.
  const auto vjp = [vectors](Inputs x, Inputs y, const Tensors& g, const Marks& /*wanted*/) {
    const Tensor v = vectors ? y[1] : eigen_pairs(x[0], true)[1];
    if (!vectors || !g[1].has_value())
      return Tensors{matmul(v * expand_dims(g[0], -2), adjoint(v))};
    const Tensor middle =
        diagonal_matrices(or_zeros(g[0], y[0])) + over_gaps(matmul(adjoint(v), g[1]), y[0]);
    return Tensors{matmul(matmul(v, middle), adjoint(v))};
  };
  return apply_to_matrices("eigh", {a}, {run, vjp});
}

/// With X = U' gU and Y = V' gV, gA = U (diag(gs) + over_gaps(X + Y, s) + K) V' + (I - U U') gU
/// inv(S) V', where K[i, j] is the skew-Hermitian part of X - Y over s[i] + s[j].
Tensor svd_gradient(Inputs y, const Tensors& g) {
  const Tensor &s = y[0], &vh = y[2];
  const Tensor u = columns_of(y[1], {0, s.shape(-1)});
  if (!g[1].has_value() && !g[2].has_value()) return matmul(u * expand_dims(g[0], -2), vh);
  const Tensor g_u = leading_columns_gradient(y[1], or_zeros(g[1], y[1]), s.shape(-1));
  const Tensor left = matmul(adjoint(u), g_u), right = matmul(vh, adjoint(or_zeros(g[2], vh)));
  const Tensor skew = 0.5 * (left - right - adjoint(left - right));
  Tensor product = matmul(u, diagonal_matrices(or_zeros(g[0], s)) + over_gaps(left + right, s) +
                                 over_unless_zero(skew, expand_dims(s, -2) + expand_dims(s, -1)));
  if (u.shape(-2) > u.shape(-1))
    product += over_unless_zero(g_u - matmul(u, left), expand_dims(s, -2));
  return matmul(product, vh);
}

/// The results of `plugin::Svd`, for matrices that are not wide. `k` is absent for no vectors.
Tensors singular_triplets(const Tensor& a, std::optional<std::int64_t> k) {
  const auto run = [k](Inputs x) {
    const std::int64_t m = x[0].shape(-2), n = x[0].shape(-1);
    const DType dtype = x[0].dtype();
    std::vector<ResultType> types{{with_batch_of(x[0], {n}), real_dtype(dtype)}};
    if (x[0].size() == 0) {
      return Tensors{zeros(types[0].shape, types[0].dtype, x[0].device()),
                     identities(x[0], m, k.value_or(n)), identities(x[0], n, n)};
    }
    if (k) {
      types.push_back({with_batch_of(x[0], {m, *k}), dtype});
      types.push_back({with_batch_of(x[0], {n, n}), dtype});
    }
    const plugin::Svd work{dtype, matrix_count(x[0]), m, n, k.value_or(0)};
    return submit_on_matrices("svd", CallDescription(work), x, types);
  };
  const auto vjp = [k](Inputs x, Inputs y, const Tensors& g, const Marks& /*wanted*/) {
    return Tensors{k ? svd_gradient(y, g)
                     : svd_gradient(singular_triplets(x[0], x[0].shape(-1)), {g[0], {}, {}})};
  };
  return apply_to_matrices("svd", {a}, {run, vjp});
}

Tensor upright(const Tensor& a) { return a.shape(-2) < a.shape(-1) ? matrix_transpose(a) : a; }

}  // namespace

linalg::QrResult linalg::qr(const Tensor& a, const QrOptions& options) {
  require_matrix("qr", a);
  const std::int64_t m = a.shape(-2), n = a.shape(-1), k = options.complete ? m : std::min(m, n);
  const auto run = [m, n, k](Inputs x) {
    const Shape of_r = with_batch_of(x[0], {k, n});
    if (x[0].size() == 0) return Tensors{identities(x[0], m, k), zeros_beside(x[0], of_r)};
    const DType dtype = x[0].dtype();
    const plugin::Qr work{dtype, matrix_count(x[0]), m, n, k};
    return submit_on_matrices("qr", CallDescription(work), x,
                              {{with_batch_of(x[0], {m, k}), dtype}, {of_r, dtype}});
  };
  const Tensors y = apply_to_matrices("qr", {in_working_dtype(a)}, {run, qr_vjp});
  return {in_precision_of(a, y[0]), in_precision_of(a, y[1])};
}

linalg::EighResult linalg::eigh(const Tensor& a) {
  require_square("eigh", a);
  const Tensors y = eigen_pairs(hermitian_part(in_working_dtype(a)), true);
  return {in_precision_of(a, y[0]), in_precision_of(a, y[1])};
}

// The gradient of the values alone needs the vectors, which cost least when found with them.

Tensor linalg::eigvalsh(const Tensor& a) {
  require_square("eigvalsh", a);
  return in_precision_of(a,
                         eigen_pairs(hermitian_part(in_working_dtype(a)), carries_gradient(a))[0]);
}

Tensor linalg::svdvals(const Tensor& a) {
  require_matrix("svdvals", a);
  const Tensor tall = upright(in_working_dtype(a));
  const auto k = carries_gradient(a) ? std::optional(tall.shape(-1)) : std::nullopt;
  return in_precision_of(a, singular_triplets(tall, k)[0]);
}

linalg::SvdResult linalg::svd(const Tensor& a, const SvdOptions& options) {
  require_matrix("svd", a);
  const Tensor tall = upright(in_working_dtype(a));
  Tensors y = singular_triplets(tall, tall.shape(options.full_matrices ? -2 : -1));
  for (Tensor& part : y) part = in_precision_of(a, part);
  if (a.shape(-2) < a.shape(-1)) return {matrix_transpose(y[2]), y[0], matrix_transpose(y[1])};
  return {y[1], y[0], y[2]};
}

}  // namespace bk

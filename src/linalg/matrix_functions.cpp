// The exponential and the powers of a matrix.

#include "bk/control.hpp"
#include "src/linalg/lu.hpp"

namespace bk {

using namespace detail;

namespace {

// The exponential is found by scaling and squaring, as in N. J. Higham, "The scaling and squaring
// method for the matrix exponential revisited" (2005).
constexpr int pade_degree = 13;
/// Up to this 1-norm, that approximant is exact to double precision.
constexpr double max_pade_norm = 5.371920351148152;

/// The coefficients of the approximant's numerator p(x). Its denominator is p(-x).
constexpr auto pade_coefficients = [] {
  std::array<double, pade_degree + 1> b{1};
  for (int j = 0; j < pade_degree; ++j)
    b[j + 1] = b[j] * (pade_degree - j) / ((2 * pade_degree - j) * (j + 1));
  return b;
}();

Tensor one_norms(const Tensor& a) {
  return linalg::matrix_norm(a, {.ord = linalg::MatrixNorm::max_column_sum, .keepdims = true});
}

Tensor pade_approximant(const Tensor& a) {
  const Tensor a2 = matmul(a, a), a4 = matmul(a2, a2), a6 = matmul(a4, a2);
  const auto every_other_term = [&](int first) {
    const double* b = pade_coefficients.data() + first;
    return matmul(a6, b[12] * a6 + b[10] * a4 + b[8] * a2) + b[6] * a6 + b[4] * a4 + b[2] * a2 +
           b[0] * identity_like(a, a.shape(-1));
  };
  const Tensor odd = matmul(a, every_other_term(1)), even = every_other_term(0);
  return solve_by_lu(even - odd, factor_lu(even - odd), even + odd, false);
}

Tensors run_expm(Inputs x) {
  const Tensor& a = x[0];
  if (a.size() == 0) return {a};
  const Tensor norm = one_norms(a);
  const Tensor squarings = where(isfinite(norm), maximum(ceil(log2(norm / max_pade_norm)), 0), 0);
  const auto square_once = [&](const Tensor& i, const Tensor& power) {
    return where(i < squarings, matmul(power, power), power);
  };
  const Tensor root = pade_approximant(a * where(isfinite(norm), pow(0.5, squarings), NAN));
  return {fori_loop(0, astype(max(squarings), int64), square_once, root)};
}

/// gA is the upper right block of the exponential of [[A', g], [0, A']]. It is linear in g, which
/// is scaled to a norm of 1 so that it adds no squarings.
Tensors expm_vjp(Inputs x, Inputs /*y*/, const Tensors& g, const Marks& /*wanted*/) {
  if (x[0].size() == 0) return {g[0]};
  const std::int64_t n = x[0].shape(-1);
  const Tensor norm = one_norms(stop_gradient(g[0])), scale = where(norm == 0, 1, norm);
  const Tensor a = adjoint(x[0]);
  const Tensor blocks = concat({concat({a, g[0] / scale}, -1), concat({zeros_like(a), a}, -1)}, -2);
  return {rows_of(columns_of(linalg::expm(blocks), {n}), {0, n}) * scale};
}

}  // namespace

Tensor linalg::expm(const Tensor& a) {
  require_square("expm", a);
  return in_precision_of(a,
                         apply_to_matrices("expm", {in_working_dtype(a)}, {run_expm, expm_vjp})[0]);
}

Tensor linalg::matrix_power(const Tensor& a, std::int64_t power) {
  require_square("matrix_power", a);
  if (power == 0) return broadcast_to(identity_like(a, a.shape(-1)), a.shape());
  Tensor base = power < 0 ? inv(a) : a, product;
  const auto unsigned_power = static_cast<std::uint64_t>(power);
  for (std::uint64_t rest = power < 0 ? -unsigned_power : unsigned_power; rest != 0; rest /= 2) {
    if (rest % 2 == 1) product = product.has_value() ? matmul(product, base) : base;
    if (rest > 1) base = matmul(base, base);
  }
  return product;
}

}  // namespace bk

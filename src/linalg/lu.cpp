// The LU factorisation, and solving with it.

#include "src/linalg/lu.hpp"

#include "bk/ops/index.hpp"
#include "bk/ops/sort.hpp"

namespace bk {

using namespace detail;

namespace {

/// Row i of the result is row `order[i]` of `b`.
Tensor rows_in_order(Tensor b, Tensor order) {
  while (b.ndim() < order.ndim()) b = expand_dims(b);
  while (order.ndim() < b.ndim()) order = expand_dims(order);
  return take_along_axis(b, order, -2);
}

Tensor rows_put_back(const Tensor& b, const Tensor& order) {
  return rows_in_order(b, argsort(order, -2));
}

Tensor unit_lower(const Tensor& packed) {
  return tril(packed, -1) +
         eye(packed.shape(-2), packed.shape(-1), packed.dtype(), packed.device());
}

Tensors run_lu(Inputs x) {
  const Tensor& a = x[0];
  const std::int64_t m = a.shape(-2);
  const Shape order = with_batch_of(a, {m, 1}), flags = with_batch_of(a, {1, 1});
  if (a.size() == 0) {
    return {a, broadcast_to(expand_dims(arange(m, int64, a.device()), 1), order),
            zeros(flags, bool_, a.device())};
  }
  const plugin::Lu work{a.dtype(), matrix_count(a), m, a.shape(-1)};
  return submit_on_matrices("lu", CallDescription(work), x,
                            {{a.shape(), a.dtype()}, {order, int64}, {flags, bool_}});
}

/// For a square matrix, with its rows in order, gA = inv(L') (tril(L' gL, -1) + triu(gU U'))
/// inv(U'). The rest of a wide one gives U2 = inv(L) A2, and that of a tall one L2 = A2 inv(U).
Tensors lu_vjp(Inputs /*x*/, Inputs y, const Tensors& g, const Marks& /*wanted*/) {
  const std::int64_t m = y[0].shape(-2), n = y[0].shape(-1), k = std::min(m, n);
  const auto leading = [&](const Tensor& a) { return rows_of(columns_of(a, {0, k}), {0, k}); };
  constexpr linalg::TriangularOptions by_l{.lower = true, .adjoint = true, .unit_diagonal = true};
  const Tensor square = leading(y[0]);
  Tensor g_square = leading(g[0]), g_rest;
  if (n > m) {
    g_rest = substitute(square, columns_of(g[0], {k}), by_l);
    g_square -= tril(matmul(g_rest, adjoint(columns_of(y[0], {k}))), -1);
  } else if (m > n) {
    g_rest = over_adjoint(rows_of(g[0], {k}), square);
    g_square -= triu(matmul(adjoint(rows_of(y[0], {k})), g_rest));
  }
  const Tensor middle = tril(matmul(adjoint(unit_lower(square)), tril(g_square, -1)), -1) +
                        triu(matmul(triu(g_square), adjoint(triu(square))));
  const Tensor ordered = over_adjoint(substitute(square, middle, by_l), square);
  return {rows_put_back(m == n ? ordered : concat({ordered, g_rest}, n > m ? -1 : -2), y[1])};
}

/// For x = inv(A) b, gb = inv(A') g and gA = -gb x'. With A' for A, gA is the adjoint of that.
Tensor matrix_gradient(const Tensor& x, const Tensor& by_b, bool by_adjoint) {
  return -(by_adjoint ? matmul(x, adjoint(by_b)) : matmul(by_b, adjoint(x)));
}

/// The solution by a device's shortcut for small matrices, and whether each is singular. Their
/// gradient factorises them again, which costs less than keeping the factors.
Tensors solve_small(const Tensor& a, const Tensor& b) {
  const auto run = [](Inputs x) {
    Shape shape = with_batch_of(x[0], {1, 1});
    broadcast_into(shape, x[1].shape());
    const Tensor sides = broadcast_to(x[1], shape);
    const std::int64_t n = x[0].shape(-1);
    if (sides.size() == 0)
      return Tensors{sides, zeros(with_batch_of(x[0], {}), bool_, x[0].device())};
    const plugin::Solve work{sides.dtype(), matrix_count(sides), n, sides.shape(-1)};
    Tensors y =
        submit_on_matrices("solve", CallDescription(work),
                           std::array{broadcast_to(x[0], with_batch_of(sides, {n, n})), sides},
                           {{shape, sides.dtype()}, {with_batch_of(sides, {}), bool_}});
    // There is a flag for each matrix, however many right sides it serves.
    const Shape own = with_batch_of(x[0], {});
    while (y[1].ndim() > own.size()) y[1] = y[1][0];
    std::vector<Slice> distinct;
    for (const std::int64_t size : own) distinct.push_back({0, size});
    return Tensors{y[0], slice(y[1], distinct)};
  };
  const auto vjp = [](Inputs x, Inputs y, const Tensors& g, const Marks& wanted) {
    const Tensor by_b = solve_small(adjoint(x[0]), g[0])[0];
    return Tensors{wanted[0] ? matrix_gradient(y[0], by_b, false) : Tensor(), by_b};
  };
  return apply_to_matrices("solve", {a, b}, {run, vjp, true});
}

Tensor solve_checked(std::string_view op, const Tensor& given, const Tensor& b) {
  require_square(op, given);
  return with_right_side(op, given, b, [&](const Tensor& a, const Tensor& sides) {
    const plugin::Solve shortcut{a.dtype(), 1, a.shape(-1), 1};
    if (a.size() != 0 && plugin::supports(a.device(), plugin::AnyWork(shortcut))) {
      const Tensors y = solve_small(a, sides);
      raise_if(op, y[1], given, "is singular");
      return y[0];
    }
    const LuFactors factors = factor_lu(stop_gradient(a));
    if (is_eager(a)) raise_if(op, has_zero_pivot(factors.packed), given, "is singular");
    return solve_by_lu(a, factors, sides, false);
  });
}

}  // namespace

LuFactors detail::factor_lu(const Tensor& a) {
  const Tensors y = apply_to_matrices("lu", {a}, {run_lu, lu_vjp});
  return {y[0], y[1], y[2]};
}

Tensor detail::solve_by_lu(const Tensor& a, const LuFactors& factors, const Tensor& b,
                           bool by_adjoint) {
  const auto run = [by_adjoint](Inputs x) {
    const Tensor &packed = x[1], &order = x[2];
    const linalg::TriangularOptions l{true, by_adjoint, true}, u{false, by_adjoint, false};
    return Tensors{by_adjoint
                       ? rows_put_back(substitute(packed, substitute(packed, x[3], u), l), order)
                       : substitute(packed, substitute(packed, rows_in_order(x[3], order), l), u)};
  };
  const auto vjp = [by_adjoint](Inputs x, Inputs y, const Tensors& g, const Marks& wanted) {
    const Tensor by_b = solve_by_lu(x[0], {x[1], x[2], {}}, g[0], !by_adjoint);
    return Tensors{wanted[0] ? matrix_gradient(y[0], by_b, by_adjoint) : Tensor(), {}, {}, by_b};
  };
  return apply_to_matrices("solve", {a, factors.packed, factors.order, b}, {run, vjp, true})[0];
}

Tensor linalg::solve(const Tensor& a, const Tensor& b) { return solve_checked("solve", a, b); }

Tensor linalg::inv(const Tensor& a) {
  require_square("inv", a);
  return solve_checked("inv", a, identity_like(a, a.shape(-1)));
}

linalg::LuResult linalg::lu(const Tensor& a) {
  require_matrix("lu", a);
  const std::int64_t m = a.shape(-2), k = std::min(m, a.shape(-1));
  const auto [packed, order, odd] = factor_lu(in_working_dtype(a));
  const Tensor rows = expand_dims(arange(m, int64, a.device()), 1);
  return {astype(rows == matrix_transpose(order), real_dtype(linalg_dtype(a.dtype()))),
          in_precision_of(a, unit_lower(columns_of(packed, {0, k}))),
          in_precision_of(a, triu(rows_of(packed, {0, k})))};
}

}  // namespace bk

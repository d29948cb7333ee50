// Conjugate gradients as a loop, differentiated by solving the adjoint system.

#include <algorithm>

#include "bk/control.hpp"
#include "bk/ops/index.hpp"
#include "bk/sparse_linalg.hpp"
#include "src/control/function_transforms.hpp"
#include "src/linalg/matrices.hpp"

namespace bk {

using namespace detail;

namespace {

Tensor real_dot(const Tensor& u, const Tensor& v) { return sum(real(conj(u) * v)); }

/// The last operands of a solve. Before them is what the operator captures.
enum CgOperand : int { right_side = -4, first_guess, relative_tolerance, absolute_tolerance };

/// x, whether it has converged, and the number of iterations.
Tensors iterate(const linalg::LinearOperator& a, const linalg::LinearOperator& preconditioner,
                const Tensors& operands, std::int64_t max_iterations) {
  const auto m = [&](const Tensor& r) {
    return preconditioner ? astype(preconditioner(r), r.dtype()) : r;
  };
  // The squares of a very small or very large right side would leave the dtype's range.
  const Tensor& given = operands.end()[right_side];
  const Tensor peak = given.size() == 0 ? sum(abs(given)) : max(abs(given));
  const Tensor scale = where(peak == 0, 1, peak), b = given / scale;
  const Tensor x0 = where(peak == 0, 0, operands.end()[first_guess] / scale);
  const Tensor r0 = b - a(x0), z0 = m(r0);
  const Tensor goal = maximum(square(operands.end()[relative_tolerance]) * real_dot(b, b),
                              square(operands.end()[absolute_tolerance] / scale));

  // x, the residual r, the direction, r' M r, r' r and the iterations.
  using State = std::tuple<Tensor, Tensor, Tensor, Tensor, Tensor, Tensor>;
  const auto goes_on = [&](const State& state) {
    return (std::get<4>(state) > goal) & (std::get<5>(state) < max_iterations);
  };
  const auto step = [&](const State& state) {
    const auto& [x, r, p, rho, error, count] = state;
    const Tensor q = a(p), length = rho / real_dot(p, q);
    const Tensor next_r = r - length * q, z = m(next_r), next_rho = real_dot(next_r, z);
    return State(x + length * p, next_r, z + next_rho / rho * p, next_rho,
                 preconditioner ? real_dot(next_r, next_r) : next_rho, count + 1);
  };
  const State last = while_loop(
      goes_on, step,
      State(x0, r0, z0, real_dot(r0, z0), real_dot(r0, r0), zeros({}, int64, given.device())));
  return {std::get<0>(last) * scale, std::get<4>(last) <= goal, std::get<5>(last)};
}

/// A solver of A x = b for a Hermitian A, whose gradient does not go through its iterations.
struct ImplicitSolve {
  Tensors operator()(Inputs operands) const {
    const auto derivative = [*this](Inputs x, Inputs y, const Marks& wanted) -> JointVjpRule {
      return [*this, x = joined(x), solution = y[0], wanted](const Tensors& g) {
        return gradients(x, solution, g[0], wanted);
      };
    };
    return apply_rules("cg", operands,
                       {.run = solve,
                        .batched = [*this](const Batch& x) { return batched(x); },
                        .derivative = derivative});
  }

  /// The operands that `multiply` takes: the operator's captures, and then a vector like b.
  template <class List>
  auto of_operator(const List& operands) const {
    const std::size_t count = multiply.inputs().size();
    return sublist(operands, operands.size() + right_side + 1 - count, count);
  }

  /// gb = inv(A) g. The captures get the gradient that -gb gives them through the product A x.
  Tensors gradients(Tensors operands, const Tensor& x, const Tensor& g, const Marks& wanted) const {
    operands.end()[right_side] = g;
    operands.end()[first_guess] = zeros_like(g);
    operands.end()[relative_tolerance] = gradient_tolerance;
    operands.end()[absolute_tolerance] = 0.0;  // The caller's is in the units of b, and not of g.
    const Tensors solved = (*this)(operands);
    Shape flags = solved[1].shape();
    while (flags.size() < g.ndim()) flags.push_back(1);
    const Tensor by_b = solved[0] * astype(where(reshape(solved[1], flags), 1.0, NAN), g.dtype());

    Tensors arguments = of_operator(operands), by_captures(arguments.size());
    Marks captures = of_operator(wanted);
    arguments.back() = x;
    captures.back() = false;
    if (std::ranges::count(captures, true) > 0)
      by_captures = pull_back(multiply, arguments, captures, {-by_b}, by_captures);
    by_captures.back() = by_b;
    Tensors all(operands.size());
    std::ranges::copy_backward(by_captures, all.end() + first_guess);
    return all;
  }

  Tensors batched(const Batch& batch) const {
    Tensors operands = joined(batch.operands);
    Marks varies = batch.varies;
    for (const int from_end : {right_side, first_guess}) {
      operands.end()[from_end] = batch.full(static_cast<int>(operands.size()) + from_end);
      varies.end()[from_end] = true;
    }
    const auto mapped = [&](const StagedFunction& function, const Tensors& like,
                            const Marks& marks) {
      const auto call = [&](const Tensors& x) {
        return call_batched(function, x, marks, Marks(function.outputs().size(), true), batch.size,
                            operands.end()[right_side].device());
      };
      return stage(call, like).function;
    };
    return ImplicitSolve{mapped(solve, operands, varies),
                         mapped(multiply, of_operator(operands), of_operator(varies)),
                         gradient_tolerance}(operands);
  }

  StagedFunction solve;
  StagedFunction multiply;
  double gradient_tolerance;
};

}  // namespace

linalg::CgResult linalg::cg(const LinearOperator& a, const Tensor& b, const CgOptions& options) {
  const std::int64_t max_iterations = options.max_iterations.value_or(10 * b.size());
  if (!(options.rtol >= 0 && options.atol >= 0) || max_iterations < 0)
    fail<ValueError>("cg: rtol, atol and the greatest number of iterations must not be negative");
  const Tensor vector = in_working_dtype(b).to(b.device());
  const Closure product =
      stage([&](const Tensors& v) { return Tensors{a(v[0])}; }, std::array{vector});
  const Tensor& example = product.function.example(product.function.outputs()[0]);
  if (example.shape() != b.shape())
    fail<ValueError>("cg: the matrix takes the right side, {}, to {}", describe(b),
                     describe(example));
  if (const DType wider = promote_types(example.dtype(), vector.dtype()); wider != vector.dtype())
    return cg(a, astype(vector, wider), options);
  if (options.x0.has_value()) require_broadcast("cg", options.x0, b.shape());

  const Tensor guess = options.x0.has_value()
                           ? full(b.shape(), options.x0, vector.dtype(), vector.device())
                           : zeros_like(vector);
  const Tensors operands =
      joined(product.captures, Tensors{vector, guess, options.rtol, options.atol});
  const auto solve = [&](const Tensors& x) {
    const auto multiply = [&](const Tensor& v) {
      return product.function(joined(sublist(x, 0, product.captures.size()), std::array{v}))[0];
    };
    return iterate(multiply, options.preconditioner, x, max_iterations);
  };
  const Closure solver = stage(solve, operands);
  const Tensors y = ImplicitSolve{
      solver.function, product.function,
      options.rtol > 0 ? options.rtol : CgOptions().rtol}(joined(solver.captures, operands));
  return {in_precision_of(b, y[0]), y[1], y[2]};
}

linalg::CgResult linalg::cg(const SparseMatrix& a, const Tensor& b, const CgOptions& options) {
  if (b.ndim() != 1 || a.shape() != Shape{b.size(), b.size()}) {
    fail<ValueError>("cg: a square matrix and a vector of its size are needed, and not {} and {}",
                     describe(a), describe(b));
  }
  return cg([&](const Tensor& v) { return matmul(a, v); }, b, options);
}

linalg::LinearOperator linalg::jacobi_preconditioner(const SparseMatrix& a) {
  if (a.shape()[0] != a.shape()[1])
    fail<ValueError>("jacobi_preconditioner: a square matrix is needed, and not {}", describe(a));
  const Tensor places = matrix_transpose(a.indices());
  const Tensor entries = where(places[0] == places[1], stop_gradient(a.values()), 0);
  const Tensor diagonal = scatter_add(zeros_beside(entries, {a.shape()[0]}), places[0], entries);
  return [inverses = 1 / diagonal](const Tensor& r) { return inverses * r; };
}

}  // namespace bk

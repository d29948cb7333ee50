// SparseCholesky as ops. A matrix's values, and its factor's, are each a matrix of one row here, so
// that they are batched as any other.

#include "bk/ops/index.hpp"
#include "bk/sparse_linalg.hpp"
#include "ops/sparse_data.hpp"
#include "src/core/host_fallback.hpp"
#include "src/linalg/cholesky_analysis.hpp"
#include "src/linalg/matrices.hpp"

namespace bk {

using namespace detail;

namespace {

using SharedPattern = std::shared_ptr<const Pattern>;

const CholeskyAnalysis& analysis_of(const SharedPattern& pattern) {
  return *pattern->cholesky_analysis.get([&] {
    const std::vector<std::int64_t> places = pattern->places();
    if (places != pattern->transposed().pattern->places())
      fail<ValueError>(
          "SparseCholesky: the pattern of the {} matrix is not symmetric. Give both triangles",
          to_string(pattern->shape));
    return std::make_shared<const CholeskyAnalysis>(pattern->shape[0], places);
  });
}

enum class SparseJob : std::uint8_t { factorize, solve, invert };

/// Does a job for each matrix of a batch. `buffers` are the operands, and then the results.
template <class T>
void run_job(const CholeskyAnalysis& analysis, SparseJob job, std::int64_t count,
             std::int64_t columns, std::span<void* const> buffers) {
  const auto entries = std::ssize(analysis.places_in_factor),
             fill = std::ssize(analysis.lower.rows);
  for (std::int64_t i = 0; i < count; ++i) {
    const auto part = [&](int buffer, std::int64_t size) {
      return static_cast<T*>(buffers[buffer]) + i * size;
    };
    if (job == SparseJob::factorize) {
      static_cast<bool*>(buffers[2])[i] = !analysis.factorize(part(0, entries), part(1, fill));
    } else if (job == SparseJob::solve) {
      const std::int64_t size = analysis.n * columns;
      analysis.solve(part(0, fill), part(1, size), part(2, size), columns);
    } else {
      analysis.invert_on_pattern(part(0, fill), part(1, entries));
    }
  }
}

Tensors submit_job(const SharedPattern& pattern, SparseJob job, Inputs operands,
                   const std::vector<ResultType>& results) {
  if (operands.back().size() == 0 || element_count(results[0].shape) == 0) {
    // A matrix with rows and no entries is not positive definite.
    Tensors failed;
    for (const auto& [shape, dtype] : results)
      failed.push_back(full(shape, dtype == bool_ ? Tensor(pattern->shape[0] > 0) : Tensor(NAN),
                            dtype, operands[0].device()));
    return failed;
  }
  const std::int64_t count = matrix_count(operands[0]), columns = operands.back().shape(-1);
  const bool complex = is_complex(operands[0].dtype());
  const HostFunction work{
      {pattern->number, static_cast<int>(job), count, columns, complex},
      [=](std::span<void* const> buffers) {
        (complex ? run_job<std::complex<double>> : run_job<double>)(analysis_of(pattern), job,
                                                                    count, columns, buffers);
      }};
  return submit_on_matrices("SparseCholesky", CallDescription(work), operands, results);
}

/// A Hermitian matrix with its factor, which carries no gradient.
struct FactoredMatrix {
  Tensor solve(const Tensor& b) const;
  Tensor logdet() const;
  Tensor inverse_on_pattern() const;

  /// The row, or the column, of each entry.
  Tensor places(int axis) const { return matrix_transpose(pattern->indices())[axis]; }

  SharedPattern pattern;
  Tensor values;
  Tensor factor;
};

/// gb = inv(A) g, and gA = -gb x' on the pattern.
Tensor FactoredMatrix::solve(const Tensor& b) const {
  const auto run = [pattern = pattern](Inputs x) {
    Shape shape = with_batch_of(x[1], {1, 1});
    broadcast_into(shape, x[2].shape());
    const Tensor sides = broadcast_to(x[2], shape);
    const Tensor factors = broadcast_to(x[1], with_batch_of(sides, {1, x[1].shape(-1)}));
    return submit_job(pattern, SparseJob::solve, std::array{factors, sides},
                      {{shape, sides.dtype()}});
  };
  const auto vjp = [pattern = pattern](Inputs x, Inputs y, const Tensors& g, const Marks& wanted) {
    const FactoredMatrix a{pattern, x[0], x[1]};
    const Tensor by_b = a.solve(g[0]);
    if (!wanted[0]) return Tensors{{}, {}, by_b};
    const Tensor products = take(by_b, a.places(0), -2) * conj(take(y[0], a.places(1), -2));
    return Tensors{-expand_dims(sum(products, -1), -2), {}, by_b};
  };
  return apply_to_matrices("SparseCholesky", {values, factor, b}, {run, vjp, true})[0];
}

/// gA = g inv(A) on the pattern.
Tensor FactoredMatrix::logdet() const {
  const auto run = [pattern = pattern](Inputs x) {
    const std::vector<std::int64_t>& starts = analysis_of(pattern).lower.starts;
    const Tensor pivots = asarray(std::span(starts).first(starts.size() - 1), x[1].device());
    return Tensors{2 * sum(log(real(take(x[1], pivots, -1))), -1, {.keepdims = true})};
  };
  const auto vjp = [pattern = pattern](Inputs x, Inputs /*y*/, const Tensors& g,
                                       const Marks& /*wanted*/) {
    return Tensors{g[0] * FactoredMatrix{pattern, x[0], x[1]}.inverse_on_pattern(), {}};
  };
  return apply_to_matrices("SparseCholesky", {values, factor}, {run, vjp})[0];
}

/// gA = -inv(A) G inv(A) on the pattern, by way of dense matrices.
Tensor FactoredMatrix::inverse_on_pattern() const {
  const auto run = [pattern = pattern](Inputs x) {
    return submit_job(pattern, SparseJob::invert, x.subspan(1),
                      {{with_batch_of(x[1], {1, x[0].shape(-1)}), x[1].dtype()}});
  };
  const auto vjp = [pattern = pattern](Inputs x, Inputs /*y*/, const Tensors& g,
                                       const Marks& /*wanted*/) {
    const FactoredMatrix a{pattern, x[0], x[1]};
    const std::int64_t n = pattern->shape[0];
    const Shape flat = with_batch_of(g[0], {1, n * n});
    const Tensor at = a.places(0) * n + a.places(1);
    const Tensor spread =
        reshape(scatter_add(zeros_beside(g[0], flat), at, g[0], -1), with_batch_of(g[0], {n, n}));
    return Tensors{-take(reshape(adjoint(a.solve(adjoint(a.solve(spread)))), flat), at, -1), {}};
  };
  return apply_to_matrices("SparseCholesky", {values, factor}, {run, vjp})[0];
}

/// The values of (a + a') / 2 in double precision, as a matrix of one row.
Tensor hermitian_values(const SparseMatrix& a) {
  const Tensor values = astype(a.values(), promote_types(a.dtype(), float64));
  return expand_dims(0.5 * values + 0.5 * conj(take(values, pattern_of(a).transposed().sources)));
}

}  // namespace

linalg::SparseCholesky::SparseCholesky(const SparseMatrix& a) : matrix_(a) {
  if (a.shape()[0] != a.shape()[1])
    fail<ValueError>("SparseCholesky: a square matrix is needed, and not {}", describe(a));
  const SharedPattern& pattern = SparseAccess::data(a).pattern;
  const std::int64_t fill = std::ssize(analysis_of(pattern).lower.rows);
  const auto run = [pattern, fill](Inputs x) {
    return submit_job(
        pattern, SparseJob::factorize, x,
        {{with_batch_of(x[0], {1, fill}), x[0].dtype()}, {with_batch_of(x[0], {}), bool_}});
  };
  const Tensors y =
      apply_to_matrices("SparseCholesky", {stop_gradient(hermitian_values(a))}, {run, {}});
  if (is_eager(y[1]) && y[1].item<bool>())
    fail<LinAlgError>("SparseCholesky: the matrix, {}, is not positive definite", describe(a));
  factor_ = y[0];
}

Tensor linalg::SparseCholesky::solve(const Tensor& b) const {
  if (b.ndim() == 0 || b.shape(b.ndim() == 1 ? 0 : -2) != matrix_.shape()[0]) {
    fail<ValueError>(
        "SparseCholesky: the matrix and the right side differ in their rows: {} and {}",
        describe(matrix_), describe(b));
  }
  const DType dtype = linalg_dtype(promote_types(matrix_.dtype(), b.dtype()));
  const DType wide = promote_types(dtype, float64);
  const FactoredMatrix a{SparseAccess::data(matrix_).pattern,
                         astype(hermitian_values(matrix_), wide), astype(factor_, wide)};
  const Tensor x = a.solve(astype(b.ndim() == 1 ? expand_dims(b, 1) : b, wide));
  return astype(b.ndim() == 1 ? squeeze(x, 1) : x, dtype);
}

Tensor linalg::SparseCholesky::logdet() const {
  const FactoredMatrix a{SparseAccess::data(matrix_).pattern, hermitian_values(matrix_), factor_};
  return astype(squeeze(a.logdet()), real_dtype(linalg_dtype(matrix_.dtype())));
}

}  // namespace bk

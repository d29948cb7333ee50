// The multivariate normal distribution, and that of correlation factors.

#include "bk/custom_vjp.hpp"
#include "bk/detail/inspect.hpp"
#include "bk/ops/shape.hpp"
#include "src/linalg/matrices.hpp"
#include "src/stats/definition.hpp"

namespace bk::stats {
namespace {

constexpr linalg::TriangularOptions by_factor{.lower = true};

/// inv(L) r for each vector r. Those that share one factor L are the columns of one right side.
Tensor whitened(In factor, In deviations) {
  if (factor.ndim() > 2)
    return squeeze(linalg::solve_triangular(factor, expand_dims(deviations, -1), by_factor), -1);
  const Tensor columns = matrix_transpose(reshape(deviations, {-1, factor.shape(-1)}));
  return reshape(matrix_transpose(linalg::solve_triangular(factor, columns, by_factor)),
                 deviations.shape());
}

Tensor normal_by_factor(In deviations, In factor) {
  const double constant = 0.5 * log_two_pi * static_cast<double>(factor.shape(-1));
  return -0.5 * sum(square(whitened(factor, deviations)), -1) -
         (sum(log(diagonal(factor)), -1) + constant);
}

/// With the precision P and a = P r, the gradient by a deviation r is -a, and that by the
/// covariance is (a a' - P) / 2. That takes one solve with a matrix, where the way back through the
/// factorisation takes two.
std::tuple<Tensor, Tensor> normal_gradients(In deviations, In covariance, In /*result*/,
                                            In gradient) {
  const std::int64_t size = covariance.shape(-1);
  const Tensor factor = linalg::cholesky(covariance);
  const Tensor inverse =
      linalg::solve_triangular(factor, detail::identity_like(factor, size), by_factor);
  const Tensor pulls = matmul(reshape(whitened(factor, deviations), {-1, size}), inverse);
  const Tensor weighted = reshape(gradient, {-1, 1}) * pulls;
  // For one vector this is an outer product, which fuses.
  const Tensor spread = pulls.shape(0) == 1 ? matrix_transpose(weighted) * pulls
                                            : matmul(matrix_transpose(weighted), pulls);
  return {-reshape(weighted, deviations.shape()),
          0.5 * (spread - sum(gradient) * matmul(matrix_transpose(inverse), inverse))};
}

Tensor normal_by_covariance(In deviations, In covariance) {
  const auto by_factoring = [](In r, In matrix) {
    return normal_by_factor(r, linalg::cholesky(matrix));
  };
  if (covariance.ndim() > 2 || !detail::carries_gradient(covariance))
    return by_factoring(deviations, covariance);
  return custom_vjp(by_factoring, &normal_gradients)(deviations, covariance);
}

Tensor draw_by_factor(const Variates& source, In mean, In factor) {
  const Tensor z = source.with_axis(factor.shape(-1)).normal();
  if (factor.ndim() == 2) return mean + matmul(z, matrix_transpose(factor));
  return mean + squeeze(matmul(factor, expand_dims(z, -1)), -1);
}

/// The mean as an argument, once it is known to fit the matrix.
Argument mean_beside(std::string_view family, In mean, In matrix) {
  detail::require_square(family, matrix);
  const std::int64_t size = last_size(family, "the matrix", matrix);
  if (mean.ndim() > 0 && mean.shape(-1) != size && mean.shape(-1) != 1)
    detail::fail<ValueError>("{}: the mean {} does not fit the matrix {}", family, describe(mean),
                             describe(matrix));
  return {"mean", mean, Range::any, mean.ndim() > 0 ? 1 : 0};
}

/// The logarithm of the integral of det(R)^(concentration - 1) over correlation matrices R.
Tensor lkj_log_volume(std::int64_t size, In concentration) {
  Tensor total = 0.25 * log_pi * static_cast<double>(size * (size - 1));
  if (size == 1) return total;
  const Tensor halves = 0.5 * arange(1, size, concentration.dtype(), concentration.device());
  const Tensor top = expand_dims(concentration, -1) + 0.5 * static_cast<double>(size - 1);
  return total - sum(log_rising(top - halves, halves), -1);
}

/// For each row of a factor, the shape of the gamma variable that its diagonal element comes from.
Tensor lkj_row_shapes(std::int64_t size, In concentration, Device& device) {
  return expand_dims(concentration, -1) +
         0.5 * arange(size - 1, -1, -1, concentration.dtype(), device);
}

Outside no_correlation_factor(In x, Given /*p*/) {
  const Tensor bad_row = (diagonal(x) <= 0) | any(abs(triu(x, 1)) > 0, -1) |
                         (abs(sum(square(x), -1) - 1) > unit_tolerance(x.dtype()));
  return {any(bad_row, -1), 1};
}

}  // namespace

Distribution multivariate_normal(In mean, In covariance) {
  constexpr std::string_view name = "multivariate_normal";
  const Argument centre = mean_beside(name, mean, covariance);
  return Distribution(
      {.name = name,
       .arguments = {centre, {"covariance", covariance, Range::any, 2}},
       .log_density = [](In x, Given p) { return normal_by_covariance(x - p[0], p[1]); },
       .draw = [](const Variates& source,
                  Given p) { return draw_by_factor(source, p[0], linalg::cholesky(p[1])); },
       .event_shape = {covariance.shape(-1)}});
}

Distribution multivariate_normal_cholesky(In mean, In factor) {
  constexpr std::string_view name = "multivariate_normal_cholesky";
  const Argument centre = mean_beside(name, mean, factor);
  return Distribution(
      {.name = name,
       .arguments = {centre, {"factor", factor, Range::any, 2}},
       .log_density = [](In x, Given p) { return normal_by_factor(x - p[0], p[1]); },
       .draw = [](const Variates& source,
                  Given p) { return draw_by_factor(source, p[0], tril(p[1])); },
       .event_shape = {factor.shape(-1)},
       .requirement =
           [](Given p) {
             return Requirement{"the diagonal of the factor must be positive",
                                !all(diagonal(p[1]) > 0, -1)};
           }});
}

Distribution lkj_cholesky(std::int64_t size, In concentration) {
  if (size < 1) detail::fail<ValueError>("lkj_cholesky: the size must be positive, not {}", size);
  const auto log_density = [size](In x, Given p) {
    const Tensor on_device = p[0].to(x.device());
    // The first row is always 1, and has no term.
    const Tensor powers = slice_axis(2 * lkj_row_shapes(size, on_device, x.device()) - 2, -1, {1});
    return sum(powers * log(slice_axis(diagonal(x), -1, {1})), -1) -
           lkj_log_volume(size, on_device);
  };
  // Each row is the direction of some normal variables and the root of a chi-square one.
  const auto draw = [size](const Variates& source, Given p) {
    const Variates rows = source.with_axis(size);
    const Tensor log_halves = rows.log_gamma(lkj_row_shapes(size, p[0], source.device));
    const Tensor roots = maximum(exp(0.5 * (log_halves + std::numbers::ln2)), 0x1p-500);
    const Tensor lower = tril(rows.with_axis(size).normal(), -1) + detail::diagonal_matrices(roots);
    return lower / sqrt(sum(square(lower), -1, {.keepdims = true}));
  };
  return Distribution({.name = "lkj_cholesky",
                       .arguments = {{"concentration", concentration, Range::positive}},
                       .log_density = log_density,
                       .draw = draw,
                       .outside = no_correlation_factor,
                       .event_shape = {size, size}});
}

}  // namespace bk::stats

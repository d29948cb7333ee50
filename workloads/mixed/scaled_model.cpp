#include "scaled_model.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "bk/bk.hpp"

namespace bk::workloads {
namespace {

/// A negative binomial of this shape is a Poisson in all but name, and a greater one would lose its
/// likelihood in rounding.
constexpr double max_shape = 1e6;

Tensor inverse_of_upper(const Tensor& upper) {
  return linalg::solve_triangular(upper, eye(upper.shape(0), float64, upper.device()));
}

}  // namespace

ScaledModel::ScaledModel(const Backend& precise, const MixedDesign& design)
    : backend(precise), family(design.family), rows(design.fixed.shape(0)) {
  if (rows <= design.fixed.shape(1) - (has_dispersion(family) ? 0 : 1) || rows == 0)
    throw ValueError(
        fmt::format("{} rows are too few for {} fixed effects", rows, design.fixed.shape(1)));
  scale_fixed(design);
  scale_random(design);
  variance_count += has_dispersion(family) ? 1 : 0;
}

void ScaledModel::scale_fixed(const MixedDesign& design) {
  response.emplace(backend, design);
  const Tensor columns = backend.bk_cast(design.fixed);
  const auto [orthonormal, upper] = linalg::qr(columns);
  if (any(abs(diagonal(upper)) <= 1e-12 * linalg::vector_norm(columns, 0)).item<bool>())
    throw ValueError("the matrix of fixed effects is rank-deficient");
  const double root_rows = std::sqrt(static_cast<double>(rows));
  fixed = contiguous(matrix_transpose(orthonormal) * root_rows);

  // Least squares give the first beta.
  const Tensor offset =
      design.offset.has_value() ? backend.bk_cast(design.offset) : backend.bk_zeros({rows});
  const Tensor target = response->rough_predictor() - offset;
  const Tensor gamma = matmul(fixed, target) / rows, fitted = matmul(gamma, fixed);
  const Tensor to_beta = inverse_of_upper(upper) * root_rows;
  first_beta = matmul(to_beta, gamma);
  base = offset + fitted;
  if (family == Family::gaussian) {
    scale = linalg::vector_norm(target - fitted).item<double>() / root_rows;
    if (!(scale > 1e-13 * max(abs(target)).item<double>()))
      throw ValueError(
          "the fixed effects fit the response exactly, so there is no variance to estimate");
    MixedDesign residual = design;
    residual.response = (target - fitted) / scale;
    response.emplace(backend, residual);
    base = 0;
  }
  gamma_to_beta = to_beta * scale;
}

void ScaledModel::scale_random(const MixedDesign& design) {
  std::vector<std::vector<std::size_t>> terms_of;  // For each factor.
  std::vector<GroupingFactor> found;
  for (std::size_t i = 0; i < design.terms.size(); ++i) {
    const RandomTerm& term = design.terms[i];
    GroupingFactor factor{term.level.to_vector<std::int64_t>(), std::ssize(term.levels), 0};
    if (std::ranges::count(factor.level, -1) != 0)
      throw ValueError("to fit a model, each row must have a level of " + term.group);
    const auto same =
        std::ranges::find_if(found,
                             [&](const GroupingFactor& known) {
                               return known.levels == factor.levels && known.level == factor.level;
                             }) -
        found.begin();
    if (same == std::ssize(found)) {
      found.push_back(std::move(factor));
      terms_of.emplace_back();
    }
    found[same].width += term.columns.shape(1);
    terms_of[same].push_back(i);
  }
  std::vector<std::size_t> order(found.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](std::size_t i) { return found[i].levels * found[i].width; });

  std::vector<Tensor> blocks;
  std::int64_t columns = 0;
  terms.resize(design.terms.size());
  for (const std::size_t number : order) {
    for (const std::size_t i : terms_of[number]) {
      const Tensor given = backend.bk_cast(design.terms[i].columns);
      const std::int64_t width = given.shape(1), levels = found[number].levels;
      // The ridge keeps a column that is 0, or a copy of another, from stopping the fit.
      const Tensor squares = matmul(matrix_transpose(given), given) / rows;
      const Tensor ridge = where(diagonal(squares) == 0, 1, 1e-13 * diagonal(squares));
      const Tensor whitening =
          inverse_of_upper(linalg::cholesky(squares + diag(ridge), {.upper = true}));
      blocks.push_back(matrix_transpose(matmul(given, whitening)));
      terms[i] = {std::ssize(factors), columns, effect_count, variance_count, width, levels,
                  whitening * scale};
      columns += width;
      effect_count += width * levels;
      variance_count += width * (width + 1) / 2;
    }
    factors.push_back(std::move(found[number]));
  }
  // A model with no random effects gets one that no row depends on, and so needs no code of its
  // own.
  if (factors.empty()) {
    factors.push_back({std::vector<std::int64_t>(rows), 1, 1});
    blocks.push_back(backend.bk_zeros({1, rows}));
    columns = effect_count = 1;
  }
  random = concat(blocks);

  std::vector<std::int64_t> places(columns * columns, -1);
  for (const Term& term : terms) {
    std::int64_t next = term.first_parameter;
    for (std::int64_t row = term.first_column; row < term.first_column + term.width; ++row) {
      for (std::int64_t column = term.first_column; column <= row; ++column)
        places[row * columns + column] = next++;
    }
  }
  lambda_places_ = asarray(places, {columns, columns}, backend);
}

Tensor ScaledModel::lambda(const Tensor& variances) const {
  if (terms.empty()) return backend.bk_zeros({1, 1});
  return where(lambda_places_ < 0, 0,
               take(sinh(slice(variances, {{0, variance_count}})), lambda_places_));
}

Tensor ScaledModel::dispersion(const Tensor& variances) const {
  if (!has_dispersion(family)) return {};
  const Tensor logarithm = variances[variance_count - 1];
  return family == Family::negative_binomial ? 1 / (exp(-logarithm) + 1 / max_shape)
                                             : exp(logarithm);
}

Tensor ScaledModel::covariance_factor(const Term& term, const Tensor& variances) const {
  return matmul(term.to_units, slice(lambda(variances), {term.columns(), term.columns()}));
}

Tensor ScaledModel::effects_of(const Term& term, const Tensor& all) {
  Shape shape = all.shape();
  shape[shape.size() - 1] = term.width;
  shape.push_back(term.levels);
  return reshape(
      slice_axis(all, -1, {term.first_effect, term.first_effect + term.width * term.levels}),
      shape);
}

}  // namespace bk::workloads

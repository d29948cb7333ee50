// What a fitted model says of each row: predictions, residuals and log-likelihoods.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "bk/bk.hpp"
#include "estimates.hpp"

namespace bk::workloads {
namespace formulas {
namespace {

constexpr std::int64_t max_block_elements = std::int64_t{1} << 21;

/// Calls `visit` on runs of the rows that are short enough to hold a number for each draw of each.
template <class Visit>
void for_each_block(const MixedModel& model, const MixedDesign& design, const Visit& visit) {
  const std::int64_t rows = design.fixed.shape(0),
                     each = model.method == Method::nuts ? model.parameters.beta.shape(0)
                                                         : design.fixed.shape(1) + 1,
                     length = std::max<std::int64_t>(max_block_elements / each, 1);
  MixedDesign block = design;
  block.sharded = false;
  for (std::int64_t start = 0; start < rows; start += length) {
    const auto cut = [&](const Tensor& x) {
      return x.has_value() ? slice_axis(x, 0, {start, std::min(start + length, rows)}) : x;
    };
    block.response = cut(design.response);
    block.trials = cut(design.trials);
    block.offset = cut(design.offset);
    block.fixed = cut(design.fixed);
    for (std::size_t t = 0; t < design.terms.size(); ++t) {
      block.terms[t].level = cut(design.terms[t].level);
      block.terms[t].columns = cut(design.terms[t].columns);
    }
    visit(block);
  }
}

void append(std::vector<double>& list, const Tensor& more) {
  const std::vector<double> values = more.to_vector<double>();
  list.insert(list.end(), values.begin(), values.end());
}

/// With no `lines`, and with no interval unless it is `bounded`.
Predictions means_of(const MixedModel& model, const MixedDesign& design, bool bounded) {
  MixedParameters parameters = model.parameters;
  if (design.terms.empty()) parameters.terms.clear();
  Predictions result;
  for_each_block(model, design, [&](const MixedDesign& block) {
    const Tensor predictor = linear_predictor(model.design.backend(), block, parameters),
                 means = inverse_link(design.family, predictor);
    const bool sampled = model.method == Method::nuts;
    append(result.linear_predictor, sampled ? mean(predictor, 0) : predictor);
    append(result.estimate, sampled ? mean(means, 0) : means);
    if (!bounded) return;
    if (!sampled) {
      const Tensor reach =
          normal_reach * sqrt(sum(matmul(block.fixed, model.covariance) * block.fixed, 1));
      append(result.lower, inverse_link(design.family, predictor - reach));
      append(result.upper, inverse_link(design.family, predictor + reach));
      return;
    }
    std::vector<double> draws = matrix_transpose(means).to_vector<double>();
    for (std::span<double> rest = draws; !rest.empty(); rest = rest.subspan(means.shape(0))) {
      const auto [lower, upper] = central_interval(rest.first(means.shape(0)));
      result.lower.push_back(lower);
      result.upper.push_back(upper);
    }
  });
  return result;
}

/// Of a response with this mean. For a binomial, of one trial.
double variance_at(Family family, double mean, double dispersion) {
  switch (family) {
    case Family::gaussian: return dispersion * dispersion;
    case Family::binomial:
    case Family::binomial_probit: return mean * (1 - mean);
    case Family::poisson: return mean;
    case Family::negative_binomial: return mean + mean * mean / dispersion;
    case Family::gamma: break;
  }
  return mean * mean / dispersion;
}

/// The rows of all ranks, along the last axis, in the order of the file.
Tensor in_file_order(const DesignRows& rows, const Tensor& own) {
  const Tensor lines = distributed::all_gather(asarray(rows.lines, own.device()));
  return take(distributed::all_gather(own, -1), argsort(lines), -1);
}

}  // namespace
}  // namespace formulas

Predictions MixedModel::predict(const Table& table, bool with_group_effects) const {
  return predict(design.new_rows(table, with_group_effects));
}

Predictions MixedModel::predict(const DesignRows& rows) const {
  Predictions predictions = formulas::means_of(*this, rows.design, true);
  predictions.lines = rows.lines;
  return predictions;
}

Residuals MixedModel::residuals() const {
  const DesignRows& rows = design.rows();
  const MixedDesign& data = rows.design;
  Residuals result{rows.lines,
                   data.response.to_vector<double>(),
                   formulas::means_of(*this, data, false).estimate,
                   {},
                   {}};
  const std::vector<double> trials = data.trials.has_value()
                                         ? data.trials.to_vector<double>()
                                         : std::vector<double>(rows.lines.size(), 1);
  const double dispersion = has_dispersion(data.family) ? variance_components.back().estimate : 1;
  for (std::size_t row = 0; row < trials.size(); ++row) {
    result.observed[row] /= trials[row];
    const double residual = result.observed[row] - result.fitted[row],
                 variance = formulas::variance_at(data.family, result.fitted[row], dispersion);
    result.residual.push_back(residual);
    result.pearson.push_back(residual == 0 ? 0 : residual / std::sqrt(variance / trials[row]));
  }
  if (!data.sharded) return result;
  for (auto* column : {&result.observed, &result.fitted, &result.residual, &result.pearson})
    *column = formulas::in_file_order(rows, asarray(*column)).to_vector<double>();
  result.lines = formulas::in_file_order(rows, asarray(rows.lines)).to_vector<std::int64_t>();
  return result;
}

Tensor MixedModel::log_likelihood_draws() const {
  if (method != Method::nuts)
    throw ValueError("log_likelihood_draws: only the method nuts has draws");
  const DesignRows& rows = design.rows();
  const std::int64_t count = parameters.beta.shape(0);
  check_log_likelihood_size(count, rows.count);
  std::vector<Tensor> blocks{zeros({count, 0}, float64, design.backend())};
  formulas::for_each_block(*this, rows.design, [&](const MixedDesign& block) {
    blocks.push_back(row_log_likelihoods(design.backend(), block, parameters));
  });
  const Tensor own = concat(blocks, 1);
  return reshape(rows.design.sharded ? formulas::in_file_order(rows, own) : own,
                 {samples.draws.shape(0), samples.draws.shape(1), rows.count});
}

void check_log_likelihood_size(std::int64_t draws, std::int64_t rows) {
  constexpr std::int64_t limit = std::int64_t{1} << 29;
  if (rows > 0 && draws > limit / rows)
    throw ValueError(fmt::format(
        "{} draws times {} rows are more log-likelihoods than the limit of {}. Take fewer draws",
        draws, rows, limit));
}

}  // namespace bk::workloads

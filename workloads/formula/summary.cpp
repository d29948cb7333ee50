// A fitted model as text for people.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "bk/workloads/mixed_model.hpp"

namespace bk::workloads {
namespace formulas {
namespace {

using TextRow = std::vector<std::string>;

std::string without_controls(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char c) { return c < ' ' || c == 0x7f; }, ' ');
  return text;
}

/// The first column is set to the left, and the figures to the right.
std::string aligned(const std::vector<TextRow>& rows) {
  std::vector<std::size_t> widths(rows[0].size());
  for (const TextRow& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const TextRow& row : rows) {
    text += fmt::format("\n{:<{}}", without_controls(row[0]), widths[0]);
    for (std::size_t i = 1; i < row.size(); ++i) text += fmt::format("  {:>{}}", row[i], widths[i]);
  }
  return text + '\n';
}

/// With the decimals that show `digits` of `spread`. A dash stands for what is not known.
std::string figure(double value, double spread, int digits) {
  if (std::isnan(value)) return "-";
  const double decimals = digits - 1 - std::floor(std::log10(spread));
  if (!(decimals >= -4 && decimals <= 9) || std::abs(value) >= 1e12)
    return fmt::format("{:.5g}", value);
  return fmt::format("{:.{}f}", value, std::max(static_cast<int>(decimals), 0));
}

/// `first` is the place of the first estimate in a draw. If they are `tested`, a fit by likelihood
/// shows Wald's test of each against 0.
std::string estimate_table(const MixedModel& model, const std::string& title,
                           const std::vector<Estimate>& estimates, std::size_t first, bool tested) {
  if (estimates.empty()) return "";
  const bool sampled = model.method == Method::nuts;
  std::vector<TextRow> rows{
      {title, sampled ? "mean" : "estimate", sampled ? "sd" : "std. error", "2.5%", "97.5%"}};
  if (sampled) rows[0].insert(rows[0].end(), {"R-hat", "bulk ESS", "tail ESS"});
  if (tested && !sampled) rows[0].insert(rows[0].end(), {"z", "p"});
  for (const Estimate& estimate : estimates) {
    TextRow& row = rows.emplace_back(TextRow{estimate.name});
    for (const double value :
         {estimate.estimate, estimate.standard_error, estimate.lower, estimate.upper})
      row.push_back(figure(value, estimate.standard_error, sampled ? 3 : 4));
    if (sampled) {
      const mcmc::Summary& summary = model.summaries[first++];
      row.insert(row.end(), {figure(summary.r_hat, 1, 4), figure(summary.ess_bulk, 1, 1),
                             figure(summary.ess_tail, 1, 1)});
    } else if (tested) {
      const double z = estimate.estimate / estimate.standard_error,
                   p = std::erfc(std::abs(z) / std::sqrt(2));
      row.insert(row.end(), {figure(z, 1, 3), p < 1e-4 ? "<0.0001" : figure(p, 1, 5)});
    }
  }
  return aligned(rows);
}

std::string data_line(const DesignRows& rows) {
  std::vector<std::string> parts{fmt::format("{} observations", rows.count)};
  if (rows.dropped > 0) parts[0] += fmt::format(" ({} more dropped)", rows.dropped);
  for (const RandomTerm& term : rows.design.terms) {
    const std::string part = fmt::format("{} groups of {}", term.levels.size(), term.group);
    if (std::ranges::count(parts, part) == 0) parts.push_back(part);
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string fit_line(const MixedModel& model) {
  std::string line =
      model.method == Method::nuts
          ? fmt::format("{} x {} draws, with {} divergent", model.samples.draws.shape(0),
                        model.samples.draws.shape(1), model.divergences)
          : fmt::format("{}log-likelihood {:.4f}, AIC {:.2f}, BIC {:.2f}",
                        model.method == Method::reml ? "restricted " : "", model.log_likelihood,
                        model.aic, model.bic);
  for (const auto& [holds, words] : {std::pair(!model.converged, "not converged"),
                                     {model.singular, "singular"},
                                     {model.separated, "separated"},
                                     {!model.design.aliased().empty(), "rank-deficient"}}) {
    if (holds) line += fmt::format("; {}", words);
  }
  return line;
}

}  // namespace
}  // namespace formulas

std::string MixedModel::summary() const {
  using namespace formulas;
  const MixedDesign& data = design.rows().design;
  const bool laplace =
      method != Method::nuts && data.family != Family::gaussian && !data.terms.empty();
  std::string text = fmt::format(
      "{}\n{} family with the {} link, by {}{}\n{}\n{}\n",
      without_controls(design.formula().text()), family_name(data.family), link_name(data.family),
      method_name(method), laplace ? " with Laplace's approximation" : "",
      without_controls(data_line(design.rows())), fit_line(*this));
  text += estimate_table(*this, "Fixed effects", fixed_effects, 0, true);
  text += estimate_table(*this, "Variance components", variance_components, fixed_effects.size(),
                         false);
  if (!design.codings().empty()) text += '\n';
  for (const std::string& coding : design.codings()) text += without_controls(coding) + '\n';
  return text;
}

std::string MixedModel::group_summary() const {
  std::string text;
  std::size_t first = fixed_effects.size() + variance_components.size();
  for (const auto& [group, coefficient, levels] : group_effects) {
    text += formulas::estimate_table(*this, fmt::format("{} | {}", coefficient, group), levels,
                                     first, false);
    first += levels.size();
  }
  return text;
}

}  // namespace bk::workloads

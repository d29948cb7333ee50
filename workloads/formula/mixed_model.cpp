// The entry of a fit, and what its two kinds share.

#include "bk/workloads/mixed_model.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "estimates.hpp"

namespace bk::workloads {
namespace formulas {

std::vector<Component> variance_components_of(const MixedDesign& design) {
  std::vector<Component> components;
  for (const RandomTerm& term : design.terms) {
    const std::vector<std::string>& names = term.coefficients;
    for (const std::string& name : names)
      components.push_back({fmt::format("sd({} | {})", name, term.group), Range::positive});
    for (const std::size_t place : correlation_places(std::ssize(names)))
      components.push_back({fmt::format("cor({}, {} | {})", names[place / names.size()],
                                        names[place % names.size()], term.group),
                            Range::correlation});
  }
  if (has_dispersion(design.family))
    components.push_back(
        {design.family == Family::gaussian ? "sd_residual" : "shape", Range::positive});
  return components;
}

std::vector<std::int64_t> correlation_places(std::int64_t coefficients) {
  std::vector<std::int64_t> places;
  for (std::int64_t row = 0; row < coefficients; ++row) {
    for (std::int64_t column = row + 1; column < coefficients; ++column)
      places.push_back(row * coefficients + column);
  }
  return places;
}

std::pair<double, double> central_interval(std::span<double> draws) {
  if (std::ranges::any_of(draws, [](double x) { return std::isnan(x); })) return {NAN, NAN};
  const auto quantile_at = [&](double share) {
    const double place = share * static_cast<double>(draws.size() - 1);
    const auto below = draws.begin() + static_cast<std::ptrdiff_t>(place);
    std::nth_element(draws.begin(), below, draws.end());
    if (below + 1 == draws.end()) return *below;
    return std::lerp(*below, *std::min_element(below + 1, draws.end()), place - std::floor(place));
  };
  return {quantile_at(0.025), quantile_at(0.975)};
}

std::string listed(const std::vector<std::string>& names) {
  constexpr std::size_t max_listed = 10;
  std::vector<std::string> shown;
  for (std::size_t i = 0; i < std::min(names.size(), max_listed); ++i)
    shown.push_back(quoted_text(names[i]));
  return fmt::format(
      "{}{}", fmt::join(shown, ", "),
      names.size() > max_listed ? fmt::format(" and {} more", names.size() - max_listed) : "");
}

void report_separation(MixedModel& model, const std::vector<std::int64_t>& places) {
  model.separated = !places.empty();
  if (!model.separated) return;
  std::vector<std::string> names;
  for (const std::int64_t place : places)
    names.push_back(model.design.rows().design.coefficients[place]);
  model.warnings.push_back(fmt::format(
      "the data is separated: some rows are predicted perfectly, and the likelihood keeps rising "
      "as {} {} to infinity. {}",
      listed(names), names.size() == 1 ? "goes" : "go",
      model.method == Method::nuts
          ? "Only the priors hold such estimates, so they depend on the priors' scales"
          : "Such estimates and their standard errors mean nothing. Drop or merge the predictor, "
            "or "
            "use the method nuts, whose priors keep them finite"));
}

namespace {

constexpr std::array<std::string_view, 3> method_names{"nuts", "reml", "ml"};

/// What is wrong with the model, whatever its estimates turn out to be.
void check_design(MixedModel& model) {
  const DesignRows& rows = model.design.rows();
  const MixedDesign& design = rows.design;
  if (const std::vector<std::string>& aliased = model.design.aliased(); !aliased.empty())
    model.warnings.push_back(fmt::format(
        "the fixed effects are rank-deficient: {} {} dropped, as the columns before {} already "
        "account for {}",
        listed(aliased), aliased.size() == 1 ? "is" : "are", aliased.size() == 1 ? "it" : "them",
        aliased.size() == 1 ? "it" : "them"));
  if (design.coefficients.empty() && design.terms.empty() && !has_dispersion(design.family))
    throw ValueError("the model has no parameter to estimate");
  if (design.family != Family::gaussian) return;

  const auto object = [&](const std::string& problem) {
    if (model.method != Method::nuts) throw ValueError(problem);
    model.warnings.push_back(problem + ", but for the priors");
  };
  if (std::ssize(design.coefficients) >= rows.count)
    object(
        fmt::format("there are {} fixed effects and only {} rows, so nothing tells the residual sd",
                    design.coefficients.size(), rows.count));
  for (const RandomTerm& term : design.terms) {
    if (std::ssize(term.levels) == rows.count)
      object(fmt::format(
          "each group of {} has one row, so nothing tells its effects from the residuals",
          quoted_text(term.group)));
  }
}

}  // namespace
}  // namespace formulas

Method method_named(std::string_view name) {
  const auto* found = std::ranges::find(formulas::method_names, name);
  if (found == formulas::method_names.end())
    throw ValueError("the method must be nuts, reml or ml, and not " + quoted_text(name));
  return static_cast<Method>(found - formulas::method_names.begin());
}

std::string method_name(Method method) {
  return std::string(formulas::method_names.at(static_cast<std::size_t>(method)));
}

MixedModel fit_mixed_model(const Backend& backend, std::string_view formula, const Table& table,
                           Family family, const MixedOptions& options) {
  return fit_mixed_model(FormulaDesign(backend, Formula(formula), table, family), options);
}

MixedModel fit_mixed_model(const FormulaDesign& design, const MixedOptions& options) {
  MixedModel model{design, options.method};
  formulas::check_design(model);
  (options.method == Method::nuts ? formulas::fit_by_sampling : formulas::fit_by_likelihood)(
      model, options);
  return model;
}

}  // namespace bk::workloads

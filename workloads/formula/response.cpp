// The families, and the responses that each can have.

#include "response.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "bk/workloads/formula.hpp"

namespace bk::workloads {
namespace {

struct FamilyNames {
  Family family;
  std::string_view name;
  std::string_view link;
};

constexpr std::array<FamilyNames, 6> families{
    {{Family::gaussian, "gaussian", "identity"},
     {Family::binomial, "binomial", "logit"},
     {Family::binomial_probit, "binomial", "probit"},
     {Family::poisson, "poisson", "log"},
     {Family::negative_binomial, "negative-binomial", "log"},
     {Family::gamma, "gamma", "log"}}};

const FamilyNames& names_of(Family family) {
  return *std::ranges::find(families, family, &FamilyNames::family);
}

}  // namespace

Family family_named(std::string_view name, std::string_view link) {
  if (name == "probit" && (link.empty() || link == name)) return Family::binomial_probit;
  if (name == "negative_binomial") name = "negative-binomial";
  std::vector<std::string_view> links(name == "probit" ? 1 : 0, "probit");
  for (const FamilyNames& entry : families) {
    if (entry.name != name) continue;
    if (link.empty() || link == entry.link) return entry.family;
    links.push_back(entry.link);
  }
  if (links.empty())
    throw ValueError(fmt::format(
        "the family must be gaussian, binomial, probit, poisson, negative-binomial or gamma, and "
        "not {}",
        quoted_text(name)));
  throw ValueError(fmt::format("the link of the {} family must be {}, and not {}", name,
                               fmt::join(links, " or "), quoted_text(link)));
}

std::string family_name(Family family) { return std::string(names_of(family).name); }
std::string link_name(Family family) { return std::string(names_of(family).link); }

namespace formulas {
namespace {

/// Each number must pass `test`, for which `rule` is the words.
template <class Test>
void require(const Frame& frame, const Numbers& numbers, const Node& node, const Test& test,
             const std::string& rule) {
  const auto odd = std::ranges::find_if_not(numbers, test);
  if (odd != numbers.end())
    frame.fail(odd - numbers.begin(),
               fmt::format("{} is {}, and {}", quoted_text(spelled(node)), *odd, rule));
}

/// Arithmetic such as `share * trials` may miss a whole number by rounding.
Numbers counts_of(Evaluator& evaluator, const Node& node, Family family) {
  Numbers counts = evaluator.numbers(node);
  const auto is_count = [](double y) { return y > -0.5 && std::abs(y - std::round(y)) < 1e-8; };
  require(evaluator.frame, counts, node, is_count,
          fmt::format("the {} family needs whole numbers from 0", family_name(family)));
  for (double& count : counts) count = std::abs(std::round(count));
  return counts;
}

Response binomial_response(Evaluator& evaluator, const Node& node) {
  const Frame& frame = evaluator.frame;
  if (node.is_call_of("cbind")) {
    Numbers successes = counts_of(evaluator, node.operands[0], Family::binomial),
            trials = counts_of(evaluator, node.operands[1], Family::binomial);
    std::ranges::transform(trials, successes, trials.begin(), std::plus());
    return {std::move(successes), std::move(trials)};
  }
  Variable variable = evaluator.value(node);
  if (!variable.is_factor()) {
    Numbers values = evaluator.numbers(node);
    require(
        frame, values, node, [](double y) { return y == 0 || y == 1; },
        "the binomial family needs 0 and 1, two labels, or cbind(successes, failures)");
    return {std::move(values)};
  }
  if (variable.levels.size() != 2) variable = frame.without_unused_levels(std::move(variable));
  if (const std::size_t count = variable.levels.size(); count != 2) {
    Labels shown;
    for (std::size_t i = 0; i < std::min<std::size_t>(count, 6); ++i)
      shown.push_back(i < 5 ? quoted_text(variable.levels[i]) : "...");
    frame.fail(fmt::format("a binomial response needs two labels, and {} has {}: {}",
                           quoted_text(spelled(node)), count, fmt::join(shown, ", ")));
  }
  return {.values = {variable.codes.begin(), variable.codes.end()},
          .coding = fmt::format("A success is {}.", quoted_text(variable.levels[1]))};
}

}  // namespace

Response read_response(Evaluator& evaluator, const Node& node, Family family) {
  if (family == Family::binomial || family == Family::binomial_probit)
    return binomial_response(evaluator, node);
  if (node.is_call_of("cbind"))
    evaluator.fail(node.position, "cbind(successes, failures) needs the binomial family");
  if (family == Family::poisson || family == Family::negative_binomial)
    return {counts_of(evaluator, node, family)};

  const Frame& frame = evaluator.frame;
  Numbers values = evaluator.numbers(node);
  if (family == Family::gamma)
    require(
        frame, values, node, [](double y) { return y > 0; },
        "the gamma family needs numbers above 0");
  Numbers extremes;
  if (!values.empty()) extremes = {std::ranges::min(values), std::ranges::max(values)};
  extremes = frame.distinct(extremes);
  if (extremes.size() == 1)
    frame.fail(
        fmt::format("the response {} is {} in every row", quoted_text(spelled(node)), extremes[0]));
  return {std::move(values)};
}

}  // namespace formulas
}  // namespace bk::workloads

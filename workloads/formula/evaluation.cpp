#include "evaluation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "functions.hpp"

namespace bk::workloads::formulas {
namespace {

Variable numeric(Numbers numbers) {
  Variable variable;
  variable.columns.push_back(std::move(numbers));
  return variable;
}

Variable logical(const Numbers& truths) {
  Variable variable{.levels = {"FALSE", "TRUE"}};
  variable.codes.reserve(truths.size());
  for (const double truth : truths) variable.codes.push_back(truth != 0 ? 1 : 0);
  return variable;
}

using Binary = double (*)(double, double);

Binary binary_function(const std::string& symbol) {
  static const std::map<std::string, Binary> all{
      {"+", [](double a, double b) { return a + b; }},
      {"-", [](double a, double b) { return a - b; }},
      {"*", [](double a, double b) { return a * b; }},
      {"/", [](double a, double b) { return a / b; }},
      {"^", [](double a, double b) { return std::pow(a, b); }},
      {"<", [](double a, double b) -> double { return a < b; }},
      {">", [](double a, double b) -> double { return a > b; }},
      {"<=", [](double a, double b) -> double { return a <= b; }},
      {">=", [](double a, double b) -> double { return a >= b; }},
      {"==", [](double a, double b) -> double { return a == b; }},
      {"!=", [](double a, double b) -> double { return a != b; }},
      {"&", [](double a, double b) -> double { return a != 0 && b != 0; }},
      {"|", [](double a, double b) -> double { return a != 0 || b != 0; }}};
  return all.at(symbol);
}

/// The place of each of `labels` among `levels`, or -1. Numbers match by value, as 2 and 2.0 do.
Codes places_among(const Labels& labels, const Labels& levels) {
  std::unordered_map<std::string_view, std::int64_t> by_text;
  std::unordered_map<double, std::int64_t> by_value;
  for (std::int64_t place = 0; place < std::ssize(levels); ++place) {
    by_text.emplace(levels[place], place);
    if (const auto value = number_in(levels[place])) by_value.emplace(*value, place);
  }
  Codes places;
  for (const std::string& label : labels) {
    const auto same = by_text.find(label);
    const auto equal = by_value.find(number_in(label).value_or(NAN));
    places.push_back(same != by_text.end()     ? same->second
                     : equal != by_value.end() ? equal->second
                                               : -1);
  }
  return places;
}

void check_finite(const Frame& frame, const Numbers& numbers, const Node& node) {
  const auto odd = std::ranges::find_if(numbers, [](double x) { return !std::isfinite(x); });
  if (odd != numbers.end())
    frame.fail(odd - numbers.begin(), fmt::format("{} is {}", quoted_text(spelled(node)),
                                                  std::isnan(*odd) ? "not a number" : "infinite"));
}

}  // namespace

Numbers Evaluator::numbers(const Node& node) { return as_numbers(value(node), node); }

Variable Evaluator::value(const Node& node) {
  Variable variable = evaluate(node);
  for (const Numbers& column : variable.columns) check_finite(frame, column, node);
  return variable;
}

Variable Evaluator::predictor(const Node& node) {
  Variable variable = value(node);
  if (learning ? variable.is_factor() : learned.levels.contains(spelled(node)))
    return with_fitted_levels(as_factor(std::move(variable), node), node, false);
  return variable.is_factor() ? numeric(as_numbers(std::move(variable), node))
                              : std::move(variable);
}

Variable Evaluator::grouping(const Node& node) {
  return with_fitted_levels(as_factor(evaluate(node), node), node, true);
}

Variable Evaluator::with_fitted_levels(Variable factor, const Node& node, bool allows_new) {
  // A column may be a group in one term and a number in another.
  const std::string name = spelled(node), key = allows_new ? "| " + name : name;
  if (learning) {
    factor = frame.without_unused_levels(std::move(factor));
    learned.levels[key] = factor.levels;
    return factor;
  }
  const Labels& levels = learned.levels.at(key);
  const Codes places = places_among(factor.levels, levels);
  for (std::size_t row = 0; row < frame.size(); ++row) {
    std::int64_t& code = factor.codes[row];
    if (places[code] < 0 && !allows_new)
      frame.fail(row, fmt::format("{} has the level {}, which the fitted data does not have",
                                  quoted_text(name), quoted_text(factor.levels[code])));
    code = places[code];
  }
  factor.levels = levels;
  return factor;
}

Numbers Evaluator::as_numbers(Variable variable, const Node& node) const {
  if (variable.columns.size() > 1) fail(node.position, "poly() can only be a term of its own");
  if (!variable.is_factor()) return std::move(variable.columns[0]);
  // As R, pandas and others write them.
  static const std::map<std::string, double> truths{{"FALSE", 0}, {"False", 0}, {"false", 0},
                                                    {"TRUE", 1},  {"True", 1},  {"true", 1}};
  Numbers numbers(frame.size());
  for (std::size_t row = 0; row < numbers.size(); ++row) {
    const std::string& label = variable.levels[variable.codes[row]];
    const auto truth = truths.find(label);
    if (truth == truths.end())
      frame.fail(row, fmt::format("{} is needed as a number, and is the label {}",
                                  quoted_text(spelled(node)), quoted_text(label)));
    numbers[row] = truth->second;
  }
  return numbers;
}

Variable Evaluator::as_factor(Variable variable, const Node& node) const {
  if (variable.is_factor()) return variable;
  const Numbers numbers = as_numbers(std::move(variable), node);
  check_finite(frame, numbers, node);
  const Numbers values = frame.distinct(numbers);
  Variable factor;
  // Adding 0 turns -0 into 0.
  for (const double number : values) factor.levels.push_back(fmt::format("{}", number + 0.0));
  factor.codes.reserve(numbers.size());
  for (const double number : numbers)
    factor.codes.push_back(std::ranges::lower_bound(values, number) - values.begin());
  return factor;
}

Variable Evaluator::evaluate(const Node& node) {
  switch (node.kind) {
    case Syntax::name: return frame.column(node.text);
    case Syntax::number: return numeric(Numbers(frame.size(), node.value));
    case Syntax::text: return {.levels = {node.text}, .codes = Codes(frame.size())};
    case Syntax::parentheses: return evaluate(node.operands[0]);
    case Syntax::call: return call(node);
    case Syntax::chain:
      return std::ranges::count(node.operands, Syntax::text, &Node::kind) > 0
                 ? comparison_with_text(node)
                 : arithmetic(node);
    case Syntax::unary: break;
  }
  Numbers x = node.text == "!" ? numbers(node.operands[0]) : operand(node.operands[0]);
  if (node.text == "+") return numeric(std::move(x));
  for (double& number : x) number = node.text == "-" ? -number : number == 0 ? 1 : 0;
  return node.text == "-" ? numeric(std::move(x)) : logical(x);
}

Variable Evaluator::arithmetic(const Node& chain) {
  const bool gives_truth = chain.operators[0].symbol.find_first_of("+-*/^") == std::string::npos;
  // A comparison would hide a NaN.
  const auto read = [&](const Node& node) { return gives_truth ? numbers(node) : operand(node); };
  Numbers left = read(chain.operands[0]);
  for (std::size_t i = 0; i < chain.operators.size(); ++i)
    std::ranges::transform(left, read(chain.operands[i + 1]), left.begin(),
                           binary_function(chain.operators[i].symbol));
  return gives_truth ? logical(left) : numeric(std::move(left));
}

Variable Evaluator::comparison_with_text(const Node& chain) {
  const std::size_t text = chain.operands[1].kind == Syntax::text ? 1 : 0;
  const Node& other = chain.operands[1 - text];
  const Variable factor = as_factor(evaluate(other), other);
  const Codes places = places_among(factor.levels, {chain.operands[text].text});
  const bool wanted = chain.operators[0].symbol == "==";
  Numbers truths;
  for (const std::int64_t code : factor.codes)
    truths.push_back((places[code] == 0) == wanted ? 1 : 0);
  return logical(truths);
}

Variable Evaluator::call(const Node& node) {
  const Node& first = *argument(node, "x");
  if (const Elementwise function = elementwise_function(node.text)) {
    Numbers x = operand(first);
    std::ranges::transform(x, x.begin(), function);
    if (const Node* base = argument(node, "base"))
      std::ranges::transform(x, operand(*base), x.begin(),
                             [](double log, double of) { return log / std::log(of); });
    return numeric(std::move(x));
  }
  if (node.text == "I") return evaluate(first);
  if (node.text == "factor" || node.text == "as.factor") return as_factor(evaluate(first), first);
  if (node.text == "relevel") return releveled(node);
  return node.text == "poly" ? polynomials(node) : standardized(node);
}

Variable Evaluator::releveled(const Node& node) {
  const Node &first = *argument(node, "x"), &baseline = *argument(node, "ref");
  Variable factor = as_factor(evaluate(first), first);
  // New data gets the order of the fitted levels anyway, and need not have the baseline.
  if (!learning) return factor;
  factor = frame.without_unused_levels(std::move(factor));
  const std::int64_t place = places_among({baseline.text}, factor.levels)[0];
  if (place < 0)
    fail(baseline.position, fmt::format("{} has no level {}", quoted_text(spelled(first)),
                                        quoted_text(baseline.text)));
  const auto levels = factor.levels.begin();
  std::rotate(levels, levels + place, levels + place + 1);
  for (std::int64_t& code : factor.codes) code = code == place ? 0 : code < place ? code + 1 : code;
  return factor;
}

double Evaluator::mean_of(const Numbers& x) const {
  return frame.total(static_cast<double>(std::accumulate(x.begin(), x.end(), 0.0L))) /
         static_cast<double>(frame.count);
}

/// `scale`, `mean` and `sd`.
Variable Evaluator::standardized(const Node& node) {
  const auto is_on = [&](std::string_view option) {
    const Node* given = argument(node, option);
    return given == nullptr || given->value != 0;
  };
  Numbers x = numbers(*argument(node, "x"));
  Numbers& constants = learned.constants[spelled(node)];
  if (constants.empty()) {
    const double middle = is_on("center") ? mean_of(x) : 0, rows = static_cast<double>(frame.count);
    Numbers squares = x;
    for (double& number : squares) number = (number - middle) * (number - middle);
    constants = {middle, is_on("scale") ? std::sqrt(mean_of(squares) * rows / (rows - 1)) : 1};
  }
  const double centre = constants[0], spread = constants[1];
  if (node.text != "scale") return numeric(Numbers(x.size(), node.text == "sd" ? spread : centre));
  if (is_on("scale") && !(spread > 1e-14 * std::abs(centre)))
    fail(node.position, "this has only one value, so it cannot be scaled");
  for (double& number : x) number = (number - centre) / spread;
  return numeric(std::move(x));
}

/// Orthonormal over the fitted rows, by the recurrence of Stieltjes:
///
///     norm[k] p[k + 1] = (x - centre[k]) p[k] - norm[k - 1] p[k - 1]
Variable Evaluator::polynomials(const Node& node) {
  const auto degree = static_cast<std::size_t>(argument(node, "degree")->value);
  const Numbers x = numbers(*argument(node, "x"));
  if (learning && frame.distinct(x).size() <= degree)
    fail(node.position, "the degree must be less than the number of distinct values");
  // The first polynomial's value, and then a centre and a norm for each step.
  Numbers& constants = learned.constants[spelled(node)];
  if (learning) constants = {1 / std::sqrt(static_cast<double>(frame.count))};
  const auto inner = [&](const Numbers& a, const Numbers& b) {
    return frame.total(std::inner_product(a.begin(), a.end(), b.begin(), 0.0));
  };
  Variable result;
  Numbers before(x.size()), current(x.size(), constants[0]), next(x.size());
  for (std::size_t k = 0; k < degree; ++k) {
    for (std::size_t row = 0; row < x.size(); ++row) next[row] = x[row] * current[row];
    if (learning) constants.push_back(inner(next, current));
    for (std::size_t row = 0; row < x.size(); ++row)
      next[row] -= constants[2 * k + 1] * current[row] + constants[2 * k] * before[row];
    if (learning) constants.push_back(std::sqrt(inner(next, next)));
    for (double& number : next) number /= constants[2 * k + 2];
    before = std::exchange(current, next);
    result.columns.push_back(next);
  }
  return result;
}

}  // namespace bk::workloads::formulas

#include "functions.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "bk/table.hpp"

namespace bk::workloads::formulas {
namespace {

struct Signature {
  Elementwise apply = nullptr;
  std::vector<std::string_view> parameters = {"x"};
  std::size_t required = 1;
};

const std::map<std::string_view, Signature>& signatures() {
  static const std::map<std::string_view, Signature> all{
      {"I", {}},
      {"abs", {[](double x) { return std::abs(x); }}},
      {"as.factor", {}},
      {"ceiling", {[](double x) { return std::ceil(x); }}},
      {"cos", {[](double x) { return std::cos(x); }}},
      {"exp", {[](double x) { return std::exp(x); }}},
      {"factor", {}},
      {"floor", {[](double x) { return std::floor(x); }}},
      {"log", {[](double x) { return std::log(x); }, {"x", "base"}}},
      {"log10", {[](double x) { return std::log10(x); }}},
      {"log1p", {[](double x) { return std::log1p(x); }}},
      {"log2", {[](double x) { return std::log2(x); }}},
      {"mean", {}},
      {"poly", {nullptr, {"x", "degree"}, 2}},
      {"relevel", {nullptr, {"x", "ref"}, 2}},
      {"scale", {nullptr, {"x", "center", "scale"}}},
      {"sd", {}},
      {"sin", {[](double x) { return std::sin(x); }}},
      {"sqrt", {[](double x) { return std::sqrt(x); }}},
      {"tan", {[](double x) { return std::tan(x); }}},
      {"tanh", {[](double x) { return std::tanh(x); }}}};
  return all;
}

/// Whether an option has a value that can be used. Any other argument is an expression.
void check_argument(std::string_view formula, std::string_view parameter, const Node& node) {
  const bool number = node.kind == Syntax::number;
  if (parameter == "degree") {
    if (!number || node.value != std::floor(node.value) || node.value < 1 ||
        node.value > max_degree)
      fail_at(formula, node.position,
              fmt::format("the degree must be a whole number from 1 to {}", max_degree));
  } else if (parameter == "ref") {
    if (node.kind != Syntax::text)
      fail_at(formula, node.position, "the baseline must be a label in quotes");
  } else if (parameter == "center" || parameter == "scale") {
    if (!number || (node.text != "TRUE" && node.text != "FALSE"))
      fail_at(formula, node.position, fmt::format("{} must be TRUE or FALSE", parameter));
  } else {
    check_expression(formula, node);
  }
}

void check_call(std::string_view formula, const Node& call) {
  if (call.text == "offset")
    fail_at(formula, call.position, "an offset is added to the fixed effects, as + offset(x)");
  if (call.text == "cbind")
    fail_at(formula, call.position, "cbind(successes, failures) can only be the whole response");
  const auto found = signatures().find(call.text);
  if (found == signatures().end()) {
    std::vector<std::string_view> names;
    for (const auto& [name, signature] : signatures()) names.push_back(name);
    fail_at(formula, call.position,
            fmt::format("there is no function {}. The functions are {}, offset and cbind",
                        quoted_text(call.text), fmt::join(names, ", ")));
  }
  const auto& [apply, parameters, required] = found->second;
  std::size_t used = 0;
  bool complete = true;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const Node* given = argument(call, parameters[i]);
    complete = complete && (given != nullptr || i >= required);
    if (given == nullptr) continue;
    check_argument(formula, parameters[i], *given);
    ++used;
  }
  if (!complete || used != call.operands.size())
    fail_at(formula, call.position,
            fmt::format("the arguments do not fit {}({})", call.text, fmt::join(parameters, ", ")));
}

}  // namespace

Elementwise elementwise_function(std::string_view name) { return signatures().at(name).apply; }

const Node* argument(const Node& call, std::string_view parameter) {
  // As in R, the arguments without a keyword go in order to the parameters that are left.
  const std::vector<Node>& given = call.operands;
  auto next = given.begin();
  for (const std::string_view name : signatures().at(call.text).parameters) {
    auto found = std::ranges::find(given, name, &Node::keyword);
    if (found == given.end()) {
      found = std::ranges::find(next, given.end(), "", &Node::keyword);
      next = found == given.end() ? found : found + 1;
    }
    if (name == parameter) return found == given.end() ? nullptr : &*found;
  }
  return nullptr;
}

void check_expression(std::string_view formula, const Node& node) {
  if (node.kind == Syntax::call) return check_call(formula, node);
  if (node.kind == Syntax::text)
    fail_at(formula, node.position,
            "text in quotes can only be compared with a column. A column's name goes between "
            "backquotes, as `my column`");
  for (const auto& [symbol, position] : node.operators) {
    if (symbol == ":" || symbol == "||")
      fail_at(formula, position, fmt::format("\"{}\" has no meaning in arithmetic", symbol));
  }
  const std::string& first = node.operators.empty() ? node.text : node.operators[0].symbol;
  const bool takes_text = node.operators.size() == 1 && (first == "==" || first == "!=");
  for (const Node& operand : node.operands) {
    if (!takes_text || operand.kind != Syntax::text) check_expression(formula, operand);
  }
}

}  // namespace bk::workloads::formulas

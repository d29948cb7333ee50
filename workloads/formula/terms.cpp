#include "terms.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <set>

#include "functions.hpp"

namespace bk::workloads::formulas {
namespace {

/// Products whose terms coincide stay under `max_terms`, so the work has a limit of its own.
constexpr std::size_t max_expansion_work = 20'000'000;

bool is_bar(const Node& node) {
  return node.kind == Syntax::chain && node.operators[0].symbol[0] == '|';
}

/// Distinct terms, in the order that they were added.
struct TermSet {
  std::vector<Term> list;
  std::set<Term> seen;
};

/// Multiplies out the fixed effects, or one side of a bar.
class Expander {
 public:
  Expander(Model& model, std::size_t& work) : model_(model), work_(work) {}

  /// Only the fixed effects' side `takes_bars`, and offsets.
  Terms terms_of(const Node& node, bool takes_bars) {
    result_.terms = expand(node, {.takes_bars = takes_bars}).list;
    std::ranges::stable_sort(result_.terms, {}, &Term::size);
    return std::move(result_);
  }

 private:
  struct Context {
    bool takes_bars = false;
    bool removes = false;  ///< Whether it is after an odd number of minus signs.
  };

  [[noreturn]] void fail(std::size_t position, const std::string& problem) const {
    fail_at(model_.text, position, problem);
  }

  void spend(std::size_t amount, std::size_t position) {
    work_ += amount;
    if (work_ > max_expansion_work) fail(position, "it is too large to multiply out");
  }

  void add(TermSet& set, const Term& term, std::size_t position) {
    spend(term.size() + 8, position);
    if (set.seen.insert(term).second) set.list.push_back(term);
    if (set.list.size() > max_terms)
      fail(position, fmt::format("it has more terms than the limit of {}", max_terms));
  }

  void add_products(TermSet& set, const std::vector<Term>& left, const std::vector<Term>& right,
                    std::size_t position) {
    for (const Term& a : left) {
      for (const Term& b : right) {
        Term both;
        std::ranges::set_union(a, b, std::back_inserter(both));
        add(set, both, position);
      }
    }
  }

  TermSet expand(const Node& node, Context context) {
    if (node.kind == Syntax::number) {
      if (node.value != 0 && node.value != 1)
        fail(node.position, "a number as a term must be 0 or 1. Arithmetic goes within I()");
      result_.intercept = (node.value == 1) != context.removes;
      return {};
    }
    if (node.kind == Syntax::parentheses) {
      if (!is_bar(node.operands[0])) return expand(node.operands[0], context);
      if (!context.takes_bars)
        fail(node.position, "a random term can only be added to the fixed effects");
      add_bars(node.operands[0]);
      return {};
    }
    if (node.kind == Syntax::unary && node.text == "+") return expand(node.operands[0], context);
    if (node.kind == Syntax::unary && node.text == "-") {
      expand(node.operands[0], {.removes = !context.removes});
      return {};
    }
    if (node.kind == Syntax::chain) return expand_chain(node, context);
    if (node.is_call_of("offset") && context.takes_bars) {
      add_offset(node);
      return {};
    }
    return variable(node);
  }

  TermSet variable(const Node& node) {
    check_expression(model_.text, node);
    const auto [entry, added] = places_.emplace(spelled(node), places_.size());
    if (added) result_.variables.push_back(&node);
    TermSet set;
    add(set, {entry->second}, node.position);
    return set;
  }

  TermSet expand_chain(const Node& node, Context context) {
    const auto& [first, place] = node.operators[0];
    if (is_bar(node)) fail(place, "a random term needs parentheses of its own, as in x + (1 | g)");
    if (first == "+" || first == "-") return sum(node, context);
    if (first == "^") return power(node, context);
    if (first != "*" && first != "/" && first != ":")
      fail(place, fmt::format("\"{}\" goes within I(), as in I(x > 0)", first));
    TermSet left = factor_of_product(node.operands[0], context);
    for (std::size_t i = 0; i < node.operators.size(); ++i) {
      const auto& [symbol, position] = node.operators[i];
      const std::vector<Term> right = factor_of_product(node.operands[i + 1], context).list;
      std::vector<Term> before = left.list;
      if (symbol == ":") left = {};
      if (symbol == "*") {
        for (const Term& term : right) add(left, term, position);
      }
      if (symbol == "/") {
        // a/b is a + a:b, and (a + b)/c is a + b + a:b:c.
        std::set<std::size_t> all;
        for (const Term& term : before) {
          spend(term.size(), position);
          all.insert(term.begin(), term.end());
        }
        before = {Term(all.begin(), all.end())};
      }
      add_products(left, before, right, position);
    }
    return left;
  }

  TermSet factor_of_product(const Node& node, Context context) {
    TermSet set = expand(node, {.removes = context.removes});
    if (set.list.empty())
      fail(node.position, "there is no variable here to multiply. Arithmetic goes within I()");
    return set;
  }

  TermSet sum(const Node& node, Context context) {
    TermSet total = expand(node.operands[0], context);
    for (std::size_t i = 0; i < node.operators.size(); ++i) {
      const Node& operand = node.operands[i + 1];
      if (node.operators[i].symbol == "+") {
        for (const Term& term : expand(operand, context).list) add(total, term, operand.position);
        continue;
      }
      for (const Term& term : expand(operand, {.removes = !context.removes}).list) {
        spend(total.list.size(), operand.position);
        if (total.seen.erase(term) > 0) std::erase(total.list, term);
      }
    }
    return total;
  }

  TermSet power(const Node& node, Context context) {
    const Node& exponent = node.operands[1];
    if (exponent.kind != Syntax::number || exponent.value < 1 ||
        exponent.value != std::floor(exponent.value))
      fail(exponent.position, "the power of a sum of terms must be a whole number from 1");
    const TermSet base = factor_of_product(node.operands[0], context);
    // R would quietly take x^2 for x.
    if (base.list.size() == 1)
      fail(node.operators[0].position,
           "\"^\" crosses the terms of a sum. The power of a number goes within I(), as in I(x^2)");
    TermSet result = base;
    for (std::size_t order = 2; order <= base.list.size() && order <= exponent.value; ++order) {
      TermSet next;
      add_products(next, base.list, result.list, exponent.position);
      result = std::move(next);
    }
    return result;
  }

  void add_offset(const Node& call) {
    if (call.operands.size() != 1) fail(call.position, "the arguments do not fit offset(x)");
    check_expression(model_.text, call.operands[0]);
    if (added_.insert(spelled(call)).second) model_.offsets.push_back(call.operands.data());
  }

  void add_bars(const Node& bar) {
    if (bar.operators.size() > 1) fail(bar.operators[1].position, "a random term has only one bar");
    const Terms effects = Expander(model_, work_).terms_of(bar.operands[0], false),
                groups = Expander(model_, work_).terms_of(bar.operands[1], false);
    if (!effects.intercept && effects.terms.empty())
      fail(bar.position, "this random term has no effects");
    if (groups.terms.empty())
      fail(bar.operands[1].position, "expected the column that has the groups");
    if (!added_.insert(spelled(bar)).second) return;

    for (const Term& grouping : groups.terms) {
      std::vector<const Node*> group;
      for (const std::size_t place : grouping) group.push_back(groups.variables[place]);
      const auto add_bar = [&](bool intercept, const std::vector<Term>& terms) {
        if (model_.bars.size() == max_random_terms)
          fail(bar.position,
               fmt::format("it has more random terms than the limit of {}", max_random_terms));
        model_.bars.push_back({{intercept, effects.variables, terms}, group, bar.position});
      };
      if (bar.operators[0].symbol == "|") {
        add_bar(effects.intercept, effects.terms);
        continue;
      }
      if (effects.intercept) add_bar(true, {});
      for (const Term& term : effects.terms) add_bar(false, {term});
    }
  }

  Model& model_;
  std::size_t& work_;
  Terms result_;
  std::map<std::string, std::size_t> places_;  ///< Of the variables, by their spelling.
  std::set<std::string> added_;                ///< The spellings of the offsets and the bars.
};

}  // namespace

Model::Model(std::string_view formula) : text(formula), sides(parse(formula)) {
  const Node& response = sides.response;
  if (!response.is_call_of("cbind")) {
    check_expression(text, response);
  } else if (response.operands.size() != 2) {
    fail_at(text, response.position, "the arguments do not fit cbind(successes, failures)");
  } else {
    for (const Node& counts : response.operands) check_expression(text, counts);
  }

  std::size_t work = 0;
  fixed = Expander(*this, work).terms_of(sides.predictors, true);
  const std::string response_name = spelled(response);
  for (const Term& term : fixed.terms) {
    const Node& first = *fixed.variables[term[0]];
    if (term.size() == 1 && spelled(first) == response_name)
      fail_at(text, first.position, "the response cannot be its own predictor");
  }
}

}  // namespace bk::workloads::formulas

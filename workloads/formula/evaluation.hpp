#pragma once

#include <map>
#include <string>

#include "frame.hpp"
#include "syntax.hpp"

/// The values of a formula's expressions.
namespace bk::workloads::formulas {

/// What the fitted data settles, and new data must reuse. All of it is by the expression's
/// spelling.
struct Learned {
  /// Such as the mean and the sd of `scale(x)`.
  std::map<std::string, Numbers> constants;
  /// Of the variables that are factors.
  std::map<std::string, Labels> levels;
  /// Of an interaction of groups: the combinations that occur.
  std::map<std::string, Numbers> combinations;
};

class Evaluator {
 public:
  /// If it `learns`, the rows are those to be fitted, and it fills in `known`.
  Evaluator(std::string_view formula, const Frame& rows, Learned& known, bool learns)
      : frame(rows), learned(known), learning(learns), formula_(formula) {}

  /// One column of finite numbers. TRUE and FALSE count as 1 and 0.
  Numbers numbers(const Node& node);
  /// Finite numbers, or a factor with all the levels that its column lists.
  Variable value(const Node& node);
  /// A variable of a model matrix. A factor has the levels of the fitted data.
  Variable predictor(const Node& node);
  /// A factor with the levels of the fitted data. Any other has the code -1.
  Variable grouping(const Node& node);

  [[noreturn]] void fail(std::size_t position, const std::string& problem) const {
    fail_at(formula_, position, problem);
  }

  const Frame& frame;
  Learned& learned;
  bool learning;

 private:
  /// These may give infinities and NaN, which a later step may yet make finite.
  Variable evaluate(const Node& node);
  Numbers operand(const Node& node) { return as_numbers(evaluate(node), node); }
  Variable arithmetic(const Node& chain);
  Variable comparison_with_text(const Node& chain);
  Variable call(const Node& node);
  Variable releveled(const Node& node);
  Variable standardized(const Node& node);
  Variable polynomials(const Node& node);

  Numbers as_numbers(Variable variable, const Node& node) const;
  Variable as_factor(Variable variable, const Node& node) const;
  Variable with_fitted_levels(Variable factor, const Node& node, bool allows_new);
  double mean_of(const Numbers& x) const;

  std::string_view formula_;
};

}  // namespace bk::workloads::formulas

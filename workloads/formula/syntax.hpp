#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

/// A formula's text as a tree, with R's grammar.
namespace bk::workloads::formulas {

inline constexpr std::size_t max_formula_bytes = 65'536;
inline constexpr int max_nesting = 50;

enum class Syntax : std::uint8_t {
  name,
  number,
  text,  ///< In quotes.
  call,
  parentheses,
  unary,
  /// Operands with operators of one precedence between them. A long sum is so no deep tree.
  chain,
};

struct Operator {
  std::string symbol;
  std::size_t position = 0;
};

struct Node {
  bool is_call_of(std::string_view function) const {
    return kind == Syntax::call && text == function;
  }

  Syntax kind = Syntax::name;
  std::size_t position = 0;  ///< Of its first byte in the formula.
  /// The name, the number as it is written, the quoted text, the function or the unary operator.
  std::string text = {};
  double value = 0;  ///< Of a number. TRUE and FALSE are 1 and 0.
  std::vector<Node> operands = {};
  std::vector<Operator> operators = {};  ///< Of a chain: one after each operand but the last.
  std::string keyword = {};              ///< Of an argument such as `ref = "a"`.
};

struct Sides {
  Node response;
  Node predictors;
};

Sides parse(std::string_view formula);

/// With regular spaces, so that two spellings of one expression come out the same.
std::string spelled(const Node& node);

/// Throws a FormulaError that shows the place.
[[noreturn]] void fail_at(std::string_view formula, std::size_t position,
                          const std::string& problem);

}  // namespace bk::workloads::formulas

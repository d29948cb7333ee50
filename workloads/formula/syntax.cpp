#include "syntax.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "bk/workloads/formula.hpp"

namespace bk::workloads::formulas {
namespace {

/// The binary operators, from the loosest to the tightest. Each comes before its own prefixes.
const std::array<std::vector<std::string_view>, 6> precedence{
    {{"||", "|"}, {"&"}, {"==", "!=", "<=", ">=", "<", ">"}, {"+", "-"}, {"*", "/"}, {":"}}};
constexpr std::size_t comparison_level = 2;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Every character beyond ASCII counts as a letter.
bool is_in_name(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '.' || c == '_' ||
         static_cast<unsigned char>(c) >= 0x80;
}

bool starts_character(char c) { return (static_cast<unsigned char>(c) & 0xc0U) != 0x80; }

class Parser {
 public:
  explicit Parser(std::string_view formula) : formula_(formula) {}

  Sides sides() {
    if (at_end() || looks_at("~"))
      fail("a formula starts with its response, as in y ~ x + (1 | g)");
    Node response = chain(0);
    if (!take("~")) fail_expecting("\"~\" after the response");
    Node predictors = chain(0);
    if (looks_at(")")) fail("this \")\" closes nothing");
    if (looks_at("~")) fail("a formula has only one \"~\"");
    if (!at_end()) fail_expecting("an operator such as \"+\"");
    return {std::move(response), std::move(predictors)};
  }

 private:
  [[noreturn]] void fail(const std::string& problem) const { fail_at(formula_, at_, problem); }

  [[noreturn]] void fail_expecting(const std::string& wanted) {
    fail("expected " + wanted +
         (!at_end() && is_in_name(formula_[at_])
              ? ". A name with spaces or signs in it goes between backquotes, as `my column`"
              : ""));
  }

  bool at_end() {
    at_ = std::min(formula_.find_first_not_of(" \t\r\n", at_), formula_.size());
    return at_ == formula_.size();
  }

  bool looks_at(std::string_view symbol) {
    return !at_end() && formula_.substr(at_).starts_with(symbol);
  }

  bool take(std::string_view symbol) {
    const bool found = looks_at(symbol);
    if (found) at_ += symbol.size();
    return found;
  }

  /// All of the parser's recursion goes through here.
  template <class Parse>
  Node nested(const Parse& parse_inner) {
    if (++depth_ > max_nesting)
      fail(fmt::format("it is nested deeper than the limit of {}", max_nesting));
    Node inner = parse_inner();
    --depth_;
    return inner;
  }

  static Node around(Syntax kind, std::size_t position, std::string text, Node operand) {
    Node node{kind, position, std::move(text)};
    node.operands.push_back(std::move(operand));
    return node;
  }

  Node chain(std::size_t level) {
    if (level == precedence.size()) return signed_power();
    if (level == comparison_level && take("!")) {
      const std::size_t position = at_ - 1;
      return around(Syntax::unary, position, "!", nested([&] { return chain(level); }));
    }
    Node first = chain(level + 1);
    const std::size_t position = first.position;
    Node node = around(Syntax::chain, position, "", std::move(first));
    const auto taken = [&](std::string_view symbol) { return take(symbol); };
    for (;;) {
      const auto symbol = std::ranges::find_if(precedence[level], taken);
      if (symbol == precedence[level].end()) break;
      node.operators.push_back({std::string(*symbol), at_ - symbol->size()});
      node.operands.push_back(chain(level + 1));
    }
    return node.operators.empty() ? std::move(node.operands[0]) : std::move(node);
  }

  Node signed_power() {
    const auto inner = [&] { return signed_power(); };
    if (take("-") || take("+")) {
      const std::size_t position = at_ - 1;
      return around(Syntax::unary, position, {formula_[position]}, nested(inner));
    }
    Node base = primary();
    at_end();
    const std::size_t position = base.position, sign = at_;
    if (!take("^") && !take("**")) return base;
    Node node = around(Syntax::chain, position, "", std::move(base));
    node.operators.push_back({"^", sign});
    node.operands.push_back(nested(inner));
    return node;
  }

  Node primary() {
    if (at_end()) fail("it ends where a name, a number or \"(\" should follow");
    const std::size_t start = at_;
    const char first = formula_[at_];
    if (take("(")) {
      Node node = around(Syntax::parentheses, start, "", nested([&] { return chain(0); }));
      close(start);
      return node;
    }
    if (first == '`') return quoted(Syntax::name);
    if (first == '"' || first == '\'') return quoted(Syntax::text);
    if (is_digit(first) ||
        (first == '.' && at_ + 1 < formula_.size() && is_digit(formula_[at_ + 1])))
      return number();
    Node node{Syntax::name, start, word()};
    if (node.text.empty()) fail("expected a name, a number or \"(\"");
    if (node.text == ".")
      fail_at(formula_, start, "\".\" for all other columns is not supported. Name them");
    if (node.text == "TRUE" || node.text == "FALSE")
      return {Syntax::number, start, node.text, node.text == "TRUE" ? 1.0 : 0.0};
    if (take("(")) read_arguments(node);
    return node;
  }

  std::string word() {
    const std::size_t start = at_;
    while (at_ < formula_.size() && is_in_name(formula_[at_])) ++at_;
    return std::string(formula_.substr(start, at_ - start));
  }

  void close(std::size_t opening) {
    if (at_end()) fail_at(formula_, opening, "this \"(\" is never closed");
    if (!take(")")) fail_expecting("an operator or \")\"");
  }

  void read_arguments(Node& call) {
    const std::size_t opening = at_ - 1;
    call.kind = Syntax::call;
    if (take(")")) return;
    do {
      at_end();
      const std::size_t start = at_;
      std::string keyword = word();
      if (keyword.empty() || looks_at("==") || !take("=")) {
        keyword.clear();
        at_ = start;
      }
      call.operands.push_back(nested([&] { return chain(0); }));
      call.operands.back().keyword = std::move(keyword);
    } while (take(","));
    close(opening);
  }

  Node quoted(Syntax kind) {
    const std::size_t start = at_, end = formula_.find(formula_[start], start + 1);
    if (end == std::string_view::npos) fail("this quote is never closed");
    if (end == start + 1 && kind == Syntax::name) fail("there is no name between the backquotes");
    at_ = end + 1;
    return {kind, start, std::string(formula_.substr(start + 1, end - start - 1))};
  }

  Node number() {
    Node node{Syntax::number, at_};
    const char* start = formula_.data() + at_;
    const auto [end, error] = std::from_chars(start, formula_.data() + formula_.size(), node.value);
    if (error != std::errc()) fail("this number is out of range");
    node.text.assign(start, end);
    at_ += node.text.size();
    if (!word().empty())
      fail_at(formula_, node.position,
              "a name that starts with a digit goes between backquotes, as `2nd`");
    return node;
  }

  std::string_view formula_;
  std::size_t at_ = 0;
  int depth_ = 0;
};

}  // namespace

Sides parse(std::string_view formula) {
  if (formula.size() > max_formula_bytes)
    throw FormulaError(fmt::format("the formula has {} bytes, and the limit is {}", formula.size(),
                                   max_formula_bytes));
  return Parser(formula).sides();
}

std::string spelled(const Node& node) {
  switch (node.kind) {
    case Syntax::name: {
      // The backquotes also tell a column that is called intercept from the intercept.
      const bool plain = std::ranges::all_of(node.text, is_in_name) && !is_digit(node.text[0]) &&
                         node.text != "intercept";
      return plain ? node.text : '`' + node.text + '`';
    }
    case Syntax::number: return node.text;
    case Syntax::text: return '"' + node.text + '"';
    case Syntax::unary: return node.text + spelled(node.operands[0]);
    case Syntax::chain: {
      std::string text = spelled(node.operands[0]);
      for (std::size_t i = 0; i < node.operators.size(); ++i) {
        const std::string& symbol = node.operators[i].symbol;
        text += symbol == "/" || symbol == "^" || symbol == ":" ? symbol : ' ' + symbol + ' ';
        text += spelled(node.operands[i + 1]);
      }
      return text;
    }
    case Syntax::call:
    case Syntax::parentheses: break;
  }
  std::string text = node.text + '(';
  for (const Node& argument : node.operands) {
    if (&argument != node.operands.data()) text += ", ";
    text += (argument.keyword.empty() ? "" : argument.keyword + " = ") + spelled(argument);
  }
  return text + ')';
}

void fail_at(std::string_view formula, std::size_t position, const std::string& problem) {
  constexpr std::size_t context = 40;
  std::size_t start = position - std::min(position, context),
              end = std::min(position + context, formula.size());
  while (start > 0 && !starts_character(formula[start])) --start;
  while (end < formula.size() && !starts_character(formula[end])) ++end;
  std::string shown =
      fmt::format("{}{}<here>{}{}", start > 0 ? "..." : "", formula.substr(start, position - start),
                  formula.substr(position, end - position), end < formula.size() ? "..." : "");
  std::string message = fmt::format(
      "formula \"{}\", at character {}: {}", shown,
      std::ranges::count_if(formula.substr(0, position), starts_character) + 1, problem);
  std::ranges::replace_if(
      message, [](unsigned char c) { return c < ' '; }, ' ');
  throw FormulaError(message);
}

}  // namespace bk::workloads::formulas

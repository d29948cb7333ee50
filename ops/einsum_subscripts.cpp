#include "ops/einsum_subscripts.hpp"

#include <algorithm>

#include "src/core/fail.hpp"
#include "src/core/printable.hpp"

namespace bk::detail {
namespace {

constexpr std::string_view letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

std::string ellipsis_labels(int count) {
  std::string labels;
  for (int label = count; label > 0; --label) labels += static_cast<char>(label);
  return labels;
}

class Parser {
 public:
  explicit Parser(std::string_view text) : shown_(printable(text)), text_(text) {
    std::erase(text_, ' ');
  }

  Subscripts parse(const std::vector<int>& ranks) {
    const std::size_t arrow = text_.find("->");
    const std::string inputs = text_.substr(0, arrow);
    if (const auto terms = std::ranges::count(inputs, ',') + 1; terms != std::ssize(ranks)) {
      refuse(fmt::format("it names {} operands, and {} are given", terms, ranks.size()));
    }
    Subscripts parsed;
    std::size_t start = 0;
    for (const int rank : ranks) {
      const std::size_t end = inputs.find(',', start);
      parsed.operands.push_back(operand(inputs.substr(start, end - start), rank));
      start = end + 1;
    }
    parsed.result = arrow == std::string::npos ? implicit_result(inputs)
                                               : result(text_.substr(arrow + 2), inputs);
    return parsed;
  }

 private:
  [[noreturn]] void refuse(const std::string& problem) const {
    fail<ValueError>("einsum: \"{}\": {}", shown_, problem);
  }

  /// Removes the "..." and gives its position.
  std::size_t take_ellipsis(std::string& term) const {
    const std::size_t at = term.find("...");
    if (at != std::string::npos) term.erase(at, 3);
    if (const std::size_t bad = term.find_first_not_of(letters); bad != std::string::npos) {
      refuse(fmt::format("\"{}\" is not a letter, nor part of one \"...\" or \"->\"",
                         printable(term.substr(bad, 1))));
    }
    return at;
  }

  std::string operand(std::string term, int rank) {
    const std::size_t at = take_ellipsis(term);
    const auto spare = rank - std::ssize(term);
    if (spare < 0 || (spare > 0 && at == std::string::npos))
      refuse(fmt::format("\"{}\" does not fit an operand of rank {}", printable(term), rank));
    ellipsis_rank_ = std::max(ellipsis_rank_, static_cast<int>(spare));
    return spare == 0 ? term : term.insert(at, ellipsis_labels(static_cast<int>(spare)));
  }

  std::string result(std::string term, const std::string& inputs) const {
    const std::size_t at = take_ellipsis(term);
    if (at == std::string::npos && ellipsis_rank_ > 0) refuse("the result lacks the \"...\"");
    for (const char label : term) {
      if (inputs.find(label) == std::string::npos)
        refuse(fmt::format("no operand has the result's \"{}\"", label));
      if (term.find(label) != term.rfind(label))
        refuse(fmt::format("the result has \"{}\" twice", label));
    }
    return at == std::string::npos ? term : term.insert(at, ellipsis_labels(ellipsis_rank_));
  }

  std::string implicit_result(const std::string& inputs) const {
    std::string labels = ellipsis_labels(ellipsis_rank_);
    for (const char label : letters) {
      if (std::ranges::count(inputs, label) == 1) labels += label;
    }
    return labels;
  }

  std::string shown_;
  std::string text_;
  int ellipsis_rank_ = 0;
};

}  // namespace

Subscripts parse_subscripts(std::string_view text, const std::vector<int>& ranks) {
  return Parser(text).parse(ranks);
}

}  // namespace bk::detail

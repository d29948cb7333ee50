#include "number_parsing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace bk::csv {
namespace {

constexpr std::string_view digits = "0123456789";

/// Whether the mark at `at` could as well set off thousands, as in 1,234.
bool may_group_thousands(std::string_view text, std::size_t at) {
  const std::size_t first = text.find_first_of(digits);
  return first < at && at - first <= 3 && text[first] != '0' && text.size() == at + 4 &&
         text.find_first_not_of(digits, at + 1) == std::string_view::npos;
}

std::optional<double> plain_number(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() && std::isfinite(value)
             ? std::optional(value)
             : std::nullopt;
}

/// Where a mark is first seen, and where it first can only be decimal.
struct DecimalMark {
  std::optional<Cell> seen;
  std::optional<Cell> certain;
};

}  // namespace

std::optional<double> parse_number(std::string_view cell) {
  if (const std::optional<double> value = plain_number(cell)) return value;
  std::string text(cell);
  std::ranges::replace(text, ',', '.');
  if (text.starts_with("\u2212")) text.replace(0, 3, "-");
  if (text.starts_with('+') && !text.starts_with("+-")) text.erase(0, 1);
  return plain_number(text);
}

bool is_numeric(const TextTable& table, const TextColumn& column) {
  // Amounts such as 1,234.5, 12% or $3 count, since they would make no sense as categories.
  const auto is_amount = [](const std::string& cell) {
    return parse_number(cell) ||
           (cell.find_first_of(digits) != std::string::npos &&
            cell.find_first_not_of("0123456789.,' %$()\u00a0\u202f\u20ac\u00a3",
                                   cell[0] == '-' ? 1 : 0) == std::string::npos);
  };
  return table.shards.sum(2 * std::ranges::count_if(column.cells, is_amount) -
                          std::ssize(column.cells)) > 0;
}

std::vector<std::vector<double>> parse_columns(const TextTable& table,
                                               std::span<const TextColumn* const> columns) {
  std::vector<std::vector<double>> numbers;
  DecimalMark point, comma;
  for (const TextColumn* column : columns) {
    std::vector<double>& values = numbers.emplace_back();
    values.reserve(column->cells.size());
    for (std::size_t row = 0; row < column->cells.size(); ++row) {
      const std::string& text = column->cells[row];
      const std::optional<double> value = parse_number(text);
      if (!value)
        table.fail(table.cell(*column, row),
                   text.find_first_of(digits) == std::string::npos || text.starts_with('#')
                       ? "is not a number"
                       : "is not a plain number. Leave out any units and thousands separators");
      values.push_back(*value);
      const std::size_t at =
          std::ranges::find_if(text, [](char c) { return c == '.' || c == ','; }) - text.begin();
      if (at == text.size()) continue;
      DecimalMark& mark = text[at] == '.' ? point : comma;
      if (!mark.seen) mark.seen = table.cell(*column, row);
      if (!mark.certain && !may_group_thousands(text, at)) mark.certain = table.cell(*column, row);
    }
  }
  for (DecimalMark* mark : {&point, &comma})
    *mark = {table.shards.earliest(mark->seen), table.shards.earliest(mark->certain)};
  if (point.seen && comma.seen) {
    const auto [odd, usual] = comma.certain && !point.certain
                                  ? std::pair(*point.seen, *comma.certain)
                                  : std::pair(*comma.seen, *point.seen);
    table.fail(odd, fmt::format("has another mark than {} on line {}. Use one decimal mark, and no "
                                "thousands separators",
                                quoted_text(usual.text), usual.line));
  }
  // Semicolons go with decimal commas, and the other delimiters with points.
  const DecimalMark& unusual = table.delimiter == ';' ? point : comma;
  if (unusual.seen && !unusual.certain)
    table.fail(*unusual.seen,
               fmt::format("may have a decimal mark or a thousands separator. Write decimals with "
                           "a {}, and thousands with nothing",
                           table.delimiter == ';' ? "comma" : "point"));
  return numbers;
}

}  // namespace bk::csv

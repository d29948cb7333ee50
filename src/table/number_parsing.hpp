#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "text_table.hpp"

/// Reads cells as numbers, with a decimal point or a decimal comma.
namespace bk::csv {

/// Either mark is read as the decimal one.
std::optional<double> parse_number(std::string_view cell);

/// Whether most cells are numbers, however they are written, so that the rest are likely mistakes.
bool is_numeric(const TextTable& table, const TextColumn& column);

/// The values of columns. They must agree on the decimal mark, and leave no doubt about it.
std::vector<std::vector<double>> parse_columns(const TextTable& table,
                                               std::span<const TextColumn* const> columns);

}  // namespace bk::csv

#pragma once

#include <optional>
#include <span>
#include <vector>

#include "csv.hpp"

namespace bk::cli {

/// Either mark is read as the decimal one.
std::optional<double> value_of(std::string text);

/// Whether most cells are numbers, however they are written, so that the rest are likely mistakes.
bool is_numeric(const Table& table, const Column& column);

/// The values of columns. They must agree on the decimal mark, and leave no doubt about it.
std::vector<std::vector<double>> numbers_of(const Table& table,
                                            std::span<const Column* const> columns);

}  // namespace bk::cli

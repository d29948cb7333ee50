#pragma once

#include <optional>
#include <span>
#include <vector>

#include "csv.hpp"

namespace bk::cli {

/// Whether most cells are numbers, however they are written, so that the rest are likely mistakes.
bool is_numeric(const Column& column);

/// The values of columns. They must agree on the decimal mark, and leave no doubt about it.
std::vector<std::vector<double>> numbers_of(const Table& table,
                                            std::span<const Column* const> columns);

}  // namespace bk::cli

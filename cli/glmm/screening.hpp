#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bk/table.hpp"

/// What in a column's numbers makes a Gaussian fit doubtful. `numbers` are those of all ranks.
namespace bk::cli {

/// Names the lines of any gross outliers, such as a spreadsheet's row of totals. The ranks call it
/// together.
std::optional<std::string> outlier_warning(const Table& table, const TableColumn& column,
                                           std::vector<double> numbers);

/// Says so if the response looks like yes or no, or like counts.
std::optional<std::string> response_note(const std::string& name,
                                         const std::vector<double>& numbers);

}  // namespace bk::cli

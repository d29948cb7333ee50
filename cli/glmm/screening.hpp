#pragma once

#include <optional>
#include <string>
#include <vector>

#include "csv.hpp"

/// What in a column's numbers makes a Gaussian fit doubtful. The ranks call these together.
namespace bk::cli {

/// Names the lines of any gross outliers, such as a spreadsheet's row of totals.
std::optional<std::string> outlier_warning(const Table& table, const Column& column,
                                           const std::vector<double>& numbers);

/// Says so if the response looks like yes or no, or like counts.
std::optional<std::string> response_note(const Table& table, const Column& column,
                                         const std::vector<double>& numbers);

}  // namespace bk::cli

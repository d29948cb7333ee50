#pragma once

#include <cstdint>
#include <string>

#include "row_parser.hpp"

/// Finds the header row and the delimiter, by the names of the columns that are wanted.
namespace bk::csv {

inline constexpr std::int64_t max_header_line = 100;

struct Header {
  Cells cells;
  std::int64_t line = 0;
  char delimiter = ',';
};

/// The indices of the cells that equal `name`, or else that do but for letter case and spaces.
std::vector<std::size_t> matching_cells(const Cells& cells, const std::string& name);

/// The first row with the most of `names`. Where they fall short, it is the likeliest header, to
/// list in the message: one that fits the row after it, and is as wide as may be.
Header find_header(LineReader& text, const Cells& names);

/// Whether each row starts with a name that the header has no cell for, as from R's write.table.
bool has_row_names(LineReader& text, const Header& header);

/// Of the one cell that matches `name`. With none or several, it is a FileError.
std::size_t column_index(const std::string& file, const Header& header, const std::string& name);

}  // namespace bk::csv

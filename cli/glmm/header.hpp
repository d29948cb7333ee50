#pragma once

#include <cstdint>
#include <string>

#include "rows.hpp"

namespace bk::cli {

inline constexpr std::int64_t last_header_line = 100;

struct Header {
  Cells cells;
  std::int64_t line = 0;
  char delimiter = ',';
};

/// The first row with the most of `names`. Where they fall short, it is the likeliest header, to
/// list in the message: one that fits the row after it, and is as wide as may be.
Header find_header(Lines& text, const Cells& names);

/// Whether each row starts with a name that the header has no cell for, as from R's write.table.
bool has_row_names(Lines& text, const Header& header);

/// Of the one cell that answers to `name`. With none or several, it is a FileError.
std::size_t place_of(const std::string& file, const Header& header, const std::string& name);

}  // namespace bk::cli

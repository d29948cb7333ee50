#pragma once

#include <csv.h>

#include <cstdint>
#include <string>
#include <vector>

#include "lines.hpp"

namespace bk::cli {

using Cells = std::vector<std::string>;

/// How many there are without the empty ones that spreadsheets may add at the end of any row.
std::ptrdiff_t used_width(const Cells& cells);

/// The rows of a text that are not blank, one at a time.
class Rows {
 public:
  /// If `delimiter` is a space, a run of them counts as one.
  Rows(Lines& source, char delimiter);
  Rows(const Rows&) = delete;
  Rows& operator=(const Rows&) = delete;
  ~Rows() { csv_free(&parser_); }

  /// False at the end of the text.
  bool next();

  Cells cells;
  std::vector<bool> quoted;  ///< For each cell.
  std::int64_t line = 0;
  bool open = false;  ///< Whether the text ended within quotes.

 private:
  void feed_line();
  void feed(std::string_view piece);

  csv_parser parser_{};
  Lines& source_;
  char delimiter_;
  bool cell_is_quoted_ = false;
};

}  // namespace bk::cli

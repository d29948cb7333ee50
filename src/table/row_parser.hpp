#pragma once

#include <csv.h>

#include <cstdint>
#include <string>
#include <vector>

#include "line_reader.hpp"

namespace bk::csv {

using Cells = std::vector<std::string>;

/// How many there are without the empty ones that spreadsheets may add at the end of any row.
std::ptrdiff_t used_width(const Cells& cells);

/// Splits lines into rows of cells with libcsv, one row at a time, and skips the blank ones.
class RowParser {
 public:
  /// If `delimiter` is a space, a run of them counts as one.
  RowParser(LineReader& source, char delimiter);
  RowParser(const RowParser&) = delete;
  RowParser& operator=(const RowParser&) = delete;
  ~RowParser() { csv_free(&parser_); }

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
  LineReader& source_;
  char delimiter_;
  bool cell_is_quoted_ = false;
};

}  // namespace bk::csv

#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "bk/table.hpp"
#include "shards.hpp"

/// The chosen columns of a CSV file as text, before any cell is interpreted.
namespace bk::csv {

struct TextColumn {
  std::string name;  ///< As the header spells it.
  ColumnType type = ColumnType::automatic;
  std::vector<std::string> cells;
  std::vector<bool> quoted;  ///< For each cell.
};

/// It has no blank rows, and no space around a cell.
struct TextTable {
  /// Throws a FileError that names the file, the line and the column.
  [[noreturn]] void fail(const Cell& cell, const std::string& problem) const;
  Cell cell(const TextColumn& column, std::size_t row) const {
    return {lines[row], column.name, column.cells[row]};
  }

  std::string file;
  char delimiter = ',';
  Shards shards;
  bool has_row_names = false;
  std::vector<TextColumn> columns;
  std::vector<std::int64_t> lines;  ///< The one on which each row starts.
};

/// The header is the first row that has all of `columns`, with commas, semicolons, tabs or spaces
/// between them.
TextTable read_text_table(const std::filesystem::path& path, const std::vector<ColumnSpec>& columns,
                          const CsvOptions& options);

}  // namespace bk::csv

#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "text.hpp"

namespace bk::cli {

struct Column {
  std::string name;  ///< As the header spells it.
  std::vector<std::string> cells;
  std::vector<bool> quoted;  ///< For each cell.
};

struct Cell {
  std::int64_t line = 0;
  std::string column;
  std::string text;
};

/// Some columns of a CSV file, with no blank rows and no space around a cell.
struct Table {
  /// Throws a FileError that names the file, the line and the column.
  [[noreturn]] void fail(const Cell& cell, const std::string& problem) const;
  Cell cell(const Column& column, std::size_t row) const {
    return {lines[row], column.name, column.cells[row]};
  }

  // Each rank that has a share of the rows calls these together.
  std::int64_t total(std::int64_t count) const;
  /// The texts of all the ranks, in their order.
  std::vector<std::string> pooled(std::vector<std::string> texts) const;
  /// Of the ranks' cells, that on the first line.
  std::optional<Cell> earliest(const std::optional<Cell>& own) const;

  std::string file;
  char delimiter = ',';
  bool sharded = false;
  bool has_row_names = false;
  std::vector<Column> columns;
  std::vector<std::int64_t> lines;  ///< The one on which each row starts.
};

/// The header is the first row that has all of `names`, with commas, semicolons, tabs or spaces
/// between them. Letter case and spaces in a name count only where two columns differ in nothing
/// else. If `sharded`, the ranks keep a row each in turn.
Table read_csv(const std::filesystem::path& path, const std::string& encoding,
               const std::vector<std::string>& names, bool sharded);

}  // namespace bk::cli

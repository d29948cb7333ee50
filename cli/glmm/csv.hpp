#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace bk::cli {

struct Column {
  std::string name;  ///< As the header spells it.
  std::vector<std::string> cells;
};

/// Some columns of a CSV file, with no blank rows and no space around a cell.
struct Table {
  /// Throws a FileError that names the file, the line and the column.
  [[noreturn]] void fail(const Column& column, std::size_t row, const std::string& problem) const;

  std::string file;
  char delimiter = ',';
  std::vector<Column> columns;
  std::vector<std::int64_t> lines;  ///< The one on which each row starts.
};

/// The header is the first row that has all of `names`, with commas, semicolons or tabs between
/// them. Letter case and spaces in a name count only where two columns differ in nothing else.
Table read_csv(const std::filesystem::path& path, const std::vector<std::string>& names);

/// In lower case, with no spaces.
std::string folded(std::string_view text);

/// In quotes, cut short and safe to print.
std::string quoted_text(std::string_view text);

}  // namespace bk::cli

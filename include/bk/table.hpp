#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "bk/error.hpp"
#include "bk/tensor.hpp"

/// Columns of numbers and labels from a CSV file. Link `bk::table`. docs/files.md has the rules.
namespace bk {

/// How a column's cells are read.
enum class ColumnType : std::uint8_t {
  automatic,  ///< Numbers if most of its cells are, and otherwise labels.
  numbers,
  labels,
};

/// A column to read.
struct ColumnSpec {
  /// Letter case and spaces count only where two of the file's columns differ in nothing else.
  std::string name;
  ColumnType type = ColumnType::automatic;  ///< How to read it.
};

/// For `load_csv`.
struct CsvOptions {
  /// As `iconv --list` names it.
  std::string encoding = "UTF-8";
  /// The flag, if any, by which your users set `encoding`, for the messages to name.
  std::string encoding_flag = {};
  /// Fewer complete rows than this are a FileError.
  std::int64_t min_rows = 1;
  /// Every rank makes the call, and they keep a row each in turn. All get the same types, labels
  /// and notes.
  bool sharded = false;
};

/// `CsvOptions::encoding` is not one of iconv's names.
struct BK_API UnknownEncodingError : ValueError {
  using ValueError::ValueError;
};

/// One column of a Table.
struct TableColumn {
  std::string name;                       ///< As the header spells it.
  ColumnType type = ColumnType::numbers;  ///< Never `automatic`.
  /// [rows]: the numbers in float64, or each row's index into `labels` in int64.
  Tensor values = {};
  /// The distinct ones, sorted by their bytes, or by value if all are whole numbers.
  std::vector<std::string> labels = {};
  /// Each row's text, with no space around it.
  std::vector<std::string> cells = {};
  /// Says so if two labels differ only in letter case or spaces.
  std::vector<std::string> notes = {};
};

/// The rows of a file that have a value in each of the chosen columns.
struct BK_API Table {
  /// The column that `name` would choose in `load_csv`. Without one it is a ValueError.
  const TableColumn& at(const std::string& name) const;

  /// The start of a message about a cell: `trial.csv:14: column "dose": "n.d."`. It is the column's
  /// first on `line` or after. If the table is sharded, the ranks call this together.
  std::string describe_cell(const TableColumn& column, std::int64_t line = 1) const;

  std::string file;
  std::vector<TableColumn> columns;  ///< In the order that they were asked for.
  std::vector<std::int64_t> lines;   ///< The one on which each row starts, from 1.
  std::int64_t rows = 0;             ///< Of all ranks.
  std::int64_t dropped_rows = 0;     ///< Those of all ranks that have a missing value.
  /// What the user should know about how the file was read. Each column has its own too.
  std::vector<std::string> notes;
  bool sharded = false;  ///< Whether these are only this rank's rows.
};

/// Finds the header and the delimiter by the names of `columns`, and reads only those. A fault in
/// the file is a FileError that names the line, the column and the cause.
BK_API Table load_csv(const std::filesystem::path& path, const std::vector<ColumnSpec>& columns,
                      const CsvOptions& options = {}, Device& device = default_device());

/// A name or a cell as the reader's messages show it: in quotes, cut short and safe to print.
BK_API std::string quoted_text(std::string_view text);

}  // namespace bk

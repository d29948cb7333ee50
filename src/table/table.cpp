// load_csv, which takes a file's text through each stage, and the Table that it gives.

#include "bk/table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "bk/ops/creation.hpp"
#include "header_detection.hpp"
#include "label_encoding.hpp"
#include "missing_values.hpp"
#include "number_parsing.hpp"

namespace bk {
namespace {

/// The text of the cells moves from `text` to the result.
std::vector<TableColumn> convert_columns(csv::TextTable& text, Device& device) {
  std::vector<const csv::TextColumn*> numeric;
  for (csv::TextColumn& column : text.columns) {
    if (column.type == ColumnType::automatic)
      column.type = csv::is_numeric(text, column) ? ColumnType::numbers : ColumnType::labels;
    if (column.type == ColumnType::numbers) numeric.push_back(&column);
  }
  std::vector<std::vector<double>> numbers = csv::parse_columns(text, numeric);

  std::vector<TableColumn> columns;
  auto next_numbers = numbers.begin();
  for (csv::TextColumn& source : text.columns) {
    TableColumn& column = columns.emplace_back(TableColumn{source.name, source.type});
    if (source.type == ColumnType::numbers) {
      // The vector is freed once it is copied, so that the numbers are not all held twice.
      const std::vector<double> values = std::move(*next_numbers++);
      column.values = asarray(values, device);
    } else {
      csv::EncodedLabels encoded = csv::encode_labels(text, source);
      column.values = asarray(encoded.codes, device);
      column.labels = std::move(encoded.labels);
      column.notes = std::move(encoded.notes);
    }
    column.cells = std::move(source.cells);
  }
  return columns;
}

}  // namespace

Table load_csv(const std::filesystem::path& path, const std::vector<ColumnSpec>& columns,
               const CsvOptions& options, Device& device) {
  if (columns.empty())
    throw ValueError("load_csv: name at least one column, since the names find the header");
  csv::TextTable text = csv::read_text_table(path, columns, options);
  Table table;
  table.file = text.file;
  table.sharded = options.sharded;
  if (text.has_row_names)
    table.notes.emplace_back(
        "the header is one cell short, so the first cell of each row is taken for the row's name");
  const csv::RowCounts counts = csv::drop_incomplete_rows(text, table.notes);
  if (counts.kept < options.min_rows)
    throw FileError(
        fmt::format("{}: {} of its {} rows have all the values, and at least {} {} needed",
                    table.file, counts.kept, counts.kept + counts.dropped, options.min_rows,
                    options.min_rows == 1 ? "is" : "are"));
  table.rows = counts.kept;
  table.dropped_rows = counts.dropped;
  table.columns = convert_columns(text, device);
  table.lines = std::move(text.lines);
  return table;
}

const TableColumn& Table::at(const std::string& name) const {
  csv::Cells names;
  for (const TableColumn& column : columns) names.push_back(column.name);
  const std::vector<std::size_t> found = csv::matching_cells(names, name);
  if (found.size() == 1) return columns[found[0]];
  std::ranges::transform(names, names.begin(), quoted_text);
  throw ValueError(fmt::format("{}: {} names {} of the columns that were read: {}", file,
                               quoted_text(name), found.empty() ? "none" : "several",
                               fmt::join(names, ", ")));
}

std::string Table::describe_cell(const TableColumn& column, std::int64_t line) const {
  const std::size_t row = std::ranges::lower_bound(lines, line) - lines.begin();
  std::optional<csv::Cell> own;
  if (row < lines.size() && row < column.cells.size())
    own = csv::Cell{lines[row], column.name, column.cells[row]};
  const std::optional<csv::Cell> cell = csv::Shards{sharded}.earliest(own);
  if (!cell)
    throw IndexError(fmt::format("{}: column {} has no cell on line {} or after", file,
                                 quoted_text(column.name), line));
  return cell->describe(file);
}

}  // namespace bk

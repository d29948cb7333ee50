#include "text_table.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "bk/distributed.hpp"
#include "bk/error.hpp"
#include "header_detection.hpp"

namespace bk::csv {
namespace {

/// `cells` is a row without its name, if it has one.
void check_width(const TextTable& table, const Cells& cells, std::int64_t line,
                 std::ptrdiff_t width) {
  const std::ptrdiff_t used = used_width(cells);
  if (std::ssize(cells) >= width && used <= width) return;
  throw FileError(fmt::format(
      "{}:{}: the header has {} cells, and this row has {}{}{}", table.file, line, width, used,
      table.has_row_names ? " after its name" : "",
      used > width ? fmt::format(". A cell that holds {} needs quotes, and each column a name",
                                 quoted_text({&table.delimiter, 1}))
                   : ""));
}

}  // namespace

void TextTable::fail(const Cell& cell, const std::string& problem) const {
  throw FileError(cell.describe(file) + " " + problem);
}

TextTable read_text_table(const std::filesystem::path& path, const std::vector<ColumnSpec>& columns,
                          const CsvOptions& options) {
  Cells names;
  for (const ColumnSpec& column : columns) names.push_back(column.name);
  LineReader text(path, options);
  const Header header = find_header(text, names);
  TextTable table{
      path.string(), header.delimiter, {options.sharded}, has_row_names(text, header), {}, {}};
  if (header.cells.empty())
    throw FileError(
        fmt::format("{}: there is no header in its first {} lines", table.file, max_header_line));
  std::vector<std::size_t> indices;
  for (const auto& [name, type] : columns) {
    const std::size_t index = column_index(table.file, header, name);
    if (std::ranges::count(indices, index) != 0)
      throw ValueError(fmt::format("the column {} is named twice", quoted_text(name)));
    indices.push_back(index);
    table.columns.push_back({header.cells[index], type, {}, {}});
  }

  const std::ptrdiff_t width = used_width(header.cells);
  text.rewind(true);
  RowParser rows(text, header.delimiter);
  for (std::int64_t count = 0; rows.next();) {
    if (rows.line <= header.line || rows.cells == header.cells) continue;
    if (table.has_row_names) {
      rows.cells.erase(rows.cells.begin());
      rows.quoted.erase(rows.quoted.begin());
    }
    check_width(table, rows.cells, rows.line, width);
    if (options.sharded && count++ % distributed::size() != distributed::rank()) continue;
    table.lines.push_back(rows.line);
    for (std::size_t i = 0; i < indices.size(); ++i) {
      table.columns[i].cells.push_back(std::move(rows.cells[indices[i]]));
      table.columns[i].quoted.push_back(rows.quoted[indices[i]]);
    }
  }
  if (rows.open)
    throw FileError(fmt::format("{}:{}: a quote is opened in this row, and never closed",
                                table.file, rows.line));
  return table;
}

}  // namespace bk::csv

#include "csv.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "bk/distributed.hpp"
#include "bk/error.hpp"
#include "header.hpp"

namespace bk::cli {
namespace {

/// `cells` is a row without its name, if it has one.
void check_width(const Table& table, const Cells& cells, std::int64_t line, std::ptrdiff_t width) {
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

Table read_csv(const std::filesystem::path& path, const std::string& encoding, const Cells& names,
               bool sharded) {
  Lines text(path, encoding);
  const Header header = find_header(text, names);
  Table table{path.string(), header.delimiter, sharded, has_row_names(text, header), {}, {}};
  if (header.cells.empty())
    throw FileError(
        fmt::format("{}: there is no header in its first {} lines", table.file, last_header_line));
  std::vector<std::size_t> places;
  for (const std::string& name : names) {
    const std::size_t place = place_of(table.file, header, name);
    if (std::ranges::count(places, place) != 0)
      throw ValueError(fmt::format("the column {} is named twice", quoted_text(name)));
    places.push_back(place);
    table.columns.push_back({header.cells[place], {}, {}});
  }

  const std::ptrdiff_t width = used_width(header.cells);
  text.rewind(true);
  Rows rows(text, header.delimiter);
  for (std::int64_t count = 0; rows.next();) {
    if (rows.line <= header.line || rows.cells == header.cells) continue;
    if (table.has_row_names) {
      rows.cells.erase(rows.cells.begin());
      rows.quoted.erase(rows.quoted.begin());
    }
    check_width(table, rows.cells, rows.line, width);
    if (sharded && count++ % distributed::size() != distributed::rank()) continue;
    table.lines.push_back(rows.line);
    for (std::size_t i = 0; i < places.size(); ++i) {
      table.columns[i].cells.push_back(std::move(rows.cells[places[i]]));
      table.columns[i].quoted.push_back(rows.quoted[places[i]]);
    }
  }
  if (rows.open)
    throw FileError(fmt::format("{}:{}: a quote is opened in this row, and never closed",
                                table.file, rows.line));
  return table;
}

}  // namespace bk::cli

#include "row_parser.hpp"

#include <algorithm>
#include <functional>

#include "normalization.hpp"

namespace bk::csv {

std::ptrdiff_t used_width(const Cells& cells) {
  return cells.rend() -
         std::find_if_not(cells.rbegin(), cells.rend(), std::mem_fn(&std::string::empty));
}

RowParser::RowParser(LineReader& source, char delimiter) : source_(source), delimiter_(delimiter) {
  csv_init(&parser_, CSV_REPALL_NL);
  csv_set_delim(&parser_, delimiter);
  csv_set_blk_size(&parser_, 1 << 22);
}

bool RowParser::next() {
  do {
    cells.clear();
    quoted.clear();
    line = source_.number + 1;
    for (open = true; open && !source_.at_end();) feed_line();
  } while (!open && std::ranges::all_of(cells, &std::string::empty));
  open = open && line <= source_.number;
  return !open && line <= source_.number && !cells.empty();
}

void RowParser::feed_line() {
  // libcsv shows whether a cell is quoted only between calls, so each stops before a delimiter.
  for (std::string_view rest = source_.next(); !rest.empty();) {
    const std::string_view piece = rest.substr(0, rest.find(delimiter_, 1));
    feed(piece);
    rest.remove_prefix(piece.size());
  }
  feed("\n");
}

void RowParser::feed(std::string_view piece) {
  const auto add_cell = [](void* bytes, std::size_t size, void* self) {
    RowParser& rows = *static_cast<RowParser*>(self);
    if (rows.delimiter_ == ' ' && size == 0 && !rows.cell_is_quoted_) return;
    rows.cells.push_back(trimmed({static_cast<char*>(bytes), size}));
    rows.quoted.push_back(rows.cell_is_quoted_);
  };
  const auto end_row = [](int, void* self) { static_cast<RowParser*>(self)->open = false; };
  cell_is_quoted_ = parser_.quoted != 0;
  if (csv_parse(&parser_, piece.data(), piece.size(), add_cell, end_row, this) != piece.size())
    throw std::bad_alloc();
}

}  // namespace bk::csv

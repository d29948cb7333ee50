#include "csv.hpp"

#include <csv.h>
#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <nlohmann/json.hpp>
#include <optional>

#include "bk/distributed.hpp"
#include "bk/error.hpp"
#include "lines.hpp"

namespace bk::cli {
namespace {

using Cells = std::vector<std::string>;

constexpr std::int64_t last_header_line = 100;
constexpr std::size_t most_names_listed = 50;

std::string trimmed(std::string_view text) {
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view space : {" ", "\t", "\u00a0"}) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return std::string(text);
}

/// The rows of a text that are not blank, one at a time.
class Rows {
 public:
  Rows(Lines& source, char delimiter) : source_(source) {
    csv_init(&parser_, CSV_REPALL_NL);
    csv_set_delim(&parser_, delimiter);
    csv_set_blk_size(&parser_, 1 << 22);
  }
  Rows(const Rows&) = delete;
  Rows& operator=(const Rows&) = delete;
  ~Rows() { csv_free(&parser_); }

  /// False at the end of the text.
  bool next() {
    do {
      cells.clear();
      line = source_.number + 1;
      for (open = true; open && !source_.at_end();) feed_line();
    } while (!open && std::ranges::all_of(cells, &std::string::empty));
    open = open && line <= source_.number;
    return !open && line <= source_.number && !cells.empty();
  }

  Cells cells;
  std::int64_t line = 0;
  bool open = false;  ///< Whether the text ended within quotes.

 private:
  void feed_line() {
    const std::string_view text = source_.next();
    const auto add_cell = [](void* bytes, std::size_t size, void* rows) {
      static_cast<Rows*>(rows)->cells.push_back(trimmed({static_cast<char*>(bytes), size}));
    };
    const auto end_row = [](int, void* rows) { static_cast<Rows*>(rows)->open = false; };
    for (const std::string_view piece : {text, std::string_view("\n")}) {
      if (csv_parse(&parser_, piece.data(), piece.size(), add_cell, end_row, this) != piece.size())
        throw std::bad_alloc();
    }
  }

  csv_parser parser_{};
  Lines& source_;
};

/// The places of the cells that answer to `name`.
std::vector<std::size_t> matches(const Cells& cells, const std::string& name) {
  std::vector<std::size_t> exact, loose;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (cells[i] == name) exact.push_back(i);
    if (folded(cells[i]) == folded(name)) loose.push_back(i);
  }
  return exact.empty() ? loose : exact;
}

struct Header {
  Cells cells;
  std::int64_t line = 0;
  char delimiter = ',';
};

/// The first row with the most of `names`. Where they fall short, it is the likeliest header, to
/// list in the message: one as wide as the row after it, and as wide as may be.
Header find_header(Lines& text, const Cells& names) {
  Header best;
  std::pair<std::ptrdiff_t, std::size_t> most{-1, 0};
  for (const char delimiter : {',', ';', '\t'}) {
    text.rewind(false);
    Rows rows(text, delimiter);
    for (bool more = rows.next(); more && rows.line <= last_header_line;) {
      Header row{rows.cells, rows.line, delimiter};
      const std::ptrdiff_t found = std::ranges::count_if(
          names, [&](const std::string& name) { return !matches(row.cells, name).empty(); });
      if (found == std::ssize(names)) return row;
      more = rows.next();
      const std::size_t width = row.cells.size() != rows.cells.size()
                                    ? 0
                                    : row.cells.size() - std::ranges::count(row.cells, "");
      if (std::pair(found, width) <= most) continue;
      most = {found, width};
      best = std::move(row);
    }
  }
  return best;
}

std::size_t place_of(const std::string& file, const Header& header, const std::string& name) {
  const std::vector<std::size_t> places = matches(header.cells, name);
  if (places.size() == 1) return places[0];
  if (!places.empty())
    throw FileError(fmt::format("{}:{}: columns {} and {} are both called {}", file, header.line,
                                places[0] + 1, places[1] + 1, quoted_text(name)));
  Cells known;
  for (const std::string& cell : header.cells) {
    if (!cell.empty() && known.size() <= most_names_listed)
      known.push_back(known.size() < most_names_listed ? quoted_text(cell) : "...");
  }
  throw FileError(fmt::format("{}:{}: there is no column {}. The columns are {}", file, header.line,
                              quoted_text(name), fmt::join(known, ", ")));
}

}  // namespace

std::string folded(std::string_view text) {
  std::string result;
  for (const unsigned char c : trimmed(text)) {
    if (std::isspace(c) == 0) result += static_cast<char>(std::tolower(c));
  }
  return result;
}

std::string quoted_text(std::string_view text) {
  constexpr std::size_t longest = 60;
  const nlohmann::json shown =
      std::string(text.substr(0, longest)) + (text.size() > longest ? "..." : "");
  return shown.dump(-1, ' ', false, nlohmann::json::error_handler_t::ignore);
}

Table read_csv(const std::filesystem::path& path, const std::string& encoding, const Cells& names,
               bool sharded) {
  Lines text(path, encoding);
  const Header header = find_header(text, names);
  Table table{path.string(), header.delimiter, sharded, {}, {}};
  if (header.cells.empty())
    throw FileError(
        fmt::format("{}: there is no header in its first {} lines", table.file, last_header_line));
  std::vector<std::size_t> places;
  for (const std::string& name : names) {
    const std::size_t place = place_of(table.file, header, name);
    if (std::ranges::count(places, place) != 0)
      throw ValueError(fmt::format("the column {} is named twice", quoted_text(name)));
    places.push_back(place);
    table.columns.push_back({header.cells[place], {}});
  }

  // Spreadsheets may add empty cells at the end of any row.
  const auto used_width = [](const Cells& cells) {
    return cells.rend() -
           std::find_if_not(cells.rbegin(), cells.rend(), std::mem_fn(&std::string::empty));
  };
  const std::ptrdiff_t width = used_width(header.cells);
  text.rewind(true);
  Rows rows(text, header.delimiter);
  for (std::int64_t count = 0; rows.next();) {
    if (rows.line <= header.line || rows.cells == header.cells) continue;
    if (std::ssize(rows.cells) < width || used_width(rows.cells) > width) {
      throw FileError(fmt::format("{}:{}: the header has {} cells, and this row has {}{}",
                                  table.file, rows.line, width, used_width(rows.cells),
                                  used_width(rows.cells) > width
                                      ? fmt::format(". A cell that holds {} needs quotes",
                                                    quoted_text({&header.delimiter, 1}))
                                      : ""));
    }
    if (sharded && count++ % distributed::size() != distributed::rank()) continue;
    table.lines.push_back(rows.line);
    for (std::size_t i = 0; i < places.size(); ++i)
      table.columns[i].cells.push_back(std::move(rows.cells[places[i]]));
  }
  if (rows.open)
    throw FileError(fmt::format("{}:{}: a quote is opened in this row, and never closed",
                                table.file, rows.line));
  return table;
}

}  // namespace bk::cli

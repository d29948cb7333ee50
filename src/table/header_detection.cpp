#include "header_detection.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "bk/error.hpp"
#include "normalization.hpp"
#include "number_parsing.hpp"

namespace bk::csv {
namespace {

constexpr std::size_t max_names_listed = 50;
constexpr std::size_t max_row_names_checked = 100;

/// Whether the rows may hold a number that an unquoted decimal comma has cut in two.
class SplitNumberDetector {
 public:
  void see(const RowParser& rows) {
    const auto is_whole = [&](std::size_t i) {
      return !rows.quoted[i] && !rows.cells[i].empty() &&
             rows.cells[i].find_first_not_of("+-0123456789") == std::string::npos;
    };
    possible_.resize(rows.cells.size() - 1, true);
    for (std::size_t i = 0; i < possible_.size(); ++i)
      possible_[i] = possible_[i] && is_whole(i) && is_whole(i + 1);
    counts_rows_ = rows.cells[0] == std::to_string(++count_) && counts_rows_;
    // R quotes row names, and a file has one decimal mark.
    ruled_out_ = ruled_out_ || rows.quoted[0] || std::ranges::any_of(rows.cells, [](auto& cell) {
                   return cell.find('.') != std::string::npos && parse_number(cell);
                 });
  }

  bool are_possible() const {
    return !ruled_out_ && count_ > 0 &&
           std::find(possible_.begin() + (counts_rows_ ? 1 : 0), possible_.end(), true) !=
               possible_.end();
  }

 private:
  std::vector<bool> possible_;  ///< For each cell but the last, with the next.
  std::int64_t count_ = 0;
  bool counts_rows_ = true;  ///< Whether the first cells are 1, 2, 3 and so on.
  bool ruled_out_ = false;
};

}  // namespace

std::vector<std::size_t> matching_cells(const Cells& cells, const std::string& name) {
  std::vector<std::size_t> exact, loose;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (cells[i] == name) exact.push_back(i);
    if (folded(cells[i]) == folded(name)) loose.push_back(i);
  }
  return exact.empty() ? loose : exact;
}

Header find_header(LineReader& text, const Cells& names) {
  Header best;
  std::pair<std::ptrdiff_t, std::size_t> best_score{-1, 0};
  for (const char delimiter : {',', ';', '\t', ' '}) {
    // Spaces also part the words of a title or a label, so they need more in their favour.
    const bool doubtful = delimiter == ' ', is_table = best_score.second > 1;
    text.rewind(false);
    RowParser rows(text, delimiter);
    for (bool more = rows.next(); more && rows.line <= max_header_line;) {
      Header row{rows.cells, rows.line, delimiter};
      const std::ptrdiff_t found = std::ranges::count_if(
          names, [&](const std::string& name) { return !matching_cells(row.cells, name).empty(); });
      if (found == std::ssize(names) && !doubtful) return row;
      more = rows.next();
      const bool fits =
          rows.cells.size() == row.cells.size() || rows.cells.size() == row.cells.size() + 1;
      if (found == std::ssize(names) && (fits || !is_table)) return row;
      const std::size_t width = fits ? row.cells.size() - std::ranges::count(row.cells, "") : 0;
      if (std::pair(found, width) <= best_score || (doubtful && (is_table || !fits))) continue;
      best_score = {found, width};
      best = std::move(row);
    }
  }
  return best;
}

bool has_row_names(LineReader& text, const Header& header) {
  // An unquoted decimal comma or a last column with no name also gives a cell too many. So the
  // first cells must pass for row names: all differ, and none is a measurement.
  std::set<std::string> names;
  std::size_t full = 0, quoted = 0;
  SplitNumberDetector split;
  text.rewind(false);
  for (RowParser rows(text, header.delimiter);
       names.size() < max_row_names_checked && rows.next();) {
    if (rows.line <= header.line) continue;
    if (rows.cells == header.cells) break;
    // If the rows so far have names, this is the one to blame.
    if (rows.cells.size() != header.cells.size() + 1)
      return names.size() > 1 && full == names.size() && !split.are_possible();
    const std::string& name = rows.cells[0];
    const bool measured =
        !rows.quoted[0] && name.find_first_of(".,") != std::string::npos && parse_number(name);
    if (measured || !names.insert(name).second) return false;
    if (header.delimiter == ',') split.see(rows);
    full += rows.cells.back().empty() ? 0 : 1;
    quoted += rows.quoted[0] ? 1 : 0;
  }
  if (split.are_possible()) return false;
  // Rows that only end in a delimiter have a cell too many as well, but an empty one.
  return 2 * full > names.size() || (full > 0 && quoted == names.size());
}

std::size_t column_index(const std::string& file, const Header& header, const std::string& name) {
  const std::vector<std::size_t> indices = matching_cells(header.cells, name);
  if (indices.size() == 1) return indices[0];
  if (!indices.empty())
    throw FileError(fmt::format("{}:{}: columns {} and {} are both called {}", file, header.line,
                                indices[0] + 1, indices[1] + 1, quoted_text(name)));
  Cells known;
  for (const std::string& cell : header.cells) {
    if (!cell.empty() && known.size() <= max_names_listed)
      known.push_back(known.size() < max_names_listed ? quoted_text(cell) : "...");
  }
  throw FileError(fmt::format("{}:{}: there is no column {}. The columns are {}", file, header.line,
                              quoted_text(name), fmt::join(known, ", ")));
}

}  // namespace bk::csv

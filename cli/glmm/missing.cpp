#include "missing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "bk/error.hpp"
#include "numbers.hpp"

namespace bk::cli {
namespace {

/// A mark for a missing value may also be a name, as NA is of Namibia and Na of sodium.
enum class Presence : std::uint8_t { present, missing, quoted_name };

std::vector<Presence> presence_of(const Column& column) {
  static const std::set<std::string> names{"na", "nan", "null"},
      signs{"", "n/a", "#n/a", "<na>", "."};
  std::vector<Presence> cells;
  for (std::size_t row = 0; row < column.cells.size(); ++row) {
    const std::string text = folded(column.cells[row]);
    cells.push_back(signs.contains(text)    ? Presence::missing
                    : !names.contains(text) ? Presence::present
                    : column.quoted[row]    ? Presence::quoted_name
                                            : Presence::missing);
  }
  return cells;
}

bool has_unquoted_value(const Table& table, const Column& column,
                        const std::vector<Presence>& cells) {
  std::int64_t count = 0;
  for (std::size_t row = 0; row < cells.size(); ++row)
    count += cells[row] == Presence::present && !column.quoted[row] ? 1 : 0;
  return table.total(count) > 0;
}

bool has_numbers(const Table& table, const Column& column, const std::vector<Presence>& cells) {
  Column values;
  for (std::size_t row = 0; row < cells.size(); ++row) {
    if (cells[row] == Presence::present) values.cells.push_back(column.cells[row]);
  }
  return is_numeric(table, values);
}

std::optional<Cell> first_quoted_name(const Table& table, const Column& column,
                                      const std::vector<Presence>& cells) {
  const auto found = std::ranges::find(cells, Presence::quoted_name);
  return table.earliest(found == cells.end()
                            ? std::nullopt
                            : std::optional(table.cell(column, found - cells.begin())));
}

std::vector<bool> incomplete_rows(const Table& table, Design& design) {
  std::vector<bool> incomplete(table.lines.size());
  bool quotes_mark_text = false;
  for (std::size_t i = 0; i < table.columns.size(); ++i) {
    const Column& column = table.columns[i];
    const std::vector<Presence> cells = presence_of(column);
    const std::int64_t rows = table.total(std::ssize(cells));
    if (rows > 0 && table.total(std::ranges::count(cells, Presence::missing)) == rows)
      throw FileError(fmt::format("{}: 0 of its {} rows have all the values: column {} has none",
                                  table.file, rows, quoted_text(column.name)));
    // R quotes all text, and never a number or a missing value. In a file that quotes the response
    // too, quotes say nothing.
    if (i == 0) quotes_mark_text = has_unquoted_value(table, column, cells);
    const std::optional<Cell> name = first_quoted_name(table, column, cells);
    const bool keeps_names = name && quotes_mark_text &&
                             !has_unquoted_value(table, column, cells) &&
                             (i == 1 || !has_numbers(table, column, cells));
    if (keeps_names)
      design.notes.push_back(
          fmt::format("column {}: {} on line {} is quoted like the other labels, so it is a label "
                      "and not a missing value",
                      quoted_text(column.name), quoted_text(name->text), name->line));
    for (std::size_t row = 0; row < cells.size(); ++row) {
      if (cells[row] == Presence::missing || (cells[row] == Presence::quoted_name && !keeps_names))
        incomplete[row] = true;
    }
  }
  return incomplete;
}

}  // namespace

void drop_incomplete_rows(Table& table, Design& design) {
  const std::vector<bool> incomplete = incomplete_rows(table, design);
  std::size_t kept = 0;
  std::optional<Cell> first;
  for (std::size_t row = 0; row < table.lines.size(); ++row) {
    if (incomplete[row]) {
      if (design.dropped_rows++ == 0) first = table.cell(table.columns[0], row);
      continue;
    }
    for (Column& column : table.columns) {
      std::swap(column.cells[kept], column.cells[row]);
      column.quoted[kept] = column.quoted[row];
    }
    table.lines[kept++] = table.lines[row];
  }
  design.rows = table.total(static_cast<std::int64_t>(kept));
  design.dropped_rows = table.total(design.dropped_rows);
  const std::int64_t all_rows = design.rows + design.dropped_rows;
  if (design.dropped_rows > 0)
    design.notes.push_back(
        fmt::format("dropped {} of {} rows for a missing value, the first on line {}",
                    design.dropped_rows, all_rows, table.earliest(first)->line));
  if (design.rows < 2)
    throw FileError(
        fmt::format("{}: {} of its {} rows have all the values, and at least 2 are needed",
                    table.file, design.rows, all_rows));
  table.lines.resize(kept);
  for (Column& column : table.columns) {
    column.cells.resize(kept);
    column.quoted.resize(kept);
  }
}

}  // namespace bk::cli

#include "missing_values.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "bk/error.hpp"
#include "normalization.hpp"
#include "number_parsing.hpp"

namespace bk::csv {
namespace {

/// A mark for a missing value may also be a name, as NA is of Namibia and Na of sodium.
enum class Presence : std::uint8_t { present, missing, quoted_name };

std::vector<Presence> presence_of(const TextColumn& column) {
  static const std::set<std::string> names{"na", "nan", "null"},
      signs{"", "n/a", "#n/a", "<na>", "."};
  std::vector<Presence> cells;
  cells.reserve(column.cells.size());
  for (std::size_t row = 0; row < column.cells.size(); ++row) {
    // No mark has a digit, and most cells do.
    if (std::ranges::any_of(column.cells[row], [](char c) { return c >= '0' && c <= '9'; })) {
      cells.push_back(Presence::present);
      continue;
    }
    const std::string text = folded(column.cells[row]);
    cells.push_back(signs.contains(text)    ? Presence::missing
                    : !names.contains(text) ? Presence::present
                    : column.quoted[row]    ? Presence::quoted_name
                                            : Presence::missing);
  }
  return cells;
}

bool has_unquoted_value(const TextTable& table, const TextColumn& column,
                        const std::vector<Presence>& cells) {
  std::int64_t count = 0;
  for (std::size_t row = 0; row < cells.size(); ++row)
    count += cells[row] == Presence::present && !column.quoted[row] ? 1 : 0;
  return table.shards.sum(count) > 0;
}

bool has_numbers(const TextTable& table, const TextColumn& column,
                 const std::vector<Presence>& cells) {
  TextColumn values;
  for (std::size_t row = 0; row < cells.size(); ++row) {
    if (cells[row] == Presence::present) values.cells.push_back(column.cells[row]);
  }
  return is_numeric(table, values);
}

std::optional<Cell> first_quoted_name(const TextTable& table, const TextColumn& column,
                                      const std::vector<Presence>& cells) {
  const auto found = std::ranges::find(cells, Presence::quoted_name);
  return table.shards.earliest(found == cells.end()
                                   ? std::nullopt
                                   : std::optional(table.cell(column, found - cells.begin())));
}

/// R quotes all text, and never a number or a missing value. In a file that quotes its numbers too,
/// quotes say nothing. The evidence is the columns that must be numbers, or else all of them.
bool quotes_mark_text(const TextTable& table, const std::vector<std::vector<Presence>>& presence) {
  const bool any_numbers =
      std::ranges::count(table.columns, ColumnType::numbers, &TextColumn::type) > 0;
  for (std::size_t i = 0; i < table.columns.size(); ++i) {
    const TextColumn& column = table.columns[i];
    if ((column.type == ColumnType::numbers || !any_numbers) &&
        has_unquoted_value(table, column, presence[i]))
      return true;
  }
  return false;
}

std::vector<bool> incomplete_rows(const TextTable& table, std::vector<std::string>& notes) {
  std::vector<std::vector<Presence>> presence;
  for (const TextColumn& column : table.columns) presence.push_back(presence_of(column));
  std::vector<bool> incomplete(table.lines.size());
  for (std::size_t i = 0; i < table.columns.size(); ++i) {
    const TextColumn& column = table.columns[i];
    const std::vector<Presence>& cells = presence[i];
    const std::int64_t rows = table.shards.sum(std::ssize(cells));
    if (rows > 0 && table.shards.sum(std::ranges::count(cells, Presence::missing)) == rows)
      throw FileError(fmt::format("{}: 0 of its {} rows have all the values: column {} has none",
                                  table.file, rows, quoted_text(column.name)));
    const std::optional<Cell> name = first_quoted_name(table, column, cells);
    const bool keeps_names =
        name && column.type != ColumnType::numbers && quotes_mark_text(table, presence) &&
        !has_unquoted_value(table, column, cells) &&
        (column.type == ColumnType::labels || !has_numbers(table, column, cells));
    if (keeps_names)
      notes.push_back(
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

RowCounts drop_incomplete_rows(TextTable& table, std::vector<std::string>& notes) {
  const std::vector<bool> incomplete = incomplete_rows(table, notes);
  // The rows before the first incomplete one stay where they are.
  std::size_t kept = std::find(incomplete.begin(), incomplete.end(), true) - incomplete.begin();
  std::optional<Cell> first;
  for (std::size_t row = kept; row < table.lines.size(); ++row) {
    if (incomplete[row]) {
      if (!first) first = table.cell(table.columns[0], row);
      continue;
    }
    for (TextColumn& column : table.columns) {
      std::swap(column.cells[kept], column.cells[row]);
      column.quoted[kept] = column.quoted[row];
    }
    table.lines[kept++] = table.lines[row];
  }
  const RowCounts counts{table.shards.sum(static_cast<std::int64_t>(kept)),
                         table.shards.sum(std::ranges::count(incomplete, true))};
  if (counts.dropped > 0)
    notes.push_back(fmt::format("dropped {} of {} rows for a missing value, the first on line {}",
                                counts.dropped, counts.kept + counts.dropped,
                                table.shards.earliest(first)->line));
  table.lines.resize(kept);
  for (TextColumn& column : table.columns) {
    column.cells.resize(kept);
    column.quoted.resize(kept);
  }
  return counts;
}

}  // namespace bk::csv

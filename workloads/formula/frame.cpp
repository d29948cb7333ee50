#include "frame.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

#include "bk/distributed.hpp"
#include "bk/ops/creation.hpp"

namespace bk::workloads::formulas {
namespace {

Variable on_host(const TableColumn& column, std::size_t rows) {
  const Tensor& values = column.values;
  if (!values.has_value() || values.ndim() != 1 || static_cast<std::size_t>(values.size()) != rows)
    throw ValueError(fmt::format("column {} must have one value in each of {} rows, and is {}",
                                 quoted_text(column.name), rows,
                                 values.has_value() ? describe(values) : "absent"));
  Variable variable;
  if (column.type != ColumnType::labels) {
    variable.columns.push_back(values.to_vector<double>());
    return variable;
  }
  variable.levels = column.labels;
  variable.codes = values.to_vector<std::int64_t>();
  for (const std::int64_t code : variable.codes) {
    if (code < -1 || code >= std::ssize(column.labels))
      throw ValueError(fmt::format("column {} has the index {}, and only {} labels",
                                   quoted_text(column.name), code, column.labels.size()));
  }
  return variable;
}

template <class T>
void remove_rows(std::vector<T>& values, const std::vector<bool>& unwanted) {
  std::size_t kept = 0;
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (!unwanted[row]) values[kept++] = values[row];
  }
  values.resize(kept);
}

}  // namespace

Frame::Frame(const Table& table, const std::vector<ColumnSpec>& wanted)
    : sharded(table.sharded),
      lines(table.lines),
      dropped(table.dropped_rows),
      notes(table.notes),
      file_(table.file) {
  if (lines.empty() && !sharded) {
    const Tensor first = table.columns.empty() ? Tensor() : table.columns[0].values;
    lines.resize(first.has_value() ? first.size() : table.rows);
    std::iota(lines.begin(), lines.end(), 0);
  }
  for (const ColumnSpec& spec : wanted) {
    const TableColumn& source = table.at(spec.name);
    columns_[spec.name] = on_host(source, size());
    notes.insert(notes.end(), source.notes.begin(), source.notes.end());
  }
  drop_incomplete_rows();
}

void Frame::drop_incomplete_rows() {
  std::vector<bool> incomplete(size());
  for (const auto& [name, variable] : columns_) {
    for (std::size_t row = 0; row < size(); ++row) {
      if (variable.is_factor() ? variable.codes[row] < 0 : std::isnan(variable.columns[0][row]))
        incomplete[row] = true;
    }
  }
  const auto all = static_cast<std::int64_t>(total(size())),
             missing = static_cast<std::int64_t>(
                 total(std::count(incomplete.begin(), incomplete.end(), true)));
  count = all - missing;
  if (missing == 0) return;
  dropped += missing;
  notes.push_back(fmt::format("dropped {} of {} rows for a missing value", missing, all));
  remove_rows(lines, incomplete);
  for (auto& [name, variable] : columns_) {
    remove_rows(variable.codes, incomplete);
    for (Numbers& numbers : variable.columns) remove_rows(numbers, incomplete);
  }
}

std::string Frame::place(std::int64_t line) const {
  return file_.empty() ? fmt::format("row {}", line) : fmt::format("{}:{}", file_, line);
}

void Frame::fail(std::size_t row, const std::string& problem) const {
  throw ValueError(place(lines[row]) + ": " + problem);
}

void Frame::fail(const std::string& problem) const {
  throw ValueError(file_.empty() ? problem : file_ + ": " + problem);
}

double Frame::total(double own) const {
  return sharded ? distributed::all_reduce(asarray<double>({own})).item<double>() : own;
}

Numbers Frame::distinct(Numbers own) const {
  const auto sort_out = [&] {
    std::ranges::sort(own);
    own.erase(std::unique(own.begin(), own.end()), own.end());
  };
  sort_out();
  if (sharded) {
    own = distributed::all_gather(asarray(own)).to_vector<double>();
    sort_out();
  }
  return {own.begin(), own.end()};
}

Codes Frame::level_sizes(const Variable& factor) const {
  Codes sizes(factor.levels.size());
  for (const std::int64_t code : factor.codes) ++sizes[code];
  return sharded ? distributed::all_reduce(asarray(sizes)).to_vector<std::int64_t>() : sizes;
}

Variable Frame::without_unused_levels(Variable factor) const {
  const Codes uses = level_sizes(factor);
  Labels used;
  Codes places(uses.size());
  for (std::size_t level = 0; level < uses.size(); ++level) {
    places[level] = std::ssize(used);
    if (uses[level] > 0) used.push_back(std::move(factor.levels[level]));
  }
  for (std::int64_t& code : factor.codes) code = places[code];
  factor.levels = std::move(used);
  return factor;
}

std::optional<double> number_in(std::string label) {
  std::ranges::replace(label, ',', '.');
  double value = 0;
  const char* end = label.data() + label.size();
  const auto [stop, error] = std::from_chars(label.data(), end, value);
  if (error != std::errc() || stop != end || !std::isfinite(value)) return std::nullopt;
  return value;
}

}  // namespace bk::workloads::formulas

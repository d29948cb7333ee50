#include "design.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "bk/bk.hpp"
#include "missing.hpp"
#include "numbers.hpp"
#include "screening.hpp"

namespace bk::cli {
namespace {

constexpr std::size_t most_levels = 200;

Cell first_of(const Table& table, const Column& column) {
  return *table.earliest(column.cells.empty() ? std::nullopt
                                              : std::optional(table.cell(column, 0)));
}

/// The label of each distinct cell of all the ranks. That is the cell as it is, unless the column
/// has it in several forms that look the same, which then share the normalized one.
std::map<std::string, std::string> labels_of_cells(const Table& table, const Column& column) {
  const std::set<std::string> own(column.cells.begin(), column.cells.end());
  std::map<std::string, std::set<std::string>> forms;
  for (const std::string& cell : table.pooled({own.begin(), own.end()}))
    forms[normalized(cell)].insert(cell);
  std::map<std::string, std::string> labels;
  for (const auto& [label, cells] : forms) {
    for (const std::string& cell : cells) labels[cell] = cells.size() > 1 ? label : cell;
  }
  return labels;
}

/// The distinct labels of a column, and the number of each row's among them.
struct Levels {
  Levels(const Table& table, const Column& column) {
    const std::map<std::string, std::string> label_of = labels_of_cells(table, column);
    // Shorter first among whole numbers, so that 10 follows 9.
    const bool whole = std::ranges::all_of(label_of, [](const auto& entry) {
      return entry.second.find_first_not_of("0123456789") == std::string::npos;
    });
    const auto key = [&](const std::string& cell) {
      return std::pair(whole ? cell.size() : 0, std::string_view(cell));
    };
    std::map<std::pair<std::size_t, std::string_view>, std::int64_t> numbers;
    for (const auto& [cell, label] : label_of) numbers[key(label)];
    std::map<std::string, std::string> spellings;
    for (auto& [label, number] : numbers) {
      number = std::ssize(labels);
      const std::string& text = labels.emplace_back(label.second);
      if (const auto [other, added] = spellings.emplace(folded(text), text);
          !added && doubt.empty())
        doubt = fmt::format("column {}: {} and {} are taken to differ", quoted_text(column.name),
                            quoted_text(other->second), quoted_text(text));
    }
    if (labels.size() < 2) table.fail(first_of(table, column), "is its only value");
    for (const std::string& cell : column.cells) codes.push_back(numbers[key(label_of.at(cell))]);
  }

  std::vector<std::string> labels;
  std::vector<std::int64_t> codes;
  std::string doubt;
};

Levels levels_of(const Table& table, const Column& column, Design& design) {
  Levels levels(table, column);
  if (!levels.doubt.empty()) design.notes.push_back(levels.doubt);
  return levels;
}

/// A column for each level but the first.
Tensor indicators(const Backend& backend, const Table& table, const Column& column,
                  Design& design) {
  const Levels levels = levels_of(table, column, design);
  if (levels.labels.size() > most_levels || std::ssize(levels.labels) == design.rows) {
    table.fail(first_of(table, column),
               fmt::format("is not a number, and as text the column has {} levels. A predictor may "
                           "have {}, and fewer than it has rows",
                           levels.labels.size(), most_levels));
  }
  for (const std::string& label : std::span(levels.labels).subspan(1))
    design.coefficients.push_back(fmt::format("{}[{}]", column.name, label));
  design.notes.push_back(
      fmt::format("column {} is text, so each of its other levels is compared with {}",
                  quoted_text(column.name), quoted_text(levels.labels[0])));
  return astype(expand_dims(asarray(levels.codes, backend), 1) ==
                    arange(1, levels.labels.size(), 1, int64, backend),
                float64);
}

Design read_design(const Backend& backend, const GlmmFitOptions& options) {
  std::vector<std::string> names{options.response, options.group};
  names.insert(names.end(), options.predictors.begin(), options.predictors.end());
  Table table = read_csv(options.file, options.encoding, names, options.shard);
  Design design{.data = {}, .coefficients = {"intercept"}, .groups = {}, .notes = {}};
  if (table.has_row_names)
    design.notes.emplace_back(
        "the header is one cell short, so the first cell of each row is taken for the row's name");
  drop_incomplete_rows(table, design);

  const std::span<const Column> predictors = std::span(table.columns).subspan(2);
  std::vector<const Column*> numeric{table.columns.data()};
  for (const Column& column : predictors) {
    if (is_numeric(table, column)) numeric.push_back(&column);
  }
  std::map<const Column*, Tensor> values;
  for (const std::vector<double>& numbers : numbers_of(table, numeric)) {
    const Column* column = numeric[values.size()];
    const Cell first = first_of(table, *column);
    const double first_value = *value_of(first.text);
    if (table.total(std::ssize(numbers) - std::ranges::count(numbers, first_value)) == 0)
      table.fail(first, "is its only value");
    if (const auto warning = outlier_warning(table, *column, numbers))
      design.warnings.push_back(*warning);
    if (column == numeric[0]) {
      if (const auto note = response_note(table, *column, numbers)) design.notes.push_back(*note);
    }
    values[column] = asarray(numbers, backend);
  }

  std::vector<Tensor> blocks{ones({table.lines.size(), 1}, float64, backend)};
  for (const Column& column : predictors) {
    const auto found = values.find(&column);
    if (found != values.end()) design.coefficients.push_back(column.name);
    blocks.push_back(found != values.end() ? expand_dims(found->second, 1)
                                           : indicators(backend, table, column, design));
  }
  std::set<std::string> taken{"sd_group", "sd_residual"};
  for (const std::string& name : design.coefficients) {
    if (!taken.insert(name).second)
      throw FileError(
          fmt::format("{}: a predictor and another parameter are both called {}. Rename the column",
                      table.file, quoted_text(name)));
  }

  Levels groups = levels_of(table, table.columns[1], design);
  if (std::ssize(groups.labels) == design.rows)
    design.notes.emplace_back(
        "each group has one row, so only the priors tell sd_group from sd_residual");
  design.data = {values[numeric[0]], concat(blocks, 1), asarray(groups.codes, backend),
                 std::ssize(groups.labels), options.shard};
  design.groups = std::move(groups.labels);
  return design;
}

}  // namespace

Design make_design(const Backend& backend, const GlmmFitOptions& options) {
  if (!options.file.empty()) return read_design(backend, options);
  Design design{.data = (options.shard ? workloads::glmm_generated_shard
                                       : workloads::glmm_generated_data)(backend, options.groups),
                .coefficients = {"intercept", "x"},
                .groups = {},
                .notes = {}};
  const Tensor own_rows = design.data.response.size();
  design.rows = (options.shard ? distributed::all_reduce(own_rows) : own_rows).item<std::int64_t>();
  for (std::int64_t group = 0; group < options.groups; ++group)
    design.groups.push_back(std::to_string(group));
  return design;
}

}  // namespace bk::cli

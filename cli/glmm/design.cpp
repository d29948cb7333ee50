#include "design.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "bk/bk.hpp"
#include "bk/table.hpp"
#include "screening.hpp"
#include "values.hpp"

namespace bk::cli {
namespace {

constexpr std::size_t max_levels = 200;

/// The columns are the response, the group, and then the predictors.
Table read_table(const Backend& backend, const GlmmFitOptions& options) {
  std::vector<ColumnSpec> columns{{options.response, ColumnType::numbers},
                                  {options.group, ColumnType::labels}};
  for (const std::string& name : options.predictors) columns.push_back({name});
  try {
    return load_csv(options.file, columns,
                    {.encoding = options.encoding,
                     .encoding_flag = "--encoding",
                     .min_rows = 2,
                     .sharded = options.shard},
                    backend);
  } catch (const UnknownEncodingError& error) {
    throw UsageError(error.what());
  }
}

[[noreturn]] void refuse_constant(const Table& table, const TableColumn& column) {
  throw FileError(table.describe_cell(column) + " is its only value");
}

void check_numbers(const Table& table, const TableColumn& column, Design& design) {
  std::vector<double> all =
      (table.sharded ? distributed::all_gather(column.values) : column.values).to_vector<double>();
  if (std::ranges::count(all, all[0]) == std::ssize(all)) refuse_constant(table, column);
  if (&column == table.columns.data()) {
    if (const auto note = response_note(column.name, all)) design.notes.push_back(*note);
  }
  if (const auto warning = outlier_warning(table, column, std::move(all)))
    design.warnings.push_back(*warning);
}

void check_labels(const Table& table, const TableColumn& column, Design& design) {
  if (column.labels.size() < 2) refuse_constant(table, column);
  design.notes.insert(design.notes.end(), column.notes.begin(), column.notes.end());
}

/// A column for each level but the first.
Tensor indicators(const Backend& backend, const Table& table, const TableColumn& column,
                  Design& design) {
  check_labels(table, column, design);
  const std::vector<std::string>& levels = column.labels;
  if (levels.size() > max_levels || std::ssize(levels) == table.rows) {
    throw FileError(
        fmt::format("{} is not a number, and as text the column has {} levels. A predictor may "
                    "have {}, and fewer than it has rows",
                    table.describe_cell(column), levels.size(), max_levels));
  }
  for (const std::string& label : std::span(levels).subspan(1))
    design.coefficients.push_back(fmt::format("{}[{}]", column.name, label));
  design.notes.push_back(
      fmt::format("column {} is text, so each of its other levels is compared with {}",
                  quoted_text(column.name), quoted_text(levels[0])));
  return astype(expand_dims(column.values, 1) == arange(1, levels.size(), 1, int64, backend),
                float64);
}

Design read_design(const Backend& backend, const GlmmFitOptions& options) {
  Table table = read_table(backend, options);
  Design design{.data = {},
                .coefficients = {"intercept"},
                .groups = {},
                .rows = table.rows,
                .dropped_rows = table.dropped_rows,
                .notes = table.notes};
  for (const TableColumn& column : table.columns) {
    if (column.type == ColumnType::numbers) check_numbers(table, column, design);
  }

  std::vector<Tensor> blocks{ones({table.lines.size(), 1}, float64, backend)};
  for (const TableColumn& column : std::span(table.columns).subspan(2)) {
    const bool numeric = column.type == ColumnType::numbers;
    if (numeric) design.coefficients.push_back(column.name);
    blocks.push_back(numeric ? expand_dims(column.values, 1)
                             : indicators(backend, table, column, design));
  }
  std::set<std::string> taken{"sd_group", "sd_residual"};
  for (const std::string& name : design.coefficients) {
    if (!taken.insert(name).second)
      throw FileError(
          fmt::format("{}: a predictor and another parameter are both called {}. Rename the column",
                      table.file, quoted_text(name)));
  }

  TableColumn& groups = table.columns[1];
  check_labels(table, groups, design);
  if (std::ssize(groups.labels) == design.rows)
    design.notes.emplace_back(
        "each group has one row, so only the priors tell sd_group from sd_residual");
  design.data = {table.columns[0].values, concat(blocks, 1), groups.values,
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

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "bk/table.hpp"

/// A table's complete rows on the host, where a formula's expressions are worked out.
namespace bk::workloads::formulas {

using Numbers = std::vector<double>;
using Codes = std::vector<std::int64_t>;
using Labels = std::vector<std::string>;

/// A column of the table, or the value of an expression: numbers, or a factor.
struct Variable {
  bool is_factor() const { return columns.empty(); }

  std::vector<Numbers> columns = {};  ///< One, but for `poly`.
  Labels levels = {};
  Codes codes = {};  ///< Each row's place in `levels`.
};

class Frame {
 public:
  /// It has the rows of `table` with a value in each of the `wanted` columns.
  Frame(const Table& table, const std::vector<ColumnSpec>& wanted);

  const Variable& column(const std::string& name) const { return columns_.at(name); }
  std::size_t size() const { return lines.size(); }
  /// "trial.csv:14", or with no file "row 12".
  std::string place(std::int64_t line) const;
  /// Throws an error that names the row's place.
  [[noreturn]] void fail(std::size_t row, const std::string& problem) const;
  /// The same for a fault of no one row.
  [[noreturn]] void fail(const std::string& problem) const;

  // The ranks of a sharded table call these together, and all get the result for all the rows.

  double total(double own) const;
  /// The distinct values, sorted.
  Numbers distinct(Numbers own) const;
  /// The number of rows in each level.
  Codes level_sizes(const Variable& factor) const;
  /// A factor with only the levels that some row has.
  Variable without_unused_levels(Variable factor) const;

  bool sharded = false;
  std::vector<std::int64_t> lines;  ///< As in DesignRows, like the rest.
  std::int64_t count = 0;
  std::int64_t dropped = 0;
  std::vector<std::string> notes;

 private:
  void drop_incomplete_rows();

  std::string file_;
  std::map<std::string, Variable> columns_;
};

/// The number that a label spells, with either decimal mark.
std::optional<double> number_in(std::string label);

}  // namespace bk::workloads::formulas

#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "bk/backend.hpp"
#include "bk/table.hpp"
#include "bk/workloads/mixed_design.hpp"

/// From a formula in lme4's notation and a table, to a mixed model's design. Link `bk::formula`.
/// docs/mixed-models.md has the notation and its limits.
namespace bk::workloads {

/// A fault in a formula. The message shows its place.
struct BK_API FormulaError : ValueError {
  using ValueError::ValueError;
};

namespace formulas {
struct Model;
}

/// Such as `y ~ x * z + (1 + x | g) + (1 | h)`.
class BK_API Formula {
 public:
  /// Text that it cannot parse is a FormulaError.
  explicit Formula(std::string_view text);

  /// As it was given.
  const std::string& text() const;
  /// Those that it reads. The ones that serve only as factors or groups have the type `labels`.
  std::vector<ColumnSpec> columns() const;

 private:
  friend class FormulaDesign;
  std::shared_ptr<const formulas::Model> model_;
};

/// `load_csv`, but labels that are all numbers are in the order of their values, as in R.
BK_API Table load_model_table(const std::filesystem::path& path,
                              const std::vector<ColumnSpec>& columns,
                              const CsvOptions& options = {});

/// From "gaussian", "binomial", "probit", "poisson", "negative-binomial" or "gamma". An empty link
/// is the family's usual one.
BK_API Family family_named(std::string_view name, std::string_view link = {});
/// The probit family is "binomial".
BK_API std::string family_name(Family family);
/// Such as "identity", "logit", "probit" or "log".
BK_API std::string link_name(Family family);

/// The complete rows of a table, as numbers.
struct DesignRows {
  MixedDesign design;  ///< The response, and the columns of the fixed and random effects.
  /// Each row's line in its file. If the table has no `lines`, its place in the table, from 0.
  std::vector<std::int64_t> lines;
  std::int64_t count = 0;    ///< Of all ranks.
  std::int64_t dropped = 0;  ///< Those of all ranks that have a missing value.
  /// What the user should know about how the data was read.
  std::vector<std::string> notes;
};

/// A formula applied to a table. It keeps the levels and scalings that it finds there, to treat new
/// data alike.
class BK_API FormulaDesign {
 public:
  /// A table that is made by hand needs only its columns' names, types, values and labels. A NaN
  /// and a label's index of -1 are missing values. The ranks of a sharded table call this together.
  FormulaDesign(const Backend& backend, const Formula& formula, const Table& table, Family family);

  /// The one that it was made with.
  const Backend& backend() const;
  /// The one that it was made with.
  const Formula& formula() const;
  /// The rows of the table that it was made with.
  const DesignRows& rows() const;
  /// The left side, as the formula has it.
  const std::string& response_name() const;
  /// How labels became numbers: the one that is a success, and each factor's baseline.
  const std::vector<std::string>& codings() const;
  /// The columns of the fixed effects that were dropped, as combinations of earlier ones.
  const std::vector<std::string>& aliased() const;

  /// The columns that `new_rows` reads, each with the type that it had.
  std::vector<ColumnSpec> predictors(bool group_effects = true) const;
  /// The design of other data, with no response. A new group gets the level -1, and a new level of
  /// any other factor is a ValueError. Without `group_effects` it has no random terms.
  DesignRows new_rows(const Table& table, bool group_effects = true) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace bk::workloads

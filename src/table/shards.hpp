#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cell.hpp"

namespace bk::csv {

/// Reductions over the ranks that share out a table's rows, which all call each one together. If
/// the table is not sharded, each returns its argument.
struct Shards {
  std::int64_t sum(std::int64_t count) const;
  /// The texts of all the ranks, in their order.
  std::vector<std::string> gather(std::vector<std::string> texts) const;
  /// Of the ranks' cells, that on the first line.
  std::optional<Cell> earliest(const std::optional<Cell>& own) const;

  bool sharded = false;
};

}  // namespace bk::csv

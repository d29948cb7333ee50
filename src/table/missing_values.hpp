#pragma once

#include "text_table.hpp"

namespace bk::csv {

struct RowCounts {
  std::int64_t kept = 0;
  std::int64_t dropped = 0;
};

/// Drops the rows with a missing value, and adds to `notes`. The counts are those of all ranks.
RowCounts drop_incomplete_rows(TextTable& table, std::vector<std::string>& notes);

}  // namespace bk::csv

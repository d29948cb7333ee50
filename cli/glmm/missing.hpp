#pragma once

#include "csv.hpp"
#include "design.hpp"

namespace bk::cli {

/// Drops the rows with a missing value, and gives `design` the counts and the notes. The columns
/// are the response, the group, and then the predictors.
void drop_incomplete_rows(Table& table, Design& design);

}  // namespace bk::cli

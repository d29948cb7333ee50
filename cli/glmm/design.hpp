#pragma once

#include <string>
#include <vector>

#include "bk/workloads/glmm.hpp"
#include "commands.hpp"

namespace bk::cli {

/// A model's data, with the names of its parts.
struct Design {
  workloads::GlmmData data;
  std::vector<std::string> coefficients;
  std::vector<std::string> groups;
  std::int64_t rows = 0;  ///< Of all ranks.
  std::int64_t dropped_rows = 0;
  /// What the user should know about how the file was read.
  std::vector<std::string> notes;
  /// What is likely wrong in the file.
  std::vector<std::string> warnings = {};
};

/// From the file, or the generated data if there is none.
Design make_design(const Backend& backend, const GlmmFitOptions& options);

}  // namespace bk::cli

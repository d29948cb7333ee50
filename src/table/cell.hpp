#pragma once

#include <cstdint>
#include <string>

namespace bk::csv {

/// A cell and its place in the file, for a message.
struct Cell {
  /// `trial.csv:14: column "dose": "n.d."`.
  std::string describe(const std::string& file) const;

  std::int64_t line = 0;
  std::string column;
  std::string text;
};

}  // namespace bk::csv

#pragma once

#include "text_table.hpp"

namespace bk::csv {

/// A column of text as its distinct labels, and the index of each row's among them.
struct EncodedLabels {
  std::vector<std::string> labels;  ///< Of all ranks, sorted.
  std::vector<std::int64_t> codes;
  /// On the first two labels that differ only in letter case or spaces, if any do.
  std::vector<std::string> notes;
};

EncodedLabels encode_labels(const TextTable& table, const TextColumn& column);

}  // namespace bk::csv

#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace bk::detail {

/// A label for each axis. The axes under "..." get labels that are not letters, aligned at the
/// right.
struct Subscripts {
  std::vector<std::string> operands;
  std::string result;
};

/// `ranks` are those of the operands.
Subscripts parse_subscripts(std::string_view text, const std::vector<int>& ranks);

}  // namespace bk::detail

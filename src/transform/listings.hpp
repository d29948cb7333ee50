#pragma once

#include <string>

#include "src/transform/grouping.hpp"

/// The stages of fusion as text, for BK_DUMP. In it, `%n` is slot n and `in` axis n.
namespace bk::detail {

std::string list_trace(const Graph& graph);
std::string list_roots(const std::vector<Root>& roots);
std::string list_groups(const std::vector<Group>& groups);

}  // namespace bk::detail

#pragma once

#include <string>

#include "bk/plugin/routine.hpp"
#include "src/transform/grouping.hpp"

/// The stages of fusion as text, for BK_DUMP. `%3` is slot 3, and `i0` is the coordinate on axis 0.
namespace bk::detail {

std::string list_trace(const Graph& graph);
std::string list_roots(const std::vector<Root>& roots);
std::string list_groups(const std::vector<Group>& groups);
/// Each line starts with `indent`.
std::string list_routine(const plugin::Routine& routine, const std::string& indent);

}  // namespace bk::detail

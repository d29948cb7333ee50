#pragma once

#include <functional>

#include "src/transform/launch_plan.hpp"

/// Elementwise work in place. A Kernel's result takes the memory of an operand that is dead
/// afterwards, if each element is read only to compute the one that replaces it. Half as much then
/// has to stay in the cache.
namespace bk::detail {

/// Asks for the memory of `operand`, which `slot` takes if this gives true.
using MayTakeOver = std::function<bool(int slot, int operand)>;

/// Changes the `homes` of such results, and the slots of the launches, which name only homes.
void reuse_operand_buffers(const Graph& graph, std::vector<PlannedLaunch>& launches,
                           std::vector<int>& homes, const MayTakeOver& may_take_over);

}  // namespace bk::detail

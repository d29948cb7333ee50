#pragma once

#include <set>
#include <string>

#include "bk/plugin/routine.hpp"
#include "src/transform/control_flow.hpp"

namespace bk::detail {

struct LoweredRoutine {
  std::shared_ptr<const plugin::Routine> routine;
  /// The most that one run reads and writes. A loop with no greatest length counts one step.
  std::int64_t moved_bytes;
};

/// Compiles the live parts of a loop or a branch. The Routine's parameters are the live operands,
/// the live results and its workspace. Sentences for the report are added to `fallbacks`.
LoweredRoutine lower_control_flow(const CallNode& node, const LiveParts& live, Device& device,
                                  std::set<std::string>& fallbacks);

}  // namespace bk::detail

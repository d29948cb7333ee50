#pragma once

#include <cstdint>
#include <vector>

/// The memory plan. Intermediate buffers share one block of memory, the arena, which listings and
/// the report call the workspace.
namespace bk::detail {

/// A buffer that is in use from one launch to another, both included.
struct LiveRange {
  int first = -1;
  int last = -1;
  std::int64_t bytes = 0;
  std::int64_t offset = 0;
};

/// Sets offsets such that buffers in use together do not overlap, and gives the size of the whole.
std::int64_t plan_arena(const std::vector<LiveRange*>& live_ranges);

}  // namespace bk::detail

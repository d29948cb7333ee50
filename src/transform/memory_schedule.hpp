#pragma once

#include <cstdint>
#include <vector>

namespace bk::detail {

/// The buffers that one launch touches, by number.
struct Footprint {
  std::vector<int> reads;
  std::vector<int> writes;
};

/// Reorders the launches to lower peak memory. A launch with large results is delayed until just
/// before their first use, unless that keeps as many bytes of its operands alive. `bytes` has each
/// buffer's size, or 0 for one that lives throughout.
std::vector<int> postpone_launches(const std::vector<Footprint>& launches,
                                   const std::vector<std::int64_t>& bytes);

}  // namespace bk::detail

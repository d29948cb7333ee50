#pragma once

#include <cstdint>
#include <vector>

namespace bk::detail {

/// The buffers that one launch touches, by number.
struct Footprint {
  std::vector<int> reads;
  std::vector<int> writes;
};

/// An order for the launches that needs less memory at once. A launch with large results waits for
/// the first that uses them, unless that would keep as many bytes of its operands alive. `bytes`
/// is 0 for a buffer that lives throughout.
std::vector<int> postpone_launches(const std::vector<Footprint>& launches,
                                   const std::vector<std::int64_t>& bytes);

}  // namespace bk::detail

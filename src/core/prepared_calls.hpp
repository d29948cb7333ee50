#pragma once

#include <memory>
#include <unordered_map>

#include "src/core/call.hpp"

namespace bk::detail {

/// A cache of one graph's prepared calls, so that equal descriptions are prepared once.
class PreparedCalls {
 public:
  /// As `prepare_call`.
  std::shared_ptr<const plugin::Work> work_for(const Call& call);

 private:
  struct Entry {
    const Device* device;
    CallDescription description;
    std::shared_ptr<const plugin::Work> work;
  };

  /// Keyed by a hash of the operands' sizes, since descriptions have `==` but no hash.
  std::unordered_multimap<std::size_t, Entry> entries_;
};

}  // namespace bk::detail

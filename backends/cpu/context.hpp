#pragma once

#include <cstdint>

#include "allocator.hpp"
#include "bk/plugin/device.hpp"
#include "threads/thread_pool.hpp"

namespace bk::cpu {

/// Work that costs less than this runs on the calling thread. Costs in this backend count the time
/// of one addition in a tile. docs/cpu.md has the measurement.
inline constexpr double parallel_work = 150'000;

/// The state that all Work of one device shares: its thread count and its allocator.
class Context {
 public:
  Context(const plugin::DeviceOptions& options, std::size_t memory_bytes);

  bool deterministic() const { return deterministic_; }
  CachingAllocator& allocator() { return allocator_; }

  /// The most threads that a loop may use. This does not vary with the machine's load, so a
  /// result's bits may safely depend on it.
  int threads() const { return may_use_pool() ? threads_ : 1; }
  int threads_for(double work) const { return work < parallel_work ? 1 : threads(); }

  /// Calls `body` with ranges that share out [0, count), on several threads if `work` is worth it.
  /// Where the ranges are cut varies with the machine's load. An exception from `body` is thrown
  /// again here.
  void parallel_for(std::int64_t count, double work, const RangeFunction& body) const {
    run_on_pool(count, work < parallel_work ? 1 : threads_, body);
  }

 private:
  int threads_;
  bool deterministic_;
  CachingAllocator allocator_;
};

}  // namespace bk::cpu

#pragma once

#include <cstdint>
#include <functional>

#include "allocator.hpp"
#include "bk/plugin/device.hpp"

namespace bk::cpu {

/// Work of fewer additions than this runs on the calling thread. docs/performance.md has the
/// measurement.
inline constexpr double parallel_work = 150'000;

/// What a device's work shares.
class Context {
 public:
  Context(const plugin::DeviceOptions& options, std::size_t memory_bytes);

  bool deterministic() const { return deterministic_; }
  CachingAllocator& allocator() { return allocator_; }

  /// 1 in a forked child, where OpenMP would wait for ever for threads that the child lacks, and
  /// within a parallel region of the caller's.
  int threads() const;
  int threads_for(double work) const { return work < parallel_work ? 1 : threads(); }

  /// Calls `body` with ranges that share out [0, count), each on its own thread if `work` is worth
  /// it. An exception from `body` is thrown again here.
  void parallel_for(std::int64_t count, double work,
                    const std::function<void(std::int64_t, std::int64_t)>& body) const;

 private:
  int threads_;
  bool deterministic_;
  CachingAllocator allocator_;
};

}  // namespace bk::cpu

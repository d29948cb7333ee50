#pragma once

#include <chrono>

namespace bk::cpu {

/// Decides how many threads a pool uses, from how long they wait for a core.
///
/// A parallel loop is as slow as its slowest thread, and one that shares a core with another
/// process is away for milliseconds at a time. So the pool gives up as many threads as it is short
/// of cores, and later tries more again: soon at first, and less often while that keeps failing.
class Throttle {
 public:
  using Clock = std::chrono::steady_clock;

  /// The time between reviews. It spans a few of the scheduler's time slices.
  static constexpr std::chrono::milliseconds period{8};
  /// The limit of a pool that has all the cores it wants.
  static constexpr int unlimited = 1 << 20;

  explicit Throttle(Clock::time_point now) : reviewed_(now) {}

  int limit() const { return limit_; }
  bool is_due(Clock::time_point now) const { return now - reviewed_ >= period; }
  /// Since the last review, loops asked for up to `wanted` threads, and the pool's threads between
  /// them spent `waited` ready to run but without a core.
  void review(Clock::time_point now, int wanted, std::chrono::nanoseconds waited);

 private:
  int limit_ = unlimited;
  Clock::time_point reviewed_;
  Clock::time_point raised_{};
  Clock::time_point next_raise_{};
  Clock::duration backoff_{};
  bool just_lowered_ = false;
};

/// Measures how long the thread that made it has been ready to run but without a core.
class RunQueueTimer {
 public:
  RunQueueTimer() { lap(); }

  /// The time since the last lap. It is 0 under a kernel that does not count it.
  std::chrono::nanoseconds lap();

 private:
  std::chrono::nanoseconds total_{};
};

}  // namespace bk::cpu

#pragma once

#include <atomic>
#include <chrono>
#include <future>
#include <optional>

#include "plan.hpp"

namespace bk::cpu {

/// A plan that starts as an estimate, and gives way to a measured one if it is used enough.
///
/// Measuring takes up to seconds, and FFTW has one planner for a whole process, which the user's
/// program may call too. So another process measures, and no call waits for it. What it finds is
/// kept on disk, and later programs start with that.
class MeasuredPlan {
 public:
  /// If `repeatable`, nothing that was timed ever plays a part.
  MeasuredPlan(const plugin::Fft& work, int threads, bool repeatable);

  const plugin::Fft& work() const { return work_; }
  /// It lives as long as this object.
  const FftPlan& best() const { return *best_; }

  /// Whether `best` will no longer change.
  bool is_settled() const { return settled_; }
  /// Counts a launch, and may start the measuring or take up its result. Any thread may call it.
  void note_use(std::chrono::nanoseconds time);

 private:
  plugin::Fft work_;
  int threads_;
  std::optional<FftPlan> first_;
  std::optional<FftPlan> measured_;
  std::atomic<const FftPlan*> best_;
  std::atomic<bool> settled_;

  std::atomic_flag busy_;  ///< Guards the rest.
  int launches_ = 0;
  std::chrono::nanoseconds time_{};
  std::future<std::string> wisdom_;
};

}  // namespace bk::cpu

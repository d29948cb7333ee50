#pragma once

#include <atomic>

namespace bk::detail {

/// For its lifetime, a loop on this thread throws `Stopped` once `flag` is set. That is how a
/// worker thread, which gets no signals, learns that its job has been given up.
class StopLoopsOn {
 public:
  struct Stopped {};

  explicit StopLoopsOn(const std::atomic<bool>& flag);
  StopLoopsOn(const StopLoopsOn&) = delete;
  StopLoopsOn& operator=(const StopLoopsOn&) = delete;
  ~StopLoopsOn();

 private:
  const std::atomic<bool>* outer_;
};

/// While it lives, this thread makes no check for Ctrl-C. A worker of a device must not, since
/// Python's check waits for a lock that the thread which it serves may hold.
class Uninterrupted {
 public:
  Uninterrupted();
  Uninterrupted(const Uninterrupted&) = delete;
  Uninterrupted& operator=(const Uninterrupted&) = delete;
  ~Uninterrupted();
};

}  // namespace bk::detail

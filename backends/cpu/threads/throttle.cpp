#include "throttle.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <utility>

namespace bk::cpu {
namespace {

using namespace std::chrono_literals;

/// A smaller shortage of cores is taken for the system's own brief tasks.
constexpr double tolerated_shortage = 0.25;
constexpr Throttle::Clock::duration min_backoff = 16ms, max_backoff = 1s;
/// A shortage within this time of adding threads says that adding them failed.
constexpr Throttle::Clock::duration trial = 6 * Throttle::period;

}  // namespace

void Throttle::review(Clock::time_point now, int wanted, std::chrono::nanoseconds waited) {
  const Clock::duration elapsed = now - std::exchange(reviewed_, now);
  // Threads report their waits late, so those just after the limit is lowered date from before it.
  if (std::exchange(just_lowered_, false)) return;
  const double missing_cores = std::chrono::duration<double>(waited) / elapsed;
  if (missing_cores > tolerated_shortage) {
    if (const int used = std::min(limit_, wanted); used > 1) {
      limit_ = std::max(1, used - static_cast<int>(std::ceil(missing_cores)));
      backoff_ =
          now - elapsed - raised_ < trial ? std::min(4 * backoff_, max_backoff) : min_backoff;
      just_lowered_ = true;
    }
    next_raise_ = now + backoff_;
  } else if (limit_ < wanted && now >= next_raise_) {
    limit_ = 2 * limit_ < wanted ? 2 * limit_ : unlimited;
    raised_ = now;
    next_raise_ = now + trial;
  }
}

std::chrono::nanoseconds RunQueueTimer::lap() {
  // Linux gives the nanoseconds spent on a core, and then those spent waiting for one.
  long long waiting = total_.count();
  if (std::FILE* file = std::fopen("/proc/thread-self/schedstat", "re")) {
    // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the kernel wrote it.
    if (std::fscanf(file, "%*s %lld", &waiting) != 1) waiting = total_.count();
    std::fclose(file);
  }
  const std::chrono::nanoseconds total(waiting);
  return total - std::exchange(total_, total);
}

}  // namespace bk::cpu

// Lets a language binding stop a long loop.

#include <atomic>
#include <ctime>

#include "bk/detail/inspect.hpp"
#include "bk/plugin/routine.hpp"

namespace bk {
namespace {

std::atomic<void (*)()> interrupt_check = nullptr;

}  // namespace

void detail::set_interrupt_check(void (*check)()) { interrupt_check = check; }

void plugin::poll_interrupt() {
  const auto check = interrupt_check.load(std::memory_order_relaxed);
  if (check == nullptr) return;
  // Python's check waits for the interpreter's lock, so it is made 20 times a second at most.
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  const std::int64_t period = now.tv_sec * 20 + now.tv_nsec / 50'000'000;
  thread_local std::int64_t last_period = 0;
  if (std::exchange(last_period, period) != period) check();
}

}  // namespace bk

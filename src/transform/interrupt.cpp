// Lets a language binding, or another thread, stop a long loop.

#include "src/transform/interrupt.hpp"

#include <ctime>
#include <utility>

#include "bk/detail/inspect.hpp"
#include "bk/plugin/routine.hpp"

namespace bk {
namespace {

std::atomic<void (*)()> interrupt_check = nullptr;
thread_local const std::atomic<bool>* stop_flag = nullptr;
thread_local int uninterrupted = 0;

}  // namespace

detail::StopLoopsOn::StopLoopsOn(const std::atomic<bool>& flag)
    : outer_(std::exchange(stop_flag, &flag)) {}
detail::StopLoopsOn::~StopLoopsOn() { stop_flag = outer_; }

detail::Uninterrupted::Uninterrupted() { ++uninterrupted; }
detail::Uninterrupted::~Uninterrupted() { --uninterrupted; }

void detail::set_interrupt_check(void (*check)()) { interrupt_check = check; }

void plugin::poll_interrupt() {
  if (stop_flag != nullptr && *stop_flag) throw bk::detail::StopLoopsOn::Stopped();
  const auto check = interrupt_check.load(std::memory_order_relaxed);
  if (check == nullptr || uninterrupted != 0) return;
  // Python's check waits for the interpreter's lock, so it is made 20 times a second at most.
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  const std::int64_t period = now.tv_sec * 20 + now.tv_nsec / 50'000'000;
  thread_local std::int64_t last_period = 0;
  if (std::exchange(last_period, period) != period) check();
}

}  // namespace bk

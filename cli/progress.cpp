#include "progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <iostream>

namespace bk::cli {
namespace {

volatile std::sig_atomic_t received = 0;

void handle_stop_signals(void (*handler)(int)) {
  std::signal(SIGINT, handler);
  std::signal(SIGTERM, handler);
}

}  // namespace

Progress::Progress() : on_terminal_(isatty(STDERR_FILENO) != 0) {
  handle_stop_signals([](int signal) {
    received = signal;
    handle_stop_signals(SIG_DFL);
  });
}

Progress::~Progress() {
  handle_stop_signals(SIG_DFL);
  if (on_terminal_) std::cerr << "\r\033[K";
}

void Progress::stop_if_interrupted() {
  if (received != 0) throw Interrupted(received);
}

void Progress::update(std::int64_t done, std::int64_t total, std::string_view remark) {
  stop_if_interrupted();
  const auto now = std::chrono::steady_clock::now();
  if (!on_terminal_ || now < next_drawing_) return;
  next_drawing_ = now + std::chrono::milliseconds(100);
  constexpr std::int64_t width = 40;
  std::cerr << fmt::format("\r[{:<{}}] {}/{}{}\033[K",
                           std::string(static_cast<std::size_t>(width * done / total), '#'), width,
                           done, total, remark);
}

}  // namespace bk::cli

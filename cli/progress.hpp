#pragma once

#include <chrono>
#include <cstdint>
#include <stdexcept>
#include <string_view>

namespace bk::cli {

struct Interrupted : std::runtime_error {
  explicit Interrupted(int number) : std::runtime_error("interrupted"), signal(number) {}

  int signal;
};

/// Shows a bar on standard error if that is a terminal. While it exists, a first Ctrl-C or SIGTERM
/// makes `update` throw Interrupted, so that unfinished files are removed.
class Progress {
 public:
  Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void update(std::int64_t done, std::int64_t total, std::string_view remark = {});
  /// As `update`, with no bar.
  static void stop_if_interrupted();

 private:
  bool on_terminal_;
  std::chrono::steady_clock::time_point next_drawing_ = {};
};

}  // namespace bk::cli

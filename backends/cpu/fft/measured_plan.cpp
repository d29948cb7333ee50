#include "measured_plan.hpp"

#include <fcntl.h>
#include <fftw3.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sched.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <mutex>
#include <thread>

#include "bk/plugin/code_cache.hpp"
#include "bk/plugin/device.hpp"
#include "bk/plugin/fork.hpp"
#include "installation.hpp"

namespace bk::cpu {
namespace {

/// Measuring keeps a core busy, which a transform that is seldom used does not repay.
constexpr int launches_before_measuring = 4;
constexpr std::chrono::milliseconds time_before_measuring(50);

/// The planner's arguments after the key.
std::vector<std::string> description_of(const plugin::Fft& work, int threads) {
  std::vector<std::string> words;
  for (const Shape& numbers :
       {Shape{static_cast<int>(work.kind), itemsize(work.precision), threads, work.shape.size()},
        work.shape, work.axes}) {
    for (const std::int64_t number : numbers) words.push_back(std::to_string(number));
  }
  return words;
}

/// Machines that share a home folder each have their own timings.
std::string key_of(const plugin::Fft& work, int threads) {
  static const std::string& processor = *new std::string(plugin::host_info({}).name);
  return fmt::format("{} on {}: {}", static_cast<const char*>(fftw_version), processor,
                     fmt::join(description_of(work, threads), " "));
}

/// What a program prints. It is empty if the program cannot be started.
std::string output_of(std::vector<std::string> command) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return {};
  // It may outlive this process, and must not keep its pipes, sockets and locks open.
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
#if __GLIBC_PREREQ(2, 34)
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
#endif
  pid_t child = 0;
  const bool started =
      posix_spawn(&child, arguments[0], &actions, nullptr, arguments.data(), environ) == 0;
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  std::string output;
  std::array<char, 4096> piece{};
  for (ssize_t count = 0;
       (count = TEMP_FAILURE_RETRY(read(ends[0], piece.data(), piece.size()))) > 0;)
    output.append(piece.data(), static_cast<std::size_t>(count));
  close(ends[0]);
  if (started) TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
  return output;
}

/// Gives empty wisdom if the planner cannot be run, which leaves the estimate in use.
std::future<std::string> measure_apart(const plugin::Fft& work, int threads) {
  std::vector<std::string> command = description_of(work, threads);
  command.insert(command.begin(), {installed_file("bk_fft_planner"), key_of(work, threads)});
  std::packaged_task<std::string()> task([command = std::move(command)] {
    // The planner inherits this, and so takes no core from the program even while it loads. FFTW
    // keeps the least of several timings, so being interrupted does not mislead it.
    const sched_param no_priority{};
    sched_setscheduler(0, SCHED_IDLE, &no_priority);
    // Two at once would disturb each other's timings.
    static std::mutex one_at_a_time;
    const std::lock_guard lock(one_at_a_time);
    return output_of(command);
  });
  std::future<std::string> wisdom = task.get_future();
  std::thread(std::move(task)).detach();
  return wisdom;
}

}  // namespace

MeasuredPlan::MeasuredPlan(const plugin::Fft& work, int threads, bool repeatable)
    : work_(work), threads_(threads) {
  const std::optional<std::string> kept =
      repeatable ? std::nullopt : plugin::CodeCache().find(key_of(work, threads));
  best_ = &first_.emplace(work, threads, repeatable ? Planning::repeatable : Planning::estimated,
                          kept.value_or(""));
  settled_ = repeatable || kept.has_value();
}

void MeasuredPlan::note_use(std::chrono::nanoseconds time) {
  // A forked child lacks the thread that waits for the planner.
  if (plugin::is_forked_child()) settled_ = true;
  if (settled_ || busy_.test_and_set()) return;
  time_ += time;
  if (wisdom_.valid() && wisdom_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
    best_ = &measured_.emplace(work_, threads_, Planning::estimated, wisdom_.get());
    settled_ = true;
    return;
  }
  try {
    if (!wisdom_.valid() && ++launches_ >= launches_before_measuring &&
        time_ >= time_before_measuring)
      wisdom_ = measure_apart(work_, threads_);
    busy_.clear();
  } catch (const std::system_error&) {
    settled_ = true;  // The process may start no more threads.
  }
}

}  // namespace bk::cpu

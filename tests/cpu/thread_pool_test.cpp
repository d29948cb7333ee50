#include "threads/thread_pool.hpp"

#include <gtest/gtest.h>
#include <pthread.h>
#include <semaphore.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <stdexcept>
#include <thread>
#include <vector>

#include "threads/throttle.hpp"

namespace bk::test {
namespace {

using namespace std::chrono_literals;
using cpu::run_on_pool;
using cpu::Throttle;
using std::int64_t;

TEST(ThreadPool, CoversEachPositionOnce) {
  std::vector<std::jthread> callers;
  for (int caller = 0; caller < 3; ++caller) {
    callers.emplace_back([] {
      for (int round = 0; round < 20'000; ++round) {
        std::vector<int> visits(1 + round % 23);
        run_on_pool(std::ssize(visits), 1 + round % 7, [&](int64_t begin, int64_t end) {
          for (int64_t i = begin; i < end; ++i) ++visits[i];
        });
        ASSERT_EQ(std::ranges::count(visits, 1), std::ssize(visits));
        // Workers fall asleep, and must be woken or done without.
        if (round % 1000 == 0) std::this_thread::sleep_for(3ms);
      }
    });
  }
}

TEST(ThreadPool, PassesOnAnExceptionAndStaysUsable) {
  const auto fail_at_the_end = [](int64_t, int64_t end) {
    if (end == 8) throw std::range_error("last");
  };
  for (int round = 0; round < 100; ++round)
    EXPECT_THROW(run_on_pool(8, 4, fail_at_the_end), std::range_error);
  EXPECT_TRUE(cpu::may_use_pool());
}

TEST(ThreadPool, RunsANestedLoopOnOneThread) {
  run_on_pool(2, 2, [](int64_t begin, int64_t end) {
    if (end - begin == 2) return;  // The machine is busy, so this loop is not parallel.
    run_on_pool(9, 3, [](int64_t first, int64_t last) { EXPECT_EQ(last - first, 9); });
  });
}

/// A worker of this thread's pool. The caller's share lasts until a worker has taken the other.
pthread_t find_worker() {
  const pthread_t caller = pthread_self();
  std::atomic<pthread_t> worker = caller;
  while (worker == caller) {
    run_on_pool(2, 2, [&](int64_t begin, int64_t end) {
      if (begin == 1) worker = pthread_self();
      while (end == 1 && worker == caller) std::this_thread::sleep_for(1ms);
    });
  }
  return worker;
}

// A signal handler that blocks stands in for a scheduler that gives the worker no core.
TEST(ThreadPool, DoesNotWaitForAWorkerThatIsNotRunning) {
  static sem_t stopped, released;
  sem_init(&stopped, 0, 0);
  sem_init(&released, 0, 0);
  std::signal(SIGUSR1, [](int) {
    sem_post(&stopped);
    sem_wait(&released);
  });
  std::jthread([] {
    pthread_kill(find_worker(), SIGUSR1);
    sem_wait(&stopped);
    int64_t covered = 0;
    for (int round = 0; round < 100; ++round)
      run_on_pool(10, 2, [&](int64_t begin, int64_t end) { covered += end - begin; });
    EXPECT_EQ(covered, 1000);
    sem_post(&released);
  });
}

/// A pool that wants `threads`, reviewed on a machine with a given number of free cores.
class Simulation {
 public:
  explicit Simulation(int threads) : threads_(threads) {}

  /// Gives the mean number of threads in use.
  double run(int free_cores, std::chrono::milliseconds duration) {
    const int64_t reviews = duration / Throttle::period;
    double total = 0;
    for (int64_t i = 0; i < reviews; ++i) {
      const int used = std::min(threads_, throttle_.limit());
      total += used;
      throttle_.review(now_ += Throttle::period, threads_,
                       std::max(0, used - free_cores) * Throttle::period);
    }
    return total / static_cast<double>(reviews);
  }

 private:
  int threads_;
  Throttle::Clock::time_point now_{1h};
  Throttle throttle_{now_};
};

TEST(Throttle, UsesTheCoresThatAreFreeAndTakesBackTheRest) {
  for (const auto& [threads, free_cores] : {std::pair{2, 1}, {16, 15}, {64, 5}}) {
    Simulation pool(threads);
    EXPECT_EQ(pool.run(threads, 1s), threads);
    pool.run(free_cores, 1s);
    EXPECT_NEAR(pool.run(free_cores, 10s), free_cores, 0.02 * free_cores);
    pool.run(threads, 1500ms);
    EXPECT_EQ(pool.run(threads, 1s), threads);
  }
}

TEST(Throttle, ABriefShortageCostsLittle) {
  Simulation pool(2);
  for (int burst = 0; burst < 10; ++burst) {
    pool.run(1, Throttle::period);
    EXPECT_GT(pool.run(2, 1s), 1.97);
  }
}

}  // namespace
}  // namespace bk::test

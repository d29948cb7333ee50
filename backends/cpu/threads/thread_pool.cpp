// The caller cuts a loop into shares and offers one to each worker. A share belongs to whichever
// thread claims it first, so the caller runs those of workers that are asleep or have no core.
// OpenMP cannot do that: its barrier waits for every thread.

#include "thread_pool.hpp"

#include <omp.h>
#include <sched.h>
#include <semaphore.h>
#include <strings.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <exception>
#include <memory>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "bk/plugin/fork.hpp"
#include "throttle.hpp"

namespace bk::cpu {
namespace {

using Clock = Throttle::Clock;
using std::int64_t;

thread_local bool in_parallel_loop = false;

/// How long a waiting thread spins before it sleeps. Waking one takes tens of microseconds, which
/// is as long as many loops.
Clock::duration spin_time() {
  static const char* const policy = std::getenv("OMP_WAIT_POLICY");
  static const bool passive = policy != nullptr && strcasecmp(policy, "passive") == 0;
  return std::chrono::milliseconds(passive ? 0 : 2);
}

/// False if `condition` is still false after the time for spinning.
template <class Condition>
bool spin_until(Condition condition) {
  for (Clock::time_point deadline{};; sched_yield()) {
    for (int i = 0; i < 200; ++i) {
      if (condition()) return true;
#ifdef __SSE2__
      __builtin_ia32_pause();
#elif defined(__aarch64__)
      asm volatile("yield");
#endif
    }
    const Clock::time_point now = Clock::now();
    if (deadline == Clock::time_point{}) deadline = now + spin_time();
    if (now >= deadline) return false;
  }
}

/// Lets one thread sleep until another wakes it. Waking takes no lock, so it cannot be held up.
class Parker {
 public:
  Parker() { sem_init(&semaphore_, 0, 0); }
  Parker(const Parker&) = delete;
  Parker& operator=(const Parker&) = delete;
  ~Parker() { sem_destroy(&semaphore_); }

  /// Whoever makes `condition` true calls `unpark` afterwards.
  template <class Condition>
  void park_unless(Condition condition) {
    parked_ = true;
    if (condition() && parked_.exchange(false)) return;
    while (sem_wait(&semaphore_) != 0) continue;  // A signal came.
  }

  void unpark() {
    if (parked_ && parked_.exchange(false)) sem_post(&semaphore_);
  }

 private:
  std::atomic<bool> parked_ = false;
  sem_t semaphore_;
};

/// With OMP_PROC_BIND, OpenMP pins the caller to one core, and a new thread would inherit that.
void use_all_places() {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> ids(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, ids.data());
    for (const int id : ids) CPU_SET(id, &cores);
  }
  if (CPU_COUNT(&cores) > 0) sched_setaffinity(0, sizeof cores, &cores);
}

/// One call of `run_on_pool`.
struct Loop {
  void run(int64_t begin, int64_t end) noexcept {
    try {
      body(begin, end);
    } catch (...) {
      if (!failed.test_and_set()) failure = std::current_exception();
    }
  }

  const RangeFunction& body;
  std::exception_ptr failure = {};
  std::atomic_flag failed = {};
};

/// Where one worker is offered its range of a loop, in a cache line that it spins on.
struct alignas(128) Mailbox {
  enum class State : std::uint8_t { empty, offered, claimed };

  /// False if there is no share here, or another thread has it.
  bool try_run() {
    State expected = State::offered;
    if (state != expected || !state.compare_exchange_strong(expected, State::claimed)) return false;
    loop->run(begin, end);
    state = State::empty;
    return true;
  }

  std::atomic<State> state = State::empty;
  Loop* loop = nullptr;
  int64_t begin = 0;
  int64_t end = 0;
  std::atomic<Mailbox*> next = nullptr;
  Parker worker;
};

/// What a caller and its workers share. The last of them to end frees it.
struct Shared {
  std::vector<std::unique_ptr<Mailbox>> mailboxes;  ///< Only the caller uses the list itself.
  std::atomic<bool> stopping = false;
  Parker caller;
  /// The nanoseconds that workers have waited for a core since the caller last looked.
  alignas(128) std::atomic<int64_t> waited = 0;
};

void work(const std::shared_ptr<Shared>& pool, Mailbox* own) {
  in_parallel_loop = true;
  use_all_places();
  RunQueueTimer timer;
  Clock::time_point reported = Clock::now();
  const auto is_wanted = [&] { return own->state == Mailbox::State::offered || pool->stopping; };
  while (!pool->stopping) {
    // A worker also takes the unclaimed shares after its own, or the caller would have to run them
    // all.
    for (Mailbox* box = own; box != nullptr && box->try_run(); box = box->next)
      pool->caller.unpark();
    if (const Clock::time_point now = Clock::now(); now - reported >= Throttle::period / 2) {
      pool->waited += timer.lap().count();
      reported = now;
    }
    if (!spin_until(is_wanted)) own->worker.park_unless(is_wanted);
  }
}

/// The calling thread's side.
class ThreadPool {
 public:
  ThreadPool() = default;
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool() {
    shared_->stopping = true;
    for (const auto& box : shared_->mailboxes) box->worker.unpark();
  }

  void run(int64_t count, int threads, const RangeFunction& body) {
    const int size = start_workers(allowed(threads) - 1) + 1;
    const auto& boxes = shared_->mailboxes;
    Loop loop{body};
    for (int member = 1; member < size; ++member) {
      Mailbox& box = *boxes[member - 1];
      box.loop = &loop;
      box.begin = count * member / size;
      box.end = count * (member + 1) / size;
      box.state = Mailbox::State::offered;
      box.worker.unpark();
    }
    in_parallel_loop = true;
    loop.run(0, count / size);
    for (int i = size - 2; i >= 0; --i) boxes[i]->try_run();
    in_parallel_loop = false;
    for (int i = 0; i < size - 1; ++i) {
      const auto is_done = [&] { return boxes[i]->state == Mailbox::State::empty; };
      while (!spin_until(is_done)) shared_->caller.park_unless(is_done);
    }
    if (loop.failure) std::rethrow_exception(loop.failure);
  }

 private:
  int allowed(int threads) {
    wanted_ = std::max(wanted_, threads);
    if (const Clock::time_point now = Clock::now(); throttle_.is_due(now))
      throttle_.review(now, std::exchange(wanted_, 0),
                       timer_.lap() + std::chrono::nanoseconds(shared_->waited.exchange(0)));
    return std::min(threads, throttle_.limit());
  }

  /// Starts workers until there are `count`, and gives how many of them there are.
  int start_workers(int count) {
    auto& boxes = shared_->mailboxes;
    while (std::ssize(boxes) < count && !refused_) {
      boxes.push_back(std::make_unique<Mailbox>());
      try {
        std::thread(work, shared_, boxes.back().get()).detach();
        if (boxes.size() > 1) boxes.end()[-2]->next = boxes.back().get();
      } catch (const std::system_error&) {
        // The process is at its limit of threads or memory, and fewer threads do the same work.
        boxes.pop_back();
        refused_ = true;
      }
    }
    return std::min(count, static_cast<int>(boxes.size()));
  }

  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
  RunQueueTimer timer_;
  Throttle throttle_{Clock::now()};
  int wanted_ = 0;
  bool refused_ = false;
};

/// Static objects are destroyed after the main thread's pool, and may still run ops.
thread_local bool pool_has_ended = false;

struct PoolOfThread : ThreadPool {
  ~PoolOfThread() { pool_has_ended = true; }
};

}  // namespace

bool may_use_pool() {
  return !in_parallel_loop && !pool_has_ended && !plugin::is_forked_child() &&
         omp_in_parallel() == 0;
}

void run_on_pool(int64_t count, int threads, const RangeFunction& body) {
  if (threads <= 1 || count <= 1 || !may_use_pool()) return body(0, count);
  thread_local PoolOfThread pool;
  pool.run(count, static_cast<int>(std::min<int64_t>(threads, count)), body);
}

}  // namespace bk::cpu

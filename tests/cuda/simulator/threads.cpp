// Runs a grid, a block at a time. A thread runs until it must wait for others, and the last to be
// released goes on first, so threads drift as far apart as barriers let them.

#include <array>
#include <bit>
#include <boost/context/fiber.hpp>
#include <boost/context/pooled_fixedsize_stack.hpp>
#include <cstring>
#include <utility>
#include <vector>

#include "simulator.hpp"

namespace bk::simulator {
namespace {

using boost::context::fiber;

constexpr unsigned warp_size = 32;

class Block {
 public:
  Block(const Entry& entry, void** arguments)
      : entry_(entry),
        arguments_(arguments),
        size_(machine().block_size),
        count_(size_.x * size_.y * size_.z),
        warps_((count_ + warp_size - 1) / warp_size) {}

  void run() {
    static auto& stacks = *new boost::context::pooled_fixedsize_stack(std::size_t{128} << 10);
    std::memset(entry_.shared_begin, poison, entry_.shared_end - entry_.shared_begin);
    started_ = finished_ = 0;
    while (!ready_.empty() || started_ < count_) {
      fiber next;
      if (ready_.empty()) {
        next = fiber(std::allocator_arg, stacks,
                     [this](fiber&& scheduler) { return run_new_threads(std::move(scheduler)); });
      } else {
        next = std::move(ready_.back());
        ready_.pop_back();
      }
      if (fiber suspended = std::move(next).resume()) awaited_->push_back(std::move(suspended));
    }
    if (finished_ == count_) return;
    spoil(cudaErrorLaunchFailure, "threads wait for others that never come");
    // Destroying a fiber unwinds its stack, which kernels have no tables for.
    static auto& abandoned = *new std::vector<fiber>;
    release(at_barrier_);
    for (Warp& warp : warps_) release(warp.waiting);
    std::ranges::move(std::exchange(ready_, {}), std::back_inserter(abandoned));
  }

  void barrier() {
    if (at_barrier_.size() + 1 + finished_ == count_) return release(at_barrier_);
    wait_in(at_barrier_);
  }

  unsigned shuffle(unsigned mask, unsigned word, int source) {
    Warp& warp = warps_[current_ / warp_size];
    // Two sets of words, because a lane may reach the next shuffle before others have read these.
    auto& words = warp.words[warp.round % 2];
    words[current_ % warp_size] = word;
    if (std::ssize(warp.waiting) + 1 == std::popcount(mask)) {
      ++warp.round;
      release(warp.waiting);
    } else {
      wait_in(warp.waiting);
    }
    return words[source % warp_size];
  }

 private:
  struct Warp {
    std::array<std::array<unsigned, warp_size>, 2> words{};
    unsigned round = 0;
    std::vector<fiber> waiting;
  };

  /// Threads that never wait share one stack.
  fiber run_new_threads(fiber&& scheduler) {
    scheduler_ = std::move(scheduler);
    while (started_ < count_ && ready_.empty()) {
      become(started_++);
      entry_.call(arguments_);
      if (++finished_ + at_barrier_.size() == count_) release(at_barrier_);
    }
    return std::move(scheduler_);
  }

  void become(unsigned thread) {
    current_ = thread;
    machine().thread = {thread % size_.x, thread / size_.x % size_.y, thread / (size_.x * size_.y)};
  }

  void wait_in(std::vector<fiber>& queue) {
    const unsigned self = current_;
    awaited_ = &queue;
    scheduler_ = std::move(scheduler_).resume();
    become(self);
  }

  void release(std::vector<fiber>& queue) {
    std::ranges::move(queue, std::back_inserter(ready_));
    queue.clear();
  }

  const Entry& entry_;
  void** arguments_;
  Triple size_;
  unsigned count_, started_ = 0, finished_ = 0, current_ = 0;
  fiber scheduler_;
  std::vector<Warp> warps_;
  std::vector<fiber> ready_, at_barrier_;
  std::vector<fiber>* awaited_ = nullptr;
};

Block* running = nullptr;

}  // namespace

Machine& machine() {
  static Machine state{
      {},
      {},
      {},
      {},
      [] { running->barrier(); },
      [](unsigned mask, unsigned word, int source) { return running->shuffle(mask, word, source); },
      [] { spoil(cudaErrorMisalignedAddress, "a kernel used a misaligned address"); }};
  return state;
}

void run_grid(const Entry& entry, Triple grid, Triple block, void** arguments) {
  machine().grid_size = grid;
  machine().block_size = block;
  Block threads(entry, arguments);
  running = &threads;
  // Backwards, since no order is promised.
  for (std::uint64_t number = std::uint64_t{grid.x} * grid.y * grid.z; number-- > 0;) {
    machine().block = {static_cast<unsigned>(number % grid.x),
                       static_cast<unsigned>(number / grid.x % grid.y),
                       static_cast<unsigned>(number / grid.x / grid.y)};
    threads.run();
  }
  running = nullptr;
}

}  // namespace bk::simulator

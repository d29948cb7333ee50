// Fourier transforms: which plan serves a launch, and when one is worth measuring.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>
#include <functional>
#include <numeric>
#include <optional>

#include "bk/plugin/fork.hpp"
#include "fft_plan.hpp"
#include "fft_row_column.hpp"
#include "work.hpp"

namespace bk::cpu {
namespace {

using plugin::Fft;
using plugin::FftKind;

constexpr std::size_t max_cached = 64;
/// Measuring takes up to seconds, so it waits until a transform has run this often and this long.
constexpr int launches_before_measuring = 4;
constexpr std::chrono::milliseconds time_before_measuring(50);

std::size_t count_of(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies<>());
}

std::size_t input_bytes(const Fft& work) {
  const std::size_t parts = work.kind == FftKind::real_forward ? 1 : 2;
  return count_of(work.kind == FftKind::real_backward ? work.spectrum_shape() : work.shape) *
         parts * itemsize(work.precision);
}

struct Key {
  Fft work;
  int threads;
  bool deterministic;

  friend bool operator==(const Key&, const Key&) = default;
};

/// One transform's plans. It starts with an estimated one.
class Transform {
 public:
  Transform(const Key& key, void* input, void* output)
      : key_(key),
        estimated_(key.work, key.threads,
                   key.deterministic ? Planning::repeatable : Planning::estimated, input, output),
        settled_(key.deterministic) {}

  const Key& key() const { return key_; }

  void execute(void* input, void* output, Context& context) {
    if (!settled_ && launches_ >= launches_before_measuring &&
        std::chrono::nanoseconds(nanoseconds_) >= time_before_measuring &&
        !measuring_.test_and_set())
      measure(output, context);
    if (settled_) {
      if (row_column_) return row_column_->execute(input, output, key_.threads, context);
      return (measured_ ? *measured_ : estimated_).execute(input, output);
    }
    const auto start = std::chrono::steady_clock::now();
    estimated_.execute(input, output);
    nanoseconds_ += std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count();
    ++launches_;
  }

 private:
  void measure(void* output, Context& context) {
    if (RowColumnFft::suits(key_.work)) {
      row_column_.emplace(key_.work, context);
    } else {
      const Scratch trial_input(context.allocator(), input_bytes(key_.work));
      measured_.emplace(key_.work, key_.threads, Planning::measured, trial_input.data(), output);
    }
    settled_ = true;
  }

  Key key_;
  FftPlan estimated_;
  /// At most one of these is made, and they are read only once the choice is settled.
  std::optional<FftPlan> measured_;
  std::optional<RowColumnFft> row_column_;
  std::atomic<bool> settled_;
  std::atomic<int> launches_ = 0;
  std::atomic<std::int64_t> nanoseconds_ = 0;
  std::atomic_flag measuring_;
};

std::shared_ptr<Transform> find_or_plan(const Key& key, void* input, void* output) {
  static auto& recent = *new std::vector<std::shared_ptr<Transform>>;  // Most recently used first.
  std::shared_ptr<Transform> evicted;  // Declared first, since destroying plans takes another lock.
  std::unique_lock lock(plugin::fork_safe_mutex<Transform>());
  if (const auto found = std::ranges::find(recent, key, &Transform::key); found != recent.end()) {
    std::rotate(recent.begin(), found, found + 1);
    return recent.front();
  }
  lock.unlock();
  auto transform = std::make_shared<Transform>(key, input, output);
  lock.lock();
  recent.insert(recent.begin(), transform);
  if (recent.size() > max_cached) {
    evicted = std::move(recent.back());
    recent.pop_back();
  }
  return transform;
}

class FftWork final : public plugin::Work {
 public:
  FftWork(const Fft& work, Context& context) : work_(work), context_(context) {}

  void launch(const plugin::Arguments& arguments) const override {
    void* input = arguments.buffers[0];
    // FFTW's complex-to-real transform overwrites its input, and plans assume the alignment of a
    // vector.
    std::optional<Scratch> copy;
    if (work_.kind == FftKind::real_backward || reinterpret_cast<std::uintptr_t>(input) % 16 != 0) {
      input = std::memcpy(copy.emplace(context_.allocator(), input_bytes(work_)).data(), input,
                          input_bytes(work_));
    }
    constexpr double cost_for_each_point = 8;
    const int threads =
        context_.threads_for(cost_for_each_point * static_cast<double>(count_of(work_.shape)));
    find_or_plan({work_, threads, context_.deterministic()}, input, arguments.buffers[1])
        ->execute(input, arguments.buffers[1], context_);
  }

 private:
  Fft work_;
  Context& context_;
};

}  // namespace

std::unique_ptr<plugin::Work> prepare(const Fft& work, Context& context) {
  return std::make_unique<FftWork>(work, context);
}

}  // namespace bk::cpu

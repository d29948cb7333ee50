// Fourier transforms: the cache of their plans, and the choice between one plan and passes.

#include <algorithm>
#include <cstring>

#include "bk/plugin/fork.hpp"
#include "fft/passes.hpp"
#include "threads/per_thread.hpp"
#include "work.hpp"

namespace bk::cpu {
namespace {

using plugin::Fft;

constexpr std::size_t max_cached = 64;

struct Key {
  Fft work;
  int threads;
  bool deterministic;
};

class Transform {
 public:
  explicit Transform(const Key& key) : key_(key) {
    if (FftPasses::suits(key.work)) {
      passes_.emplace(key.work, key.deterministic, plans_);
    } else {
      plans_.emplace_back(key.work, key.threads, key.deterministic);
    }
  }

  bool serves(const Fft& work, int threads, bool deterministic) const {
    return key_.threads == threads && key_.deterministic == deterministic && key_.work == work;
  }

  void execute(void* input, void* output, Context& context) {
    if (settled_) return run(input, output, context);
    const auto start = std::chrono::steady_clock::now();
    run(input, output, context);
    const auto time = std::chrono::steady_clock::now() - start;
    for (MeasuredPlan& plan : plans_) plan.note_use(time);
    settled_ = std::ranges::all_of(plans_, &MeasuredPlan::is_settled);
  }

 private:
  void run(void* input, void* output, Context& context) const {
    if (passes_) return passes_->execute(input, output, key_.threads, context);
    // FFTW's complex-to-real transform overwrites its input.
    std::optional<Scratch> copy;
    if (key_.work.kind == plugin::FftKind::real_backward || !is_aligned_for_fftw(input)) {
      const std::size_t bytes = input_bytes(key_.work);
      input = std::memcpy(copy.emplace(context.allocator(), bytes).data(), input, bytes);
    }
    plans_.front().best().execute(input, output);
  }

  Key key_;
  std::deque<MeasuredPlan> plans_;
  std::optional<FftPasses> passes_;
  std::atomic<bool> settled_ = false;
};

std::shared_ptr<Transform> find_or_plan(const Fft& work, int threads, bool deterministic) {
  static auto& recent = *new std::vector<std::shared_ptr<Transform>>;  // Most recently used first.
  std::shared_ptr<Transform> evicted;  // Declared first, since destroying plans takes another lock.
  std::unique_lock lock(plugin::fork_safe_mutex<Transform>());
  const auto found = std::ranges::find_if(
      recent, [&](const auto& known) { return known->serves(work, threads, deterministic); });
  if (found != recent.end()) {
    std::rotate(recent.begin(), found, found + 1);
    return recent.front();
  }
  lock.unlock();
  auto transform = std::make_shared<Transform>(Key{work, threads, deterministic});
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
    constexpr double cost_for_each_point = 8;
    const int threads =
        context_.threads_for(cost_for_each_point * static_cast<double>(count_of(work_.shape)));
    // Most calls repeat their thread's last one, and then take no lock.
    std::shared_ptr<Transform> own;
    auto* last = of_this_thread<std::shared_ptr<Transform>>();
    std::shared_ptr<Transform>& transform = last != nullptr ? *last : own;
    if (!transform || !transform->serves(work_, threads, context_.deterministic()))
      transform = find_or_plan(work_, threads, context_.deterministic());
    transform->execute(arguments.buffers[0], arguments.buffers[1], context_);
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

// Fourier transforms: the cache of their plans, and the choice between one plan and passes.

#include <algorithm>
#include <cstring>

#include "bk/plugin/fork.hpp"
#include "bk/plugin/recycling.hpp"
#include "fft/passes.hpp"
#include "row_work.hpp"
#include "threads/per_thread.hpp"
#include "work.hpp"

namespace bk::cpu {
namespace {

using plugin::Fft;

constexpr std::size_t max_cached = 64;
constexpr double cost_for_each_point = 8;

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
      is_direct_ = key.work.kind != plugin::FftKind::real_backward;
    }
  }

  bool serves(const Fft& work, int threads, bool deterministic) const {
    return key_.threads == threads && key_.deterministic == deterministic && key_.work == work;
  }

  void execute(void* input, void* output, Context& context) {
    if (!settled_) return run_timed([&] { run(input, output, context); });
    if (is_direct_ && is_aligned_for_fftw(input))
      return plans_.front().best().execute(input, output);
    run(input, output, context);
  }

  bool is_by_rows() const { return passes_ && passes_->is_by_rows(); }

  RowWork::Rows rows() const {
    const Fft& work = key_.work;
    const std::int64_t points = count_of(work.shape);
    const Shape result =
        work.kind == plugin::FftKind::real_forward ? work.spectrum_shape() : work.shape;
    return {count_of(result) / result.back(), result.back(), 1,
            cost_for_each_point * static_cast<double>(points)};
  }

  void execute_rows(void* input, std::int64_t begin, std::int64_t end, void* output,
                    Context& context) {
    const auto some = [&] { passes_->execute_rows(input, begin, end - begin, output, context); };
    settled_ ? some() : run_timed(some);
  }

 private:
  template <class Action>
  [[gnu::noinline]] void run_timed(const Action& action) {
    const auto start = std::chrono::steady_clock::now();
    action();
    const auto time = std::chrono::steady_clock::now() - start;
    for (MeasuredPlan& plan : plans_) plan.note_use(time);
    settled_ = std::ranges::all_of(plans_, &MeasuredPlan::is_settled);
  }

  [[gnu::noinline]] void run(void* input, void* output, Context& context) const {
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
  bool is_direct_ = false;  ///< Whether one plan does it all, and leaves its input as it is.
  std::atomic<bool> settled_ = false;
};

[[gnu::noinline]] std::shared_ptr<Transform> find_or_plan(const Fft& work, int threads,
                                                          bool deterministic) {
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
  FftWork(std::shared_ptr<Transform> transform, Context& context)
      : transform_(std::move(transform)), context_(context) {}

  static void* operator new(std::size_t /*size*/) { return Allocator::allocate(1); }
  static void operator delete(void* memory) {
    Allocator::deallocate(static_cast<FftWork*>(memory), 1);
  }

  void launch(const plugin::Arguments& arguments) const override {
    transform_->execute(arguments.buffers[0], arguments.buffers[1], context_);
  }

 private:
  using Allocator = plugin::RecyclingAllocator<FftWork>;

  std::shared_ptr<Transform> transform_;
  Context& context_;
};

/// Many transforms of rows, which an epilogue may take while they are in the cache.
class FftOfRows final : public RowWork {
 public:
  FftOfRows(std::shared_ptr<Transform> transform, Context& context)
      : transform_(std::move(transform)), context_(context) {}

  void launch(const plugin::Arguments& arguments) const override {
    transform_->execute(arguments.buffers[0], arguments.buffers[1], context_);
  }
  Rows rows() const override { return transform_->rows(); }
  void compute_rows(void* const* operands, std::int64_t begin, std::int64_t end,
                    void* result) const override {
    transform_->execute_rows(operands[0], begin, end, result, context_);
  }

 private:
  std::shared_ptr<Transform> transform_;
  Context& context_;
};

std::unique_ptr<plugin::Work> work_for(std::shared_ptr<Transform> transform, Context& context) {
  if (transform->is_by_rows()) return std::make_unique<FftOfRows>(std::move(transform), context);
  return std::make_unique<FftWork>(std::move(transform), context);
}

}  // namespace

std::unique_ptr<plugin::Work> prepare(const Fft& work, Context& context) {
  // Launched where the pool cannot be used, a plan for several threads runs its jobs in turn.
  const int threads =
      context.threads_for(cost_for_each_point * static_cast<double>(count_of(work.shape)));
  // Most eager calls repeat their thread's last one, and then take no lock.
  auto* last = of_this_thread<std::shared_ptr<Transform>>();
  if (last != nullptr && *last && (*last)->serves(work, threads, context.deterministic()))
    return work_for(*last, context);
  std::shared_ptr<Transform> found = find_or_plan(work, threads, context.deterministic());
  if (last != nullptr) *last = found;
  return work_for(std::move(found), context);
}

}  // namespace bk::cpu

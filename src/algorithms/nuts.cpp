// Runs the chains of the sampler on threads, and joins them to a density made of tensors.

#include <algorithm>
#include <atomic>
#include <cmath>
#include <future>
#include <optional>
#include <thread>

#include "bk/ops/creation.hpp"
#include "src/algorithms/compiled_density.hpp"
#include "src/algorithms/generated_quantities.hpp"
#include "src/algorithms/initial_point.hpp"
#include "src/algorithms/warmup.hpp"
#include "src/core/fail.hpp"
#include "src/core/graph.hpp"
#include "src/core/registry.hpp"
#include "src/transform/interrupt.hpp"

namespace bk::mcmc {

using namespace detail;

namespace {

constexpr int max_starts = 100;

void check(const Tensor& initial, const NutsOptions& options) {
  const auto require = [](bool holds, std::string_view rule) {
    if (!holds) fail<ValueError>("sample_nuts: {}", rule);
  };
  require_concrete("sample_nuts", initial);
  if (initial.dtype() != float32 && initial.dtype() != float64)
    fail<TypeError>("sample_nuts: the initial point must be float32 or float64, not {}",
                    describe(initial));
  require(initial.size() > 0, "the initial point is empty");
  require(options.chains >= 1 && options.draws >= 1, "chains and draws must be at least 1");
  require(options.warmup >= 0 && options.parallel_chains >= 0 && options.first_chain >= 0,
          "warmup, parallel_chains and first_chain must not be negative");
  require(std::max(options.warmup, options.draws) <= INT32_MAX,
          "warmup and draws must be less than 2^31");
  require(options.target_acceptance > 0 && options.target_acceptance < 1,
          "target_acceptance must be between 0 and 1");
  require(options.max_depth >= 1 && options.max_depth <= 30, "max_depth must be from 1 to 30");
  require(options.jitter >= 0 && std::isfinite(options.jitter),
          "jitter must be finite and not negative");
  require(options.mass_matrix <= MassMatrix::low_rank, "mass_matrix is none of its kinds");
  require(options.max_rank >= 1 && options.max_rank <= 256, "max_rank must be from 1 to 256");
  if (!options.starts.has_value()) return;
  require_concrete("sample_nuts", options.starts);
  Shape each = initial.shape();
  each.insert(0, options.chains);
  if (options.starts.shape() != each)
    fail<ValueError>("sample_nuts: starts must be {}, a point for each chain, not {}",
                     to_string(each), describe(options.starts));
  if (real_dtype(options.starts.dtype()) != options.starts.dtype())
    fail<TypeError>("sample_nuts: starts must be real, not {}", describe(options.starts));
}

class Run {
 public:
  Run(const Function& log_density, const Tensor& initial, const NutsOptions& options)
      : log_density_(log_density),
        initial_(initial),
        options_(options),
        shape_((options.keep ? options.keep(initial) : initial).shape()),
        kept_size_(element_count(shape_)),
        generated_(options, initial.dtype()) {
    shape_.insert(0, options.draws);
    shape_.insert(0, options.chains);
    const double bytes =
        1.0 * options.chains * options.draws * (8.0 * kept_size_ + sizeof(Transition));
    if (bytes > host_device().info().memory_bytes)
      fail<MemoryError>(
          "sample_nuts: the draws float64{} are larger than the host's memory. Take or keep fewer",
          to_string(shape_));
    draws_->resize(element_count(shape_));
    transitions_.resize(options.chains);
  }

  /// Runs chains until none is left.
  void work() try {
    const StopLoopsOn stop(stopped);
    // Each thread compiles for itself, so that they share no workspace.
    std::optional<CompiledDensity> density;
    for (int chain = next_chain_++; chain < options_.chains && !stopped; chain = next_chain_++) {
      if (!density) density.emplace(log_density_, initial_, options_.combine);
      // A density that draws random numbers repeats only if the chains take turns.
      while (density->draws_random_numbers() && finished_ < chain && !stopped)
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      run_chain(chain, [&](Point& point) { density->evaluate(point); });
    }
  } catch (const StopLoopsOn::Stopped&) {
    // Whatever set the flag has the error to report.
  } catch (...) {
    stopped = true;
    throw;
  }

  Samples finish() && {
    return {wrap(std::span(*draws_), shape_, initial_.device(), draws_), std::move(transitions_)};
  }

  std::atomic<std::int64_t> done = 0;
  std::atomic<bool> stopped = false;

 private:
  Tensor tensor_of(const Point& point) const {
    return wrap(std::span(point.position), initial_.shape(), initial_.device());
  }

  Point find_start(const NutsKernel::Evaluate& evaluate, std::mt19937_64& random) const {
    for (int attempt = 0; attempt < max_starts; ++attempt) {
      Point point{initial_.to_vector<double>(), Vector(initial_.size())};
      for (double& x : point.position)
        x += options_.jitter * std::uniform_real_distribution(-1.0, 1.0)(random);
      evaluate(point);
      if (point.is_finite()) return point;
    }
    fail<ValueError>(
        "sample_nuts: the log density or its gradient is not finite at any of {} points within {} "
        "of the initial one",
        max_starts, options_.jitter);
  }

  Point given_start(const NutsKernel::Evaluate& evaluate, int number) const {
    Point point{options_.starts[number].to_vector<double>(), Vector(initial_.size())};
    evaluate(point);
    if (!point.is_finite())
      fail<ValueError>("sample_nuts: the log density or its gradient is not finite at starts[{}]",
                       number);
    return point;
  }

  void run_chain(int number, const NutsKernel::Evaluate& evaluate) {
    std::seed_seq seeds{options_.seed & UINT32_MAX, options_.seed >> 32,
                        static_cast<std::uint64_t>(options_.first_chain) + number};
    std::mt19937_64 random(seeds);
    Point point =
        options_.starts.has_value() ? given_start(evaluate, number) : find_start(evaluate, random);
    if (options_.warmup > 0) leave_far_tails(point, evaluate);
    NutsKernel chain(evaluate, point.position.size(), random);
    Warmup warmup(chain, point, options_);
    for (std::int64_t i = 0; i < options_.warmup && !stopped; ++i, ++done) warmup.advance(point);
    transitions_[number].reserve(options_.draws);
    for (std::int64_t i = 0; i < options_.draws && !stopped; ++i, ++done) {
      transitions_[number].push_back(chain.advance(point, options_.max_depth));
      const std::int64_t draw = number * options_.draws + i;
      const std::span kept = std::span(*draws_).subspan(draw * kept_size_, kept_size_);
      if (options_.keep) {
        generated_(tensor_of(point), draw).copy_to(kept);
      } else {
        std::ranges::copy(point.position, kept.begin());
      }
    }
    ++finished_;
  }

  const Function& log_density_;
  const Tensor& initial_;
  const NutsOptions& options_;
  Shape shape_;
  std::int64_t kept_size_;
  GeneratedQuantities generated_;
  std::shared_ptr<Vector> draws_ = std::make_shared<Vector>();
  std::vector<std::vector<Transition>> transitions_;
  std::atomic<int> next_chain_ = 0;
  std::atomic<int> finished_ = 0;
};

}  // namespace

Samples sample_nuts(const Function& log_density, const Tensor& initial,
                    const NutsOptions& options) {
  check(initial, options);
  Run run(log_density, initial, options);
  const int cores = std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
  const int at_once = options.combine               ? 1
                      : options.parallel_chains > 0 ? options.parallel_chains
                                                    : cores;
  std::vector<std::future<void>> workers;
  try {
    while (std::ssize(workers) < std::min(options.chains, at_once))
      workers.push_back(std::async(std::launch::async, &Run::work, &run));
    const auto report = [&] {
      if (options.progress)
        options.progress(run.done, options.chains * (options.warmup + options.draws));
    };
    for (std::future<void>& worker : workers) {
      while (worker.wait_for(std::chrono::milliseconds(100)) == std::future_status::timeout)
        report();
      worker.get();
    }
    report();
  } catch (...) {
    run.stopped = true;
    throw;
  }
  return std::move(run).finish();
}

}  // namespace bk::mcmc

#include "fft_plan.hpp"

#include <fftw3.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <utility>
#include <vector>

#include "bk/error.hpp"
#include "bk/plugin/fork.hpp"
#include "threads/thread_pool.hpp"

namespace bk::cpu {
namespace {

using plugin::FftKind;

constexpr double max_planning_seconds = 3;

// FFTW has one set of names for each precision.
#define BK_FFTW_NAMES(Name, Element, prefix)                                  \
  struct Name {                                                               \
    using Real = Element;                                                     \
    using Complex = prefix##_complex;                                         \
    using Plan = prefix##_plan;                                               \
    static constexpr auto init_threads = prefix##_init_threads;               \
    static constexpr auto set_parallel_loop = prefix##_threads_set_callback;  \
    static constexpr auto plan_with_nthreads = prefix##_plan_with_nthreads;   \
    static constexpr auto planner_nthreads = prefix##_planner_nthreads;       \
    static constexpr auto set_timelimit = prefix##_set_timelimit;             \
    static constexpr auto export_wisdom = prefix##_export_wisdom_to_string;   \
    static constexpr auto import_wisdom = prefix##_import_wisdom_from_string; \
    static constexpr auto forget_wisdom = prefix##_forget_wisdom;             \
    static constexpr auto plan_c2c = prefix##_plan_guru64_dft;                \
    static constexpr auto plan_r2c = prefix##_plan_guru64_dft_r2c;            \
    static constexpr auto plan_c2r = prefix##_plan_guru64_dft_c2r;            \
    static constexpr auto execute_c2c = prefix##_execute_dft;                 \
    static constexpr auto execute_r2c = prefix##_execute_dft_r2c;             \
    static constexpr auto execute_c2r = prefix##_execute_dft_c2r;             \
  }
BK_FFTW_NAMES(Single, float, fftwf);
BK_FFTW_NAMES(Double, double, fftw);

/// The transformed axes, with the halved one last, and the others.
struct Dimensions {
  explicit Dimensions(const plugin::Fft& work) {
    const Shape bins = work.spectrum_shape();
    const bool from_bins = work.kind == FftKind::real_backward;
    std::vector<fftw_iodim64> all(static_cast<std::size_t>(bins.size()));
    std::int64_t signal_stride = 1;
    std::int64_t bin_stride = 1;
    for (int axis = bins.size() - 1; axis >= 0;
         signal_stride *= work.shape[axis], bin_stride *= bins[axis], --axis) {
      all[axis] = {work.shape[axis], from_bins ? bin_stride : signal_stride,
                   from_bins ? signal_stride : bin_stride};
      if (std::ranges::count(work.axes, axis) == 0) batch.insert(batch.begin(), all[axis]);
    }
    for (const std::int64_t axis : work.axes) transformed.push_back(all[axis]);
  }

  std::vector<fftw_iodim64> transformed;
  std::vector<fftw_iodim64> batch;
};

template <class Api>
void* call_planner(const plugin::Fft& work, unsigned flags, void* input, void* output) {
  using Real = typename Api::Real;
  using Complex = typename Api::Complex;
  const Dimensions axes(work);
  const auto call = [&](auto planner, auto... rest) {
    return planner(static_cast<int>(axes.transformed.size()), axes.transformed.data(),
                   static_cast<int>(axes.batch.size()), axes.batch.data(), rest..., flags);
  };
  switch (work.kind) {
    case FftKind::real_forward:
      return call(Api::plan_r2c, static_cast<Real*>(input), static_cast<Complex*>(output));
    case FftKind::real_backward:
      return call(Api::plan_c2r, static_cast<Complex*>(input), static_cast<Real*>(output));
    default:
      return call(Api::plan_c2c, static_cast<Complex*>(input), static_cast<Complex*>(output),
                  work.kind == FftKind::forward ? FFTW_FORWARD : FFTW_BACKWARD);
  }
}

/// FFTW calls this in place of an OpenMP loop. A plan fixes its jobs, so its results do not depend
/// on how many threads take them.
void run_jobs(void* (*job)(char*), char* data, std::size_t size, int count, void* /*context*/) {
  const auto run_some = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) job(data + i * size);
  };
  run_on_pool(count, count, std::cref(run_some));
}

/// The planner's settings are global, and the program may use FFTW too, so they are put back.
template <class Api>
void* make_plan(const plugin::Fft& work, int threads, Planning planning, void* input,
                void* output) {
  const std::lock_guard lock(plugin::fork_safe_mutex<FftPlan>());
  Api::init_threads();
  if (static bool installed = false; threads > 1 && !std::exchange(installed, true))
    Api::set_parallel_loop(run_jobs, nullptr);
  const int previous_threads = Api::planner_nthreads();
  Api::plan_with_nthreads(threads);
  std::unique_ptr<char, void (*)(void*)> wisdom(nullptr, std::free);
  if (planning == Planning::repeatable) {
    wisdom.reset(Api::export_wisdom());
    Api::forget_wisdom();
  }
  if (planning == Planning::measured) Api::set_timelimit(max_planning_seconds);
  void* plan = call_planner<Api>(
      work, planning == Planning::measured ? FFTW_MEASURE : FFTW_ESTIMATE, input, output);
  if (planning == Planning::measured) Api::set_timelimit(FFTW_NO_TIMELIMIT);
  if (wisdom) {
    Api::forget_wisdom();
    Api::import_wisdom(wisdom.get());
  }
  Api::plan_with_nthreads(previous_threads);
  if (plan == nullptr)
    throw BackendError("FFTW cannot plan a transform of the shape " + to_string(work.shape));
  return plan;
}

template <class Api>
void execute_plan(FftKind kind, void* erased, void* input, void* output) {
  using Real = typename Api::Real;
  using Complex = typename Api::Complex;
  auto* plan = static_cast<typename Api::Plan>(erased);
  switch (kind) {
    case FftKind::real_forward:
      return Api::execute_r2c(plan, static_cast<Real*>(input), static_cast<Complex*>(output));
    case FftKind::real_backward:
      return Api::execute_c2r(plan, static_cast<Complex*>(input), static_cast<Real*>(output));
    default:
      return Api::execute_c2c(plan, static_cast<Complex*>(input), static_cast<Complex*>(output));
  }
}

}  // namespace

FftPlan::FftPlan(const plugin::Fft& work, int threads, Planning planning, void* input, void* output)
    : kind_(work.kind),
      single_(work.precision == float32),
      plan_((single_ ? make_plan<Single> : make_plan<Double>)(work, threads, planning, input,
                                                              output)) {}

FftPlan::~FftPlan() {
  const std::lock_guard lock(plugin::fork_safe_mutex<FftPlan>());
  single_ ? fftwf_destroy_plan(static_cast<fftwf_plan>(plan_))
          : fftw_destroy_plan(static_cast<fftw_plan>(plan_));
}

void FftPlan::execute(void* input, void* output) const {
  (single_ ? execute_plan<Single> : execute_plan<Double>)(kind_, plan_, input, output);
}

}  // namespace bk::cpu

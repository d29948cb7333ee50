#include "plan.hpp"

#include <array>
#include <cstdlib>
#include <memory>
#include <utility>

#include "bk/error.hpp"
#include "bk/plugin/fork.hpp"
#include "fftw_api.hpp"
#include "threads/thread_pool.hpp"

namespace bk::cpu {
namespace {

using fftw::Double;
using fftw::Single;
using plugin::FftKind;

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
void* make_plan(const plugin::Fft& work, int threads, Planning planning,
                const std::string& measured) {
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
  if (!measured.empty()) Api::import_wisdom(measured.c_str());
  // An estimate looks only at the arrays' alignment, and at whether they are distinct.
  alignas(64) std::array<std::byte, 64> input, output;
  void* plan = fftw::call_planner<Api>(work, FFTW_ESTIMATE, input.data(), output.data());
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

FftPlan::FftPlan(const plugin::Fft& work, int threads, Planning planning, const std::string& wisdom)
    : kind_(work.kind),
      single_(work.precision == float32),
      plan_((single_ ? make_plan<Single> : make_plan<Double>)(work, threads, planning, wisdom)) {}

FftPlan::~FftPlan() {
  const std::lock_guard lock(plugin::fork_safe_mutex<FftPlan>());
  single_ ? fftwf_destroy_plan(static_cast<fftwf_plan>(plan_))
          : fftw_destroy_plan(static_cast<fftw_plan>(plan_));
}

void FftPlan::execute(void* input, void* output) const {
  single_ ? execute_plan<Single>(kind_, plan_, input, output)
          : execute_plan<Double>(kind_, plan_, input, output);
}

}  // namespace bk::cpu

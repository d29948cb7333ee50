#include "fft_plans.hpp"

#include <cufftXt.h>
#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "fft_batches.hpp"
#include "vendor.hpp"

#define BK_CUFFT(name) BK_VENDOR(cufft, CUFFT_VER_MAJOR, name)

namespace bk::cuda {
namespace {

using plugin::FftKind;

constexpr std::size_t max_plans = 64;

void check_cufft(cufftResult status, std::string_view action) {
  if (status == CUFFT_SUCCESS) return;
  if (status == CUFFT_ALLOC_FAILED)
    throw MemoryError(fmt::format("cuFFT could not {}: out of memory", action));
  throw BackendError(
      fmt::format("cuFFT could not {}: cufftResult {}", action, static_cast<int>(status)));
}

struct Handle {
  Handle() { check_cufft(BK_CUFFT(cufftCreate)(&id), "create a plan"); }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { destroy(id); }

  decltype(&cufftDestroy) destroy = BK_CUFFT(cufftDestroy);
  cufftHandle id = 0;
};

}  // namespace

class FftPlans::Plan {
 public:
  Plan(const Transform& transform, cudaStream_t stream) : transform_(transform) {
    const cudaDataType real = vendor_type(transform.precision),
                       complex = vendor_type(complex_of(transform.precision));
    std::vector<long long> lengths(transform.lengths.begin(), transform.lengths.end());
    check_cufft(BK_CUFFT(cufftSetAutoAllocation)(handle_.id, 0), "set up a plan");
    // With no embedding given, the layout is row-major, and strides and distances are ignored.
    check_cufft(BK_CUFFT(cufftXtMakePlanMany)(
                    handle_.id, transform.lengths.size(), lengths.data(), nullptr, 1, 0,
                    transform.kind == FftKind::real_forward ? real : complex, nullptr, 1, 0,
                    transform.kind == FftKind::real_backward ? real : complex, transform.batch,
                    &work_bytes_, complex),
                "plan a transform");
    check_cufft(BK_CUFFT(cufftSetStream)(handle_.id, stream), "take the stream");
  }

  const Transform& transform() const { return transform_; }

  void run(Context& context, void* in, void* out) {
    const RunPlan plan = [&](void* from, void* to) { execute(context, from, to); };
    if (!mixes_) mixes_ = mixes_signals(context, transform_, plan, out);
    if (*mixes_) return run_apart(context, transform_, plan, in, out);
    execute(context, in, out);
  }

 private:
  void execute(Context& context, void* in, void* out) const {
    const Scratch workspace(context, static_cast<std::int64_t>(work_bytes_));
    if (work_bytes_ != 0)
      check_cufft(BK_CUFFT(cufftSetWorkArea)(handle_.id, workspace.get()), "take its workspace");
    const bool forward =
        transform_.kind == FftKind::forward || transform_.kind == FftKind::real_forward;
    check_cufft(BK_CUFFT(cufftXtExec)(handle_.id, in, out, forward ? CUFFT_FORWARD : CUFFT_INVERSE),
                "run a transform");
    context.count_launch();
  }

  Transform transform_;
  Handle handle_;
  std::size_t work_bytes_ = 0;
  std::optional<bool> mixes_;
};

FftPlans::FftPlans(Context& context) : context_(context) {}

FftPlans::~FftPlans() = default;

void FftPlans::run(const Transform& transform, void* in, void* out) {
  const std::lock_guard lock(mutex_);
  if (const auto found = std::ranges::find(plans_, transform, &Plan::transform);
      found != plans_.end()) {
    plans_.splice(plans_.begin(), plans_, found);
  } else {
    if (plans_.size() == max_plans) {
      // Queued transforms may still read the plan's tables.
      check(cudaStreamSynchronize(context_.stream()), "finish its work");
      plans_.pop_back();
    }
    plans_.emplace_front(transform, context_.stream());
  }
  plans_.front().run(context_, in, out);
}

}  // namespace bk::cuda

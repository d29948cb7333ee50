#include <algorithm>

#include "bk/plugin/extensions.hpp"
#include "stages.hpp"
#include "work.hpp"

namespace bk::cuda {
namespace {

using namespace plugin;

bool is_plain_store(const Sink& sink) {
  return sink.kind == SinkKind::store && sink.index == no_value;
}

/// One launch, unless that would leave long loops to a few blocks of threads.
class PlainKernel {
 public:
  PlainKernel(Context& context, const Kernel& kernel) : context_(context), whole_(kernel) {}

  void launch(const Arguments& arguments) {
    const Outline& outline = whole_.outline();
    const Geometry geometry(outline.kernel.rank, arguments.sizes);
    const bool starves =
        !outline.splittable && longest_loop(outline, geometry) > small_work &&
        geometry.points(outline.kernel.outer) * block_threads < context_.resident_threads();
    if (!starves) return whole_.launch(context_, arguments);
    std::call_once(staged_, [&] { stages_ = std::make_unique<Stages>(context_, outline.kernel); });
    stages_->launch(arguments);
  }

 private:
  Context& context_;
  Pass whole_;
  std::once_flag staged_;
  std::unique_ptr<Stages> stages_;
};

class StagedKernel final : public Work, public Specializable {
 public:
  StagedKernel(int device, std::shared_ptr<const Stages> stages, Stages::Presorted presorted = {})
      : device_(device), stages_(std::move(stages)), presorted_(std::move(presorted)) {}

  void launch(const Arguments& arguments) const override {
    const CurrentDevice current(device_);
    stages_->launch(arguments, presorted_);
  }

  std::unique_ptr<Work> specialize(const Arguments& constants) const override {
    const CurrentDevice current(device_);
    return std::make_unique<StagedKernel>(device_, stages_, stages_->presort(constants));
  }

 private:
  int device_;
  std::shared_ptr<const Stages> stages_;
  Stages::Presorted presorted_;
};

}  // namespace

std::unique_ptr<Work> prepare(Context& context, const Kernel& kernel) {
  if (!std::ranges::all_of(kernel.sinks, is_plain_store))
    return std::make_unique<StagedKernel>(context.index(),
                                          std::make_shared<Stages>(context, kernel));
  return make_work(context, [plain = std::make_shared<PlainKernel>(context, kernel)](
                                const Arguments& arguments) { plain->launch(arguments); });
}

}  // namespace bk::cuda

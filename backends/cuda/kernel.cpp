// Prepares a Kernel: as one generated pass where that can fill the device, and otherwise in stages.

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

/// A Kernel whose sinks are all plain stores. It is one launch, unless its parameters do not fit or
/// that would leave long loops to a few thread blocks.
class PlainKernel {
 public:
  PlainKernel(Context& context, const Kernel& kernel) : context_(context), whole_(kernel) {}

  void launch(const Arguments& arguments) {
    if (whole_.fits() && !starves(arguments)) return whole_.launch(context_, arguments);
    std::call_once(staged_,
                   [&] { stages_ = std::make_unique<Stages>(context_, whole_.nest().kernel); });
    stages_->launch(arguments);
  }

 private:
  bool starves(const Arguments& arguments) const {
    const LoopNest& nest = whole_.nest();
    if (nest.splittable || nest.spaces.size() == 1) return false;
    const Schedule schedule(nest, arguments, context_.resident_threads());
    // Counts a thread's serial waits for memory. `max_waits` take as long as a few more launches.
    constexpr std::int64_t max_waits = 32, accesses_at_once = 4;
    std::int64_t waits = 0;
    for (const LoopNest::Section& section : nest.sections) {
      if (section.space == 0) continue;
      waits += ceil_div(schedule.count(section.space),
                        schedule.team * schedule.variant.spaces[section.space].unroll) *
               ceil_div(std::ssize(nest.accesses[section.space]), accesses_at_once);
    }
    return waits > max_waits && schedule.threads() < context_.resident_threads() / 4;
  }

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

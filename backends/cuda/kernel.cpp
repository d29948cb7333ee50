#include <algorithm>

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

template <class Launcher>
std::unique_ptr<Work> prepare_as(Context& context, const Kernel& kernel) {
  return make_work(context, [launcher = std::make_shared<Launcher>(context, kernel)](
                                const Arguments& arguments) { launcher->launch(arguments); });
}

}  // namespace

std::unique_ptr<Work> prepare(Context& context, const Kernel& kernel) {
  return std::ranges::all_of(kernel.sinks, is_plain_store)
             ? prepare_as<PlainKernel>(context, kernel)
             : prepare_as<Stages>(context, kernel);
}

}  // namespace bk::cuda

// Compiles a Kernel or a Routine through the LLVM module, or finds its code in the cache, and
// launches it.

#include "native_kernel.hpp"

#include <dlfcn.h>

#include <filesystem>

#include "bk/plugin/code_cache.hpp"
#include "bk/plugin/dump.hpp"
#include "bk/plugin/extensions.hpp"
#include "bk/plugin/scalar.hpp"
#include "bk/plugin/storage.hpp"
#include "installation.hpp"
#include "partial_sums.hpp"
#include "routine_codegen.hpp"
#include "streaming.hpp"
#include "transposed_operands.hpp"

namespace bk::cpu {
namespace {

using namespace native;

std::filesystem::path module_file() { return installed_file("libbk_llvm.so"); }

void run_loop(Loop loop, void* out, void* a, void* b, int64_t lanes) {
  Frame frame(plugin::Geometry(0, {}), nullptr);
  std::array slots{out, a, b};
  frame.slots = slots.data();
  frame.length[scalar_axis] = lanes;
  loop({.out = 0, .in = {1, 2, -1}}, frame);
}

/// No exception can pass through generated code, so it is kept for when that has returned.
template <class Action>
int keeping_exception(Host* host, Action action) {
  try {
    action();
    return 0;
  } catch (...) {
    *host->interruption = std::current_exception();
    return 1;
  }
}

int is_interrupted(Host* host) { return keeping_exception(host, plugin::poll_interrupt); }

int launch_call(Host* host, int64_t call, void* const* buffers, int64_t count) {
  return keeping_exception(host, [&] {
    plugin::poll_interrupt();
    host->calls[call]->launch({.buffers = std::span(buffers, count)});
  });
}

/// The machine code of one Entry.
class Code {
 public:
  Code(Source source, const Target& target) : loops_(std::move(source.loops)) {
    if (plugin::is_dumped("llvm")) plugin::dump("llvm", source.text);
    const Jit& llvm = jit();
    const std::string processor(target.processor);
    code_ = llvm.load(plugin::CodeCache().get(
        llvm.version + " " + (processor.empty() ? llvm.host : processor) + "\n" + source.text,
        [&] { return llvm.compile(source.text, processor); }));
  }

  void run(const plugin::Arguments& arguments, void* const* partial_sums, int64_t begin,
           int64_t end, const std::shared_ptr<const plugin::Work>* calls = nullptr) const {
    std::exception_ptr interruption;
    Host host{run_loop, loops_.data(), 0, 0, is_interrupted, &interruption, launch_call, calls};
    const int failure = reinterpret_cast<Entry>(code_.get())(
        arguments.buffers.data(), arguments.scalars.data(), partial_sums, &host, begin, end);
    if (failure == index_out_of_range) plugin::throw_index_error(host.bad_index, host.bad_size);
    if (failure == interrupted) std::rethrow_exception(interruption);
  }

 private:
  std::shared_ptr<void> code_;
  std::vector<Loop> loops_;
};

class NativeKernel final : public plugin::Work, public plugin::Explained {
 public:
  NativeKernel(const Plan& plan, Context& context,
               std::unique_ptr<TransposedOperands> transposed = nullptr)
      : context_(context),
        transposed_(std::move(transposed)),
        trips_(plan.parallel_axis < 0 ? 1 : plan.trips(plan.parallel_axis)),
        strip_trips_(plan.strip_trips != 0 ? plan.strip_trips : trips_),
        work_(plan.work),
        partial_sums_(plan, context),
        code_(generate_llvm_ir(plan), plan.target) {}

  void launch(const plugin::Arguments& arguments) const override {
    const auto run_block = [&](void* const* partial_sums, int64_t begin, int64_t end) {
      run(arguments, partial_sums, begin, end);
    };
    if (!partial_sums_.empty())
      return partial_sums_.launch(arguments.buffers.data(), std::cref(run_block));
    if (work_ < parallel_work) return run(arguments, nullptr, 0, trips_);
    context_.parallel_for(trips_, work_,
                          [&](int64_t begin, int64_t end) { run(arguments, nullptr, begin, end); });
  }

  Explanation explain() const override { return {"native code"}; }

 private:
  void run(const plugin::Arguments& arguments, void* const* partial_sums, int64_t begin,
           int64_t end) const {
    if (transposed_) {
      const auto run_band = [&](const plugin::Arguments& own, int64_t first, int64_t stop) {
        code_.run(own, partial_sums, first, stop);
      };
      transposed_->run_in_bands(arguments, begin, end, context_, std::cref(run_band));
    } else {
      for (; begin < end; begin += strip_trips_)
        code_.run(arguments, partial_sums, begin, std::min(begin + strip_trips_, end));
    }
    if (work_ >= parallel_work) finish_streaming();
  }

  Context& context_;
  std::unique_ptr<TransposedOperands> transposed_;
  int64_t trips_;
  int64_t strip_trips_;
  double work_;
  PartialSums partial_sums_;
  Code code_;
};

class NativeRoutine final : public plugin::Work, public plugin::Explained {
 public:
  explicit NativeRoutine(RoutineSource generated)
      : code_(std::move(generated.source), Target()),
        constants_(std::move(generated.constants)),
        calls_(std::move(generated.calls)) {
    for (const auto& constant : constants_)
      addresses_.push_back(reinterpret_cast<std::uintptr_t>(constant.get()));
  }

  void launch(const plugin::Arguments& arguments) const override {
    code_.run({arguments.buffers, addresses_}, nullptr, 0, 0, calls_.data());
  }

  Explanation explain() const override { return {"native code"}; }

 private:
  Code code_;
  std::vector<std::shared_ptr<const std::byte>> constants_;
  std::vector<std::shared_ptr<const plugin::Work>> calls_;
  std::vector<plugin::Word> addresses_;
};

}  // namespace

bool has_native_code() { return std::filesystem::exists(module_file()); }

const Jit& jit() {
  void* module = dlopen(module_file().c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = module != nullptr ? dlsym(module, "bk_llvm_jit") : nullptr;
  if (entry == nullptr)
    throw BackendError(std::string("native code cannot be made: ") + dlerror() +
                       ". BK_NATIVE_CODE=false does without it");
  return *reinterpret_cast<decltype(&bk_llvm_jit)>(entry)();
}

std::unique_ptr<plugin::Work> prepare_native(const Plan& plan, Context& context) {
  return std::make_unique<NativeKernel>(plan, context);
}

std::unique_ptr<plugin::Work> prepare_transposing(const plugin::Kernel& kernel, Context& context) {
  std::unique_ptr<TransposedOperands> transposed = TransposedOperands::of(kernel);
  if (!transposed) return nullptr;
  const Plan& plan = transposed->plan();
  return std::make_unique<NativeKernel>(plan, context, std::move(transposed));
}

RunTrips prepare_trips(const Plan& plan) {
  return [code = Code(generate_llvm_ir(plan), plan.target)](const plugin::Arguments& arguments,
                                                            int64_t begin, int64_t end) {
    code.run(arguments, nullptr, begin, end);
    finish_streaming();
  };
}

plugin::Routines::Offer prepare_native(const plugin::Routine& routine) {
  if (const auto refusal = refusal_of(routine)) return {nullptr, std::string(*refusal)};
  return {std::make_unique<NativeRoutine>(generate_llvm_ir(routine))};
}

}  // namespace bk::cpu

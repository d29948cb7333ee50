// The cpu backend's entry point.

#include "bk/plugin/any_work.hpp"
#include "bk/plugin/extensions.hpp"
#include "native/epilogue.hpp"
#include "native/native_kernel.hpp"
#include "tiles/tile_kernel.hpp"
#include "work.hpp"

namespace bk::cpu {
namespace {

constexpr const char* instruction_set =
#if defined(__AVX512F__)
    "AVX-512";
#elif defined(__AVX2__)
    "AVX2";
#elif defined(__SSE2__)
    "SSE2";
#elif defined(__ARM_NEON)
    "NEON";
#else
    "scalar";
#endif

bool uses_native_code(const plugin::DeviceOptions& options) {
  return options.native_code && has_native_code();
}

DeviceInfo describe(const plugin::DeviceOptions& options) {
  DeviceInfo info = plugin::host_info(options);
  info.capability =
      std::string(instruction_set) + (uses_native_code(options) ? ", native code" : ", tiles");
  info.threads = Context(options, 0).threads();
  return info;
}

class CpuDevice final : public plugin::ExtensibleDevice,
                        public plugin::Routines,
                        public plugin::InPlaceKernels,
                        public plugin::Epilogues,
                        public plugin::SideBySide {
 public:
  explicit CpuDevice(const plugin::DeviceOptions& options)
      : ExtensibleDevice(describe(options)),
        context_(options, info().memory_bytes),
        native_(uses_native_code(options)),
        no_native_reason_(options.native_code ? "libbk_llvm.so is not installed" : "") {}

  void* allocate(std::size_t bytes) override { return context_.allocator().allocate(bytes); }
  void deallocate(void* memory, std::size_t bytes) noexcept override {
    context_.allocator().deallocate(memory, bytes);
  }

  std::unique_ptr<plugin::Work> prepare_kernel(const plugin::Kernel& kernel) override {
    // Native code is made for exact sizes, which only the kernels of compiled functions have.
    if (kernel.fixed_sizes.empty()) return prepare_tiles(kernel, context_);
    if (!native_) return prepare_tiles(kernel, context_, no_native_reason_);
    if (auto transposing = prepare_transposing(kernel, context_)) return transposing;
    const auto [plan, refusal] = native::choose_plan(kernel);
    return plan ? prepare_native(*plan, context_) : prepare_tiles(kernel, context_, refusal);
  }
  // These two are often small, and then the search in `prepare_work` would show in their time.
  std::unique_ptr<plugin::Work> prepare_matrix_product(const plugin::MatrixProduct& work) override {
    return prepare(work, context_);
  }
  std::unique_ptr<plugin::Work> prepare_fft(const plugin::Fft& work) override {
    return prepare(work, context_);
  }
  std::unique_ptr<plugin::Work> prepare_work(const plugin::AnyWork& work) override {
    if (const auto* padded = work.as<plugin::PaddedCorrelation>())
      return prepare(*padded, context_);
    if (const auto* sort = work.as<plugin::SortedValues>()) return prepare(*sort, context_);
    if (const auto* solve = work.as<plugin::Solve>()) return prepare(*solve, context_);
    return work.visit([&](const auto& description) { return prepare(description, context_); });
  }
  Offer prepare_routine(const plugin::Routine& routine) override {
    return native_ ? prepare_native(routine) : Offer{};
  }
  std::unique_ptr<plugin::Work> prepare_with_epilogue(std::shared_ptr<const plugin::Work> call,
                                                      const plugin::Kernel& epilogue,
                                                      int buffer) override {
    const auto by_rows = std::dynamic_pointer_cast<const RowWork>(call);
    return native_ && by_rows ? cpu::prepare_with_epilogue(by_rows, epilogue, buffer, context_)
                              : nullptr;
  }
  /// Two threads do better with a loop each than by sharing every step. More of them could still
  /// share a large step.
  bool gains_side_by_side(std::int64_t bytes_a_step) const override {
    return context_.threads() == 2 || (context_.threads() > 2 && bytes_a_step < 256 << 10);
  }
  void run_side_by_side(const std::function<void(int)>& launch) const override {
    context_.parallel_for(2, parallel_work, [&](std::int64_t begin, std::int64_t end) {
      for (; begin < end; ++begin) launch(static_cast<int>(begin));
    });
  }
  /// Smaller buffers stay in the cache anyway, and a loop may keep its own in registers.
  std::int64_t min_in_place_bytes() const override { return std::int64_t{64} << 10; }

 private:
  Context context_;
  bool native_;
  /// Empty if the user turned native code off, since tiles are then no fallback.
  std::string_view no_native_reason_;
};

}  // namespace
}  // namespace bk::cpu

const bk::plugin::Module* bk_backend_module() {
  static const bk::plugin::Module module{
      .device_count = [] { return 1; },
      .open = [](const bk::plugin::DeviceOptions& options) -> std::unique_ptr<bk::Device> {
        return std::make_unique<bk::cpu::CpuDevice>(options);
      }};
  return &module;
}
